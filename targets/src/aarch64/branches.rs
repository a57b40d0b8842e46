//! AArch64's part in block layout.

#![allow(non_upper_case_globals)]

use dagmir_mir::{Function, InstrId, Operand};
use dagmir_passes::Branches;

use super::*;

pub(super) struct Layout;

impl Branches for Layout {
    fn invert(&self, function: &mut Function, id: InstrId) -> bool {
        let opposites = [(CBZW, CBNZW), (CBZX, CBNZX), (TBZW, TBNZW), (TBZX, TBNZX)];
        // The last two conditions both mean "always".
        if let (Bcc, [Operand::Imm(condition @ 0..14), ..]) =
            (function[id].opcode, function.operands_mut(id))
        {
            *condition ^= 1;
            return true;
        }
        crate::swap_opcode(&mut function[id].opcode, &opposites)
    }
}
