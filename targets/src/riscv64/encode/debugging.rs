//! The target's part in debug information.

use dagmir_mc::{Debugging, Instruction, Move, abi};

use super::super::*;

pub(super) const DEBUGGING: Debugging =
    Debugging { offset_relocation: abi::R_RISCV_32, thread_local_relocation: None, as_move };

fn as_move(instr: Instruction<'_>) -> Option<Move> {
    let reg = |position: usize| instr.operands.get(position)?.as_reg()?.reg.phys();
    Some(match instr.opcode {
        ADDI if instr.immediate(2).ok()? == 0 => Move::Copy { to: reg(0)?, from: reg(1)? },
        FSGNJ_D | FSGNJ_S if reg(1) == reg(2) => Move::Copy { to: reg(0)?, from: reg(1)? },
        LD | FLD | FLW => Move::Load(reg(0)?, None),
        SD | FSD | FSW => Move::Store(reg(0)?, None),
        _ => return None,
    })
}
