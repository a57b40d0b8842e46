//! x86-64's part in emission.

use dagmir_emitter::{Accepted, Extension, Hooks};
use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{BlockId, Function, Instr, InstrId};

use super::*;

pub(super) struct Emission;

impl Hooks for Emission {
    fn accepted(&self, subtarget: &Subtarget, opcode: Opcode, position: usize) -> Option<Accepted> {
        super::encode::accepted(subtarget, opcode, position)
    }

    #[allow(non_upper_case_globals)]
    fn extension(&self, function: &Function, instr: InstrId) -> Option<Extension> {
        let part = match function[instr].opcode {
            MOVSX16rr8 | MOVZX16rr8 | MOVSX32rr8 | MOVZX32rr8 | MOVSX64rr8 => sub_reg::SUB_8BIT,
            MOVSX32rr16 | MOVZX32rr16 | MOVSX64rr16 => sub_reg::SUB_16BIT,
            MOVSX64rr32 => sub_reg::SUB_32BIT,
            _ => return None,
        };
        Some(Extension { input: 1, part })
    }

    fn append_no_op(&self, function: &mut Function, block: BlockId) -> Option<InstrId> {
        Some(function.append(block, Instr::new(NOOP), &[]))
    }
}
