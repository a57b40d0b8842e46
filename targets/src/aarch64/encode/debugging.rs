//! The target's part in debug information.

use dagmir_mc::{Debugging, Instruction, Move, abi};

use super::super::*;

/// Linkers take no relocation for a thread-local variable in data.
pub(super) const DEBUGGING: Debugging =
    Debugging { offset_relocation: abi::R_AARCH64_ABS32, thread_local_relocation: None, as_move };

#[rustfmt::skip]
fn as_move(instr: Instruction<'_>) -> Option<Move> {
    let reg = |position: usize| instr.operands.get(position)?.as_reg()?.reg.phys();
    Some(match instr.opcode {
        ORRXrs | ORRWrs if [XZR, WZR].contains(&reg(1)?) && instr.immediate(3).ok()? == 0 => {
            Move::Copy { to: reg(0)?, from: reg(2)? }
        }
        ORRv16i8 if reg(1) == reg(2) => Move::Copy { to: reg(0)?, from: reg(1)? },
        FMOVDr | FMOVSr => Move::Copy { to: reg(0)?, from: reg(1)? },
        LDRXui | LDURXi | LDRWui | LDURWi | LDRDui | LDURDi | LDRSui | LDURSi | LDRQui
        | LDURQi => Move::Load(reg(0)?, None),
        STRXui | STURXi | STRWui | STURWi | STRDui | STURDi | STRSui | STURSi | STRQui
        | STURQi => Move::Store(reg(0)?, None),
        LDPXi | LDPWi | LDPDi | LDPQi => Move::Load(reg(0)?, reg(1)),
        STPXi | STPWi | STPDi | STPQi => Move::Store(reg(0)?, reg(1)),
        _ => return None,
    })
}
