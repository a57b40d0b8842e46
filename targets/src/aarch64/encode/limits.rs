//! What each operand can be: the numbers that its field holds, and the addresses that ELF can put there.

use dagmir_emitter::{Accepted, Addresses};
use dagmir_mir::machine::{Opcode, OpcodeFlags};

use super::ENCODINGS;
use crate::aarch64::*;
use crate::operands::{SYMBOL, by_field, number};

/// Pseudos for SVE and SME in their order, each with the real opcode whose last operands it has.
static REAL: &[(Opcode, Opcode)] = include!("pseudos.in");

/// Instructions with a special immediate, by the fixed bits that the architecture's manual gives them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    LiteralLoad,
    UnsignedOffset,
    AddImmediate,
    MoveWide,
    Logical,
    Other,
}

impl Family {
    pub(super) fn of(bits: u64) -> Family {
        match (bits & 0x3b00_0000, bits & 0x1f80_0000) {
            (0x1800_0000, _) => Family::LiteralLoad,
            (0x3900_0000, _) => Family::UnsignedOffset,
            (_, 0x1100_0000) => Family::AddImmediate,
            (_, 0x1280_0000) => Family::MoveWide,
            (_, 0x1200_0000) => Family::Logical,
            _ => Family::Other,
        }
    }
}

pub(in crate::aarch64) fn accepted(opcode: Opcode, position: usize) -> Option<Accepted> {
    let Some(bits) = ENCODINGS.fixed_bits(opcode) else { return of_pseudo(opcode, position) };
    let (descriptor, family) = (machine().descriptor(opcode), Family::of(bits));
    let later = descriptor.operands().len() - 1 - position;
    let addresses = || match (family, later) {
        _ if opcode == ADRP => Addresses::Flagged,
        _ if matches!(opcode, ADR | BL) => Addresses::Symbols,
        (Family::LiteralLoad, 0) => Addresses::Symbols,
        (Family::UnsignedOffset, 0) | (Family::AddImmediate | Family::MoveWide, 1) => {
            Addresses::Flagged
        }
        _ => Addresses::None,
    };
    let own = by_field(&ENCODINGS, opcode, position, addresses)?;
    let Accepted::Immediate(numbers, addresses) = own else { return Some(own) };
    let numbers = match opcode {
        _ if later == 0 && descriptor.flags().contains(OpcodeFlags::BRANCH) => {
            return Some(Accepted::Block);
        }
        _ if family == Family::Logical => {
            numbers.meaning("a mask as `aarch64::imm::logical64` or `logical32` encodes it")
        }
        FMOVHi | FMOVSi | FMOVDi => numbers.meaning("as `aarch64::imm::float` encodes it"),
        _ if family == Family::UnsignedOffset && later == 0 => {
            numbers.meaning("in units of the size of the access")
        }
        _ => numbers,
    };
    Some(Accepted::Immediate(numbers, addresses))
}

fn of_pseudo(opcode: Opcode, position: usize) -> Option<Accepted> {
    let count = |opcode| machine().descriptor(opcode).operands().len();
    if machine().descriptor(opcode).operands()[position].has_class() {
        return None;
    }
    let (real, position) = match (opcode, position) {
        (MOVi32imm, 1) => return Some(number(i32::MIN.into(), u32::MAX.into())),
        (MOVi64imm, 1) => return Some(number(i64::MIN, i64::MAX)),
        (TCRETURNdi | TLSDESC_CALLSEQ, 0) | (LOADgot, 1) => return Some(SYMBOL),
        (F128CSEL, 3) => (FCSELDrrr, 3),
        (CBWPri | CBXPri | CBWPrr | CBXPrr, 0) => (Bcc, 0),
        (CBWPri | CBXPri | CBWPrr | CBXPrr, 3) => (Bcc, 1),
        (EXT_ZZI_CONSTRUCTIVE, 2) => (EXT_ZZI, 3),
        _ => {
            let (_, real) =
                REAL[REAL.binary_search_by_key(&opcode.index(), |it| it.0.index()).ok()?];
            (real, (position + count(real)).checked_sub(count(opcode))?)
        }
    };
    // Where the real one has a tile, the pseudo has its number.
    accepted(real, position).filter(|it| !matches!(it, Accepted::Register(_)))
}
