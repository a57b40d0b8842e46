//! The DWARF expressions that debug values carry.

use std::fmt;

use dagmir_core::debug::Encoding;

use super::Run;

/// A debug expression; see [`Function::expression`](super::Function::expression).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Expression(pub(super) Run);

/// One operation of a debug expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExpressionOp {
    /// Its DWARF code, or LLVM's.
    pub code: u16,
    /// Its arguments. Those that it does not take are zero.
    pub arguments: [u64; 2],
}

/// Each operation's name after `DW_OP_`, its code, and how many arguments it takes.
#[rustfmt::skip]
const OPERATIONS: [(&str, u16, usize); 44] = [
    ("deref", 0x06, 0), ("constu", 0x10, 1), ("consts", 0x11, 1), ("dup", 0x12, 0),
    ("drop", 0x13, 0), ("over", 0x14, 0), ("swap", 0x16, 0), ("rot", 0x17, 0), ("xderef", 0x18, 0),
    ("abs", 0x19, 0), ("and", 0x1a, 0), ("div", 0x1b, 0), ("minus", 0x1c, 0), ("mod", 0x1d, 0),
    ("mul", 0x1e, 0), ("neg", 0x1f, 0), ("not", 0x20, 0), ("or", 0x21, 0), ("plus", 0x22, 0),
    ("plus_uconst", 0x23, 1), ("shl", 0x24, 0), ("shr", 0x25, 0), ("shra", 0x26, 0),
    ("xor", 0x27, 0), ("eq", 0x29, 0), ("ge", 0x2a, 0), ("gt", 0x2b, 0), ("le", 0x2c, 0),
    ("lt", 0x2d, 0), ("ne", 0x2e, 0), ("regx", 0x90, 1), ("bregx", 0x92, 2),
    ("deref_size", 0x94, 1), ("xderef_size", 0x95, 1), ("push_object_address", 0x97, 0),
    ("stack_value", 0x9f, 0),
    ("LLVM_fragment", 0x1000, 2), ("LLVM_convert", 0x1001, 2), ("LLVM_tag_offset", 0x1002, 1),
    ("LLVM_entry_value", 0x1003, 1), ("LLVM_implicit_pointer", 0x1004, 0), ("LLVM_arg", 0x1005, 1),
    ("LLVM_extract_bits_sext", 0x1006, 2), ("LLVM_extract_bits_zext", 0x1007, 2),
];

/// Operations that come as 32 in a row, such as `DW_OP_lit0` to `DW_OP_lit31`.
const FAMILIES: [(&str, u16, usize); 3] = [("lit", 0x30, 0), ("reg", 0x50, 0), ("breg", 0x70, 1)];

impl ExpressionOp {
    /// `DW_OP_deref`
    pub const DEREF: u16 = 0x06;
    /// `DW_OP_plus_uconst`, which takes what it adds.
    pub const PLUS_UCONST: u16 = 0x23;
    /// `DW_OP_stack_value`
    pub const STACK_VALUE: u16 = 0x9f;
    /// `DW_OP_LLVM_fragment`, which takes an offset and a size in bits.
    pub const FRAGMENT: u16 = 0x1000;
    /// `DW_OP_LLVM_convert`, which takes a size in bits and an encoding.
    pub const CONVERT: u16 = 0x1001;
    /// `DW_OP_LLVM_arg`, which takes the position of a location.
    pub const ARG: u16 = 0x1005;
    /// `DW_ATE_signed`, as the encoding of a conversion.
    pub const SIGNED: u64 = 5;

    /// The operation with zero for any arguments.
    pub const fn new(code: u16) -> ExpressionOp {
        ExpressionOp { code, arguments: [0; 2] }
    }

    /// The code of the operation called `name`, and how many arguments it takes.
    pub(crate) fn lookup(name: &str) -> Option<(u16, usize)> {
        let name = name.strip_prefix("DW_OP_")?;
        let single = OPERATIONS.iter().find(|(known, ..)| *known == name);
        single.map(|&(_, code, count)| (code, count)).or_else(|| {
            FAMILIES.iter().find_map(|&(family, first, count)| {
                let member: u16 = name.strip_prefix(family)?.parse().ok()?;
                (member < 32).then(|| (first + member, count))
            })
        })
    }

    /// The operations between the brackets of a `!DIExpression`, with which `text` starts and ends.
    pub fn parse_all(text: &str) -> Option<Vec<ExpressionOp>> {
        let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
        let (mut words, mut ops) = (inside.split(',').map(str::trim), Vec::new());
        while let Some(name) = words.next().filter(|name| !name.is_empty()) {
            let (code, count) = ExpressionOp::lookup(name)?;
            let mut op = ExpressionOp::new(code);
            for argument in &mut op.arguments[..count] {
                let word = words.next()?;
                *argument = word.parse().ok().or_else(|| ExpressionOp::encoding(word))?;
            }
            ops.push(op);
        }
        Some(ops)
    }

    /// The argument that a name such as `DW_ATE_signed` stands for.
    pub(crate) fn encoding(name: &str) -> Option<u64> {
        Some(Encoding::named(name.strip_prefix("DW_ATE_")?)?.0.into())
    }

    pub(crate) fn names() -> impl Iterator<Item = String> {
        OPERATIONS.iter().map(|(name, ..)| format!("DW_OP_{name}"))
    }
}

impl fmt::Display for ExpressionOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let single = OPERATIONS.iter().find(|(_, code, _)| *code == self.code);
        let family =
            || FAMILIES.iter().find(|(_, first, _)| (*first..first + 32).contains(&self.code));
        let count = if let Some((name, _, count)) = single {
            write!(f, "DW_OP_{name}")?;
            *count
        } else if let Some((name, first, count)) = family() {
            write!(f, "DW_OP_{name}{}", self.code - first)?;
            *count
        } else {
            write!(f, "{}", self.code)?;
            0
        };
        let encoding = u8::try_from(self.arguments[1]).ok().and_then(|code| Encoding(code).name());
        match encoding {
            Some(encoding) if self.code == ExpressionOp::CONVERT => {
                write!(f, ", {}, DW_ATE_{encoding}", self.arguments[0])
            }
            _ => self.arguments[..count].iter().try_for_each(|argument| write!(f, ", {argument}")),
        }
    }
}
