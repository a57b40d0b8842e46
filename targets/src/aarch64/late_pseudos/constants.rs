//! Builds an integer in few instructions.
//!
//! One instruction gives a first value: zeros or ones with one 16-bit piece set, or a repeating
//! mask. Each piece that is then wrong takes a `movk`.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{InstrId, Operand};
use dagmir_passes::Cursor;

use super::super::*;
use super::start_value;

/// The instructions for one width of register.
pub(super) struct Width {
    bits: u32,
    zero: PhysReg,
    among_zeros: Opcode,
    among_ones: Opcode,
    keeping: Opcode,
    or: Opcode,
}

pub(super) const WORD: Width = Width {
    bits: 32,
    zero: WZR,
    among_zeros: MOVZWi,
    among_ones: MOVNWi,
    keeping: MOVKWi,
    or: ORRWri,
};
pub(super) const DOUBLEWORD: Width = Width {
    bits: 64,
    zero: XZR,
    among_zeros: MOVZXi,
    among_ones: MOVNXi,
    keeping: MOVKXi,
    or: ORRXri,
};

const PIECE: u64 = 0xffff;

pub(super) fn expand(at: &mut Cursor<'_>, id: InstrId, def: Operand, width: Width, value: u64) {
    let shifts = (0..width.bits).step_by(16);
    let wrong =
        |have: u64| shifts.clone().filter(move |shift| (have ^ value) >> shift & PIECE != 0);
    let piece =
        |of: u64, shift: u32| [(of >> shift & PIECE) as i64, shift.into()].map(Operand::Imm);

    let background = if wrong(!0).count() < wrong(0).count() { !0 } else { 0 };
    let shift = wrong(background).next().unwrap_or(0);
    let mut have = background & !(PIECE << shift) | value & PIECE << shift;
    let opcode = if background == 0 { width.among_zeros } else { width.among_ones };
    let mut last = (opcode, piece(value ^ background, shift));
    // `orr` would take the zero register for the stack pointer.
    if wrong(have).next().is_some() && def.as_reg().is_some_and(|def| def.reg != width.zero.into())
    {
        for mask in masks_near(value, width.bits) {
            if wrong(mask).count() < wrong(have).count()
                && let Some(fields) = imm::logical64(mask)
            {
                (have, last) =
                    (mask, (width.or, [Operand::read(width.zero), Operand::Imm(fields)]));
            }
        }
    }
    let (mut opcode, mut operands, mut count) = (last.0, [def, last.1[0], last.1[1], def], 3);
    for shift in wrong(have) {
        let partial = start_value(at, opcode, def, &operands[1..count]);
        let [bits, shift] = piece(value, shift);
        (opcode, operands, count) = (width.keeping, [def, partial, bits, shift], 4);
    }
    at.replace(id, opcode, &operands[..count]);
}

/// Patterns that share pieces with `value`, and may be logical immediates.
fn masks_near(value: u64, bits: u32) -> impl Iterator<Item = u64> {
    let twice = |half: u64| half << 32 | half & 0xffff_ffff;
    let shifts = (0..if bits == 64 { 64 } else { 0 }).step_by(16);
    let changed = shifts.flat_map(move |shift: u32| {
        let (mask, piece) = (PIECE << shift, value >> shift & PIECE);
        [value & !mask, value | mask, piece * 0x0001_0001_0001_0001, twice(value >> (shift & 32))]
    });
    [if bits == 64 { value } else { twice(value) }].into_iter().chain(changed)
}
