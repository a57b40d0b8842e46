//! x86-64's part in block layout.

use dagmir_mir::machine::Subtarget;
use dagmir_mir::{Function, InstrId, Operand};
use dagmir_passes::Branches;

use super::*;

pub(super) struct Layout;

impl Branches for Layout {
    fn invert(&self, function: &mut Function, id: InstrId) -> bool {
        match (function[id].opcode, function.operands_mut(id)) {
            (JCC_1, [_, Operand::Imm(condition), ..]) => *condition ^= 1,
            _ => return false,
        }
        true
    }

    fn loop_alignment_log2(&self, _subtarget: &Subtarget) -> u8 {
        4
    }
}
