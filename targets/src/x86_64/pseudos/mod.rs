//! The pseudo instructions of x86-64 that go before allocation.

#![allow(non_upper_case_globals)]

mod flags;
mod pushes;
mod x87;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId};
use dagmir_passes::{Pseudos, Select, Unexpanded};

use super::*;

pub(super) use pushes::opens_frame_of_pushes;

pub(super) struct Expansion;

impl Pseudos for Expansion {
    #[inline]
    fn is_pending(&self, function: &Function, id: InstrId) -> bool {
        match function[id].opcode {
            Opcode::COPY => flags::is_copied_by(function, id),
            ADJCALLSTACKDOWN64 => opens_frame_of_pushes(function, id),
            opcode => matches!(opcode, DYN_ALLOCA_32 | DYN_ALLOCA_64),
        }
    }

    fn is_ready(&self, opcode: Opcode) -> bool {
        matches!(opcode, LCMPXCHG8B | CATCHRET | PTILEZEROV)
    }

    fn expand(&self, function: &mut Function, pending: &[InstrId]) -> Result<(), Unexpanded> {
        let (copies, others): (Vec<_>, Vec<_>) =
            pending.iter().partition(|&&id| function[id].opcode == Opcode::COPY);
        if !copies.is_empty() {
            flags::expand(function, &copies)?;
        }
        let mut control_words = None;
        for id in others {
            match function[id].opcode {
                ADJCALLSTACKDOWN64 => pushes::expand(function, id)?,
                _ => x87::expand(function, id, &mut control_words),
            }
        }
        Ok(())
    }

    fn select(&self, function: &Function, id: InstrId) -> Option<Select> {
        is_select(function[id].opcode).then(|| {
            let condition = function.operands(id)[3..4].to_vec();
            Select { branch: JCC_1, condition, destination: 0, taken: 2, otherwise: 1 }
        })
    }
}

/// Whether it chooses between two values by the condition that is its last operand.
#[rustfmt::skip]
pub(super) fn is_select(opcode: dagmir_mir::machine::Opcode) -> bool {
    matches!(
        opcode,
        CMOV_GR8 | CMOV_GR16 | CMOV_GR32 | CMOV_RFP32 | CMOV_RFP64 | CMOV_RFP80
            | CMOV_FR16 | CMOV_FR32 | CMOV_FR64 | CMOV_FR16X | CMOV_FR32X | CMOV_FR64X
            | CMOV_VR64 | CMOV_VR128 | CMOV_VR256 | CMOV_VR128X | CMOV_VR256X | CMOV_VR512
            | CMOV_VK1 | CMOV_VK2 | CMOV_VK4 | CMOV_VK8 | CMOV_VK16 | CMOV_VK32 | CMOV_VK64
    )
}
