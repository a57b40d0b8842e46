//! RISC-V's part in block layout.

use dagmir_mir::{Function, InstrId};
use dagmir_passes::Branches;

use super::*;

pub(super) struct Layout;

impl Branches for Layout {
    fn invert(&self, function: &mut Function, id: InstrId) -> bool {
        crate::swap_opcode(&mut function[id].opcode, &[(BEQ, BNE), (BLT, BGE), (BLTU, BGEU)])
    }
}
