//! What is known about each opcode's encoding. The build compiles it from `forms.txt`.

use dagmir_mir::machine::Opcode;

use Role::*;
use Scheme::*;

/// The kind of prefix that holds the high bits of registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scheme {
    Legacy,
    Vex,
    Xop,
    Evex,
}

/// Where an operand goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Nowhere, as a later one is the same register.
    Tied,
    Reg,
    Rm,
    Vvvv,
    Mask,
    InOpcode,
    /// A register in the high half of an immediate byte.
    InImmediate,
    /// Five operands: base, scale, index, displacement and segment.
    Memory,
    Segment,
    /// `rsi` and `rdi` of a string instruction.
    Source,
    Destination,
    Condition,
    Rounding,
    /// What a conditional comparison gives if its `SourceCondition` fails.
    DefaultFlags,
    SourceCondition,
    /// The low half of the byte that has an `InImmediate`.
    Imm4,
    /// Immediates as wide as their operation, which may be signed or not. This role and all later
    /// ones have bytes of their own.
    Imm8,
    Imm16,
    Imm32,
    Imm64,
    /// Immediates that the processor sign-extends.
    Signed8,
    Signed32,
    /// Distances from the end of the instruction.
    Rel8,
    Rel16,
    Rel32,
}

pub(super) const WIDE: u16 = 1;
pub(super) const OPERAND_16: u16 = 1 << 1;
pub(super) const ADDRESS_32: u16 = 1 << 2;
pub(super) const LOCK: u16 = 1 << 3;
pub(super) const REPEAT: u16 = 1 << 4;
pub(super) const NO_TRACK: u16 = 1 << 5;
pub(super) const MOD_RM: u16 = 1 << 6;
pub(super) const SIB: u16 = 1 << 7;
pub(super) const REX2: u16 = 1 << 8;
pub(super) const LENGTH_256: u16 = 1 << 9;
pub(super) const LENGTH_512: u16 = 1 << 10;
pub(super) const ZEROING: u16 = 1 << 11;
/// Broadcast, rounding, or APX's new destination.
pub(super) const EVEX_B: u16 = 1 << 12;
pub(super) const NO_FLAGS: u16 = 1 << 13;

/// The map of APX's forms of the general instructions.
pub(super) const PROMOTED_MAP: u8 = 4;
/// No real map: these have `0f 0f` at the start, and their opcode at the end.
pub(super) const MAP_3DNOW: u8 = 15;

/// What many opcodes have in common.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) scheme: Scheme,
    /// An 8-bit displacement counts in this many bytes.
    pub(super) displacement_unit: u8,
    pub(super) flags: u16,
    pub(super) roles: &'static [Role],
}

impl Shape {
    const fn new(
        scheme: Scheme,
        displacement_unit: u8,
        flags: u16,
        roles: &'static [Role],
    ) -> Shape {
        Shape { scheme, displacement_unit, flags, roles }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Form {
    pub(super) shape: Shape,
    pub(super) map: u8,
    /// None, `66`, `f3` or `f2`, numbered as VEX does.
    pub(super) prefix: u8,
    pub(super) opcode: u8,
    /// The bits of it that no operand supplies.
    pub(super) mod_rm: u8,
}

#[allow(clippy::identity_op)]
static SHAPES: &[Shape] = include!(concat!(env!("OUT_DIR"), "/x86_64.shapes.rs"));
static RECORDS: &[[u8; 6]] =
    include_bytes!(concat!(env!("OUT_DIR"), "/x86_64.forms")).as_chunks().0;

impl Form {
    #[inline]
    pub(super) fn of(opcode: Opcode) -> Option<Form> {
        let [low, high, map, prefix, opcode, mod_rm] = *RECORDS.get(opcode.index())?;
        let shape = SHAPES[usize::from(u16::from_le_bytes([low, high]).checked_sub(1)?)];
        Some(Form { shape, map, prefix, opcode, mod_rm })
    }

    #[inline]
    pub(super) fn has(&self, flag: u16) -> bool {
        self.shape.flags & flag != 0
    }
}
