//! The operands of machine instructions.

use dagmir_core::{FloatPredicate, IntPredicate, Type};

use super::{
    BlockId, Cfi, Expression, JumpTableId, Metadata, PoolIndex, Reg, Run, StackSlot, Symbol, WideId,
};
use crate::machine::{RegMaskId, SubRegIndex, TargetFlags};

/// One operand of a machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register that is read or written.
    Reg(RegOperand),
    /// An immediate.
    Imm(i64),
    /// An integer that keeps its type: `i32 5`.
    Int {
        /// The width of the type.
        bits: u32,
        /// The value, sign-extended.
        value: i64,
    },
    /// A floating-point number of at most 64 bits: `double 1.000000e+00`.
    Float {
        /// Its type.
        ty: Type,
        /// Its bits.
        bits: u64,
    },
    /// A number that needs more than 64 bits; see [`Function::immediate`](super::Function::immediate).
    Wide(WideId),
    /// What a `G_ICMP` asks: `intpred(eq)`.
    IntPredicate(IntPredicate),
    /// What a `G_FCMP` asks: `floatpred(oeq)`.
    FloatPredicate(FloatPredicate),
    /// A rule for unwinding: `def_cfa_offset 16`.
    Cfi(Cfi),
    /// A sub-register index: `%subreg.sub_32bit`.
    SubRegIndex(SubRegIndex),
    /// A block: `%bb.1`.
    Block(BlockId, TargetFlags),
    /// A stack object: `%stack.0`.
    Stack(StackSlot),
    /// A jump table: `%jump-table.0`.
    JumpTable(JumpTableId, TargetFlags),
    /// An entry of the constant pool: `%const.0 + 4`.
    Pool {
        /// The entry.
        index: PoolIndex,
        /// Bytes from its start.
        offset: i64,
        /// How the target refers to it.
        flags: TargetFlags,
    },
    /// An address that the assembler or linker resolves.
    Address {
        /// What kind of name this is.
        kind: AddressKind,
        /// The name, without the marks of its kind.
        name: Symbol,
        /// Bytes from its start.
        offset: i64,
        /// How the target refers to it.
        flags: TargetFlags,
    },
    /// The registers that a call preserves.
    RegMask(RegMaskId),
    /// The same as an explicit list; see [`Function::registers`](super::Function::registers).
    CustomRegMask(Run),
    /// A metadata node: `!12`.
    Metadata(Metadata),
    /// A debug expression: `!DIExpression(DW_OP_deref)`.
    Expression(Expression),
    /// An operand of a numbered instruction: `dbg-instr-ref(1, 0)`.
    InstrRef {
        /// The instruction's number.
        instr: u32,
        /// The position of the operand.
        operand: u32,
    },
    /// An operand that is carried as text, such as `intrinsic(@llvm.trap)`.
    Verbatim(Symbol),
}

// Emission is bound by how many bytes it writes.
const _: () = assert!(size_of::<Operand>() == 16);

/// The kinds of name that an [`Operand::Address`] can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressKind {
    /// A function or variable of the IR module: `@name`.
    Global,
    /// A symbol that the IR module does not declare: `&name`.
    External,
    /// An IR block: `blockaddress(@f, %ir-block.name)`.
    BlockAddress,
    /// A location that the target defines: `target-index(name)`.
    TargetIndex,
    /// An assembler symbol: `<mcsymbol name>`.
    McSymbol,
}

impl AddressKind {
    /// The text before and after the name.
    pub(crate) fn marks(self) -> (&'static str, &'static str) {
        match self {
            AddressKind::Global => ("@", ""),
            AddressKind::External => ("&", ""),
            AddressKind::BlockAddress => ("blockaddress(", ")"),
            AddressKind::TargetIndex => ("target-index(", ")"),
            AddressKind::McSymbol => ("<mcsymbol ", ">"),
        }
    }
}

impl Operand {
    /// A read of `reg`.
    #[inline]
    pub fn read(reg: impl Into<Reg>) -> Operand {
        Operand::reg(reg, RegFlags::empty())
    }

    /// A definition of `reg`.
    #[inline]
    pub fn def(reg: impl Into<Reg>) -> Operand {
        Operand::reg(reg, RegFlags::DEF)
    }

    /// A register operand with these flags.
    #[inline]
    pub fn reg(reg: impl Into<Reg>, flags: RegFlags) -> Operand {
        Operand::Reg(RegOperand::new(reg, flags))
    }

    /// The register operand, if this is one.
    #[inline]
    pub fn as_reg(&self) -> Option<&RegOperand> {
        match self {
            Operand::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    /// The register operand, if this is one.
    #[inline]
    pub fn as_reg_mut(&mut self) -> Option<&mut RegOperand> {
        match self {
            Operand::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    /// The immediate, if this is one.
    #[inline]
    pub fn as_imm(&self) -> Option<i64> {
        match *self {
            Operand::Imm(value) => Some(value),
            _ => None,
        }
    }

    /// The block, if this is one.
    #[inline]
    pub fn as_block(&self) -> Option<BlockId> {
        match *self {
            Operand::Block(block, _) => Some(block),
            _ => None,
        }
    }

    /// Whether this is a register mask, named or custom.
    #[inline]
    pub fn is_reg_mask(&self) -> bool {
        matches!(self, Operand::RegMask(_) | Operand::CustomRegMask(_))
    }
}

/// A register, with how the instruction treats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegOperand {
    /// The register.
    pub reg: Reg,
    /// The part of a virtual register that is meant, if not the whole.
    pub sub: Option<SubRegIndex>,
    /// Its role and liveness.
    pub flags: RegFlags,
    /// One more than the position of the def that this use is tied to.
    tie: u16,
}

impl RegOperand {
    /// The highest position of a def that a use can be tied to.
    pub const LAST_TIED: usize = u16::MAX as usize - 1;

    /// An untied operand for the whole of `reg`.
    #[inline]
    pub fn new(reg: impl Into<Reg>, flags: RegFlags) -> RegOperand {
        RegOperand { reg: reg.into(), sub: None, flags, tie: 0 }
    }

    /// Whether the register is written.
    #[inline]
    pub fn is_def(&self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    /// Whether the operand lies outside the instruction's encoding.
    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }

    /// For a use, the position of the def that must get the same register.
    #[inline]
    pub fn tied_def(&self) -> Option<usize> {
        (self.tie as usize).checked_sub(1)
    }

    /// Ties this use to the def at `position`, or unties it. Any position after
    /// [`RegOperand::LAST_TIED`] unties it too.
    #[inline]
    pub fn set_tied_def(&mut self, position: Option<usize>) {
        self.tie = position.filter(|&at| at <= RegOperand::LAST_TIED).map_or(0, |at| at as u16 + 1);
    }
}

bitflags::bitflags! {
    /// The role and liveness of a register operand.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        /// Written, not read.
        const DEF = 1;
        /// Not part of the encoding.
        const IMPLICIT = 1 << 1;
        /// Reads a value that is defined inside the same bundle.
        const INTERNAL = 1 << 2;
        /// Written and never read.
        const DEAD = 1 << 3;
        /// Read for the last time.
        const KILL = 1 << 4;
        /// The value that is read, or that the rest of the register holds, does not matter.
        const UNDEF = 1 << 5;
        /// Written before the inputs are read.
        const EARLY_CLOBBER = 1 << 6;
        /// Another physical register would do as well.
        const RENAMABLE = 1 << 7;
        /// Read only by debug information.
        const DEBUG = 1 << 8;
        /// Written, and not part of the encoding.
        const IMPLICIT_DEF = Self::DEF.bits() | Self::IMPLICIT.bits();
    }
}

impl RegFlags {
    /// The flags that follow the role in text, in their order.
    pub(crate) const MODIFIERS: [(RegFlags, &str); 6] = [
        (RegFlags::INTERNAL, "internal"),
        (RegFlags::DEAD, "dead"),
        (RegFlags::KILL, "killed"),
        (RegFlags::UNDEF, "undef"),
        (RegFlags::EARLY_CLOBBER, "early-clobber"),
        (RegFlags::RENAMABLE, "renamable"),
    ];
}
