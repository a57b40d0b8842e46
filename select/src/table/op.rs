//! The operations of a match table. In bytes, each is its code and then its fields.

use dagmir_mir::machine::{Feature, Opcode, PhysReg, RegClass, SubRegIndex, TargetFlags};
use dagmir_mir::{InstrFlags, Reg, Type};

use super::Header;
use super::code::{Corruption, Field, Reader};
use crate::kind::TypeSet;

/// A routine can record this many instructions less one, and name this many operands of each.
pub(crate) const FRAME: usize = 16;

/// One of the instructions that a routine has recorded. In the main routine, 0 is the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Record(pub(crate) u8);

/// An operand of a recorded instruction, whose results come first, or else a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) node: Record,
    pub(crate) operand: u8,
}

impl Record {
    pub(crate) const ROOT: Record = Record(0);
    /// Its operands are a helper's arguments, and then whatever the rule binds.
    pub(crate) const LOCALS: Record = Record(FRAME as u8 - 1);

    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % FRAME
    }

    pub(crate) fn operand(self, operand: usize) -> Place {
        Place { node: self, operand: operand as u8 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    At(Place),
    Int(i64),
}

/// A later operation of the same routine: its offset in bytes, and its position once decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Jump(pub(crate) u32);

/// One of the table's Rust functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NativeId(pub(crate) u32);

/// What an `Ordering` check's bits stand for.
pub(crate) const ORDERINGS: [&str; 7] =
    ["not_atomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

macro_rules! operations {
    ($($(#[$doc:meta])* $code:literal $name:ident { $($field:ident: $ty:ty),* })*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Op {
            $($(#[$doc])* $name { $($field: $ty),* },)*
        }

        impl Op {
            pub(super) fn code(&self) -> u8 {
                match self {
                    $(Op::$name { .. } => $code,)*
                }
            }

            pub(super) fn write_fields(&self, out: &mut Vec<u8>) {
                match self {
                    $(Op::$name { $($field),* } => { $($field.write(out);)* })*
                }
            }

            pub(super) fn read(code: u8, from: &mut Reader<'_>) -> Result<Op, Corruption> {
                match code {
                    $($code => Ok(Op::$name { $($field: Field::read(from)?),* }),)*
                    _ => Err("there is no such operation"),
                }
            }

            pub(crate) fn show(&self, header: &Header) -> String {
                match self {
                    $(Op::$name { $($field),* } => {
                        [stringify!($name).to_owned(), $($field.show(header)),*].join(" ")
                    })*
                }
            }
        }
    };
}

operations! {
    /// Until `resume`, a check that fails goes on there.
    1 Try { resume: Jump }
    2 SwitchOpcode { node: Record, cases: Box<[(Opcode, Jump)]> }
    3 SwitchType { at: Place, cases: Box<[(TypeSet, Jump)]> }

    /// Records the generic instruction whose first result is at `from`.
    8 Record { node: Record, from: Place }
    9 Opcode { node: Record, opcode: Opcode }
    10 Operands { node: Record, results: u8, all: u8 }
    /// Calls a renderer or a complex operand, whose results become the next locals.
    11 Bind { first: u8, native: NativeId, arguments: Box<[Argument]> }

    // These can be negated.
    16 Feature { feature: Feature }
    17 Type { at: Place, types: Box<TypeSet> }
    18 Bank { at: Place, bank: u8 }
    19 Class { at: Place, class: RegClass }
    20 Int { at: Place, value: i64 }
    /// The number at `at` is that of one of these bits.
    21 Among { at: Place, bits: u32 }
    22 Text { at: Place, text: Box<str> }
    23 Test { native: NativeId, arguments: Box<[Argument]> }
    24 Same { at: Place, other: Place }
    25 OneUse { at: Place }
    26 MemoryBits { node: Record, bits: u32 }
    27 Aligned { node: Record, bytes: u32 }
    28 Ordering { node: Record, bits: u32 }
    29 AddressSpace { node: Record, space: u32 }
    30 SafeToFold { node: Record }
    31 CanReplace { at: Place, with: Place }

    /// Ends the checks. What follows works on a stack of operands.
    40 Accept { rule: u32 }
    /// Moves a recorded instruction's access to memory to the root.
    41 Fold { node: Record }
    42 Copy { from: Place }
    43 CopyOrZero { from: Place, zero: PhysReg }
    44 Immediate { value: i64 }
    45 Register { reg: Reg }
    46 Index { index: SubRegIndex }
    47 ClassOperand { class: RegClass }
    48 ImplicitUse { reg: PhysReg }
    49 ImplicitDef { reg: PhysReg }
    50 Temporary { ty: Type }
    51 Render { native: NativeId }
    52 Call { helper: u32 }
    /// Pops the next so many locals.
    53 Store { first: u8, count: u8 }
    /// Has the instruction that takes the top value find it in `reg`.
    54 PassIn { reg: PhysReg }
    55 Relocate { flags: TargetFlags }
    /// The value this far below the top must have one of these types.
    56 Require { depth: u8, types: Box<TypeSet> }
    /// Pops the operands, defs first. With `keep`, it pushes the first def again.
    57 Build { opcode: Opcode, count: u8, keep: bool }
    /// Builds an instruction with the root's own operands and flags.
    58 Mutate { opcode: Opcode }
    /// Pushes what the last instruction leaves in `reg`.
    59 TakeFrom { reg: PhysReg, ty: Type }
    60 AddFlags { flags: InstrFlags }
    61 MergeMemory {}
    62 FixedLoad { region: u8 }
    /// Pops what takes the place of one of the root's results.
    63 Replace { result: u8 }
    /// Ends the main routine: the root goes.
    64 Erase {}
    /// Ends a helper, whose results are on the stack.
    65 Return {}
}

impl Op {
    pub(crate) fn can_be_negated(&self) -> bool {
        (16..40).contains(&self.code())
    }

    #[inline]
    pub(crate) fn is_action(&self) -> bool {
        self.code() > 40
    }

    pub(crate) fn jumps(&mut self) -> Vec<&mut Jump> {
        match self {
            Op::Try { resume } => vec![resume],
            Op::SwitchOpcode { cases, .. } => cases.iter_mut().map(|case| &mut case.1).collect(),
            Op::SwitchType { cases, .. } => cases.iter_mut().map(|case| &mut case.1).collect(),
            _ => Vec::new(),
        }
    }
}

/// An operation as a table has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) op: Op,
    pub(crate) is_negated: bool,
}

impl From<Op> for Line {
    fn from(op: Op) -> Line {
        Line { op, is_negated: false }
    }
}
