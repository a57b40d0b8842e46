//! Builds an integer in few instructions of the base set.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{InstrId, Operand, Reg, RegOperand};
use dagmir_passes::Cursor;
use smallvec::SmallVec;

use super::super::*;

/// Each instruction with its immediate. All but `lui` work on the value so far.
type Steps = SmallVec<[(Opcode, i64); 9]>;

pub(super) fn expand(at: &mut Cursor<'_>, id: InstrId, def: RegOperand, value: i64) {
    let (steps, mut input) = (shortest(value), Reg::from(X0));
    for (number, &(opcode, immediate)) in steps.iter().enumerate() {
        let is_last = number + 1 == steps.len();
        let result = if is_last { Operand::Reg(def) } else { Operand::def(def.reg) };
        let operands: &[Operand] = match opcode {
            LUI => &[result, Operand::Imm(immediate)],
            _ => &[result, Operand::read(input), Operand::Imm(immediate)],
        };
        if is_last {
            at.replace(id, opcode, operands);
        } else {
            at.add(opcode, operands);
        }
        input = def.reg;
    }
}

/// A value with zeros at either end may be a shift of one that is easier.
fn shortest(value: i64) -> Steps {
    let mut best = from_the_top(value);
    if best.len() > 2 {
        let (low, high) = (value.trailing_zeros(), value.leading_zeros());
        let (raised, filling) = (value << high, (1 << high) - 1);
        for (start, shift, count) in
            [(value >> low, SLLI, low), (raised, SRLI, high), (raised | filling, SRLI, high)]
        {
            let mut steps = from_the_top(start);
            steps.push((shift, count.into()));
            if steps.len() < best.len() {
                best = steps;
            }
        }
    }
    best
}

/// Takes twelve bits at a time off the bottom, until a word is left.
fn from_the_top(mut value: i64) -> Steps {
    let mut steps = Steps::new();
    let low_bits = |value: i64| value << 52 >> 52;
    while i32::try_from(value).is_err() {
        let low = low_bits(value);
        value = value.wrapping_sub(low);
        steps.extend((low != 0).then_some((ADDI, low)));
        let mut shift = value.trailing_zeros();
        // `lui` brings twelve zeros with it.
        if !(-2048..2048).contains(&(value >> shift))
            && i32::try_from(value >> (shift - 12)).is_ok()
        {
            shift -= 12;
        }
        steps.extend((shift != 0).then_some((SLLI, shift.into())));
        value >>= shift;
    }
    let (low, high) = (low_bits(value), (value + 0x800) >> 12 & 0xf_ffff);
    if low != 0 || high == 0 {
        steps.push((if high == 0 { ADDI } else { ADDIW }, low));
    }
    steps.extend((high != 0).then_some((LUI, high)));
    steps.reverse();
    steps
}
