//! The target's part in debug information.

#![allow(non_upper_case_globals)]

use dagmir_mc::{Debugging, Instruction, Move, abi};

use super::super::*;

pub(super) const DEBUGGING: Debugging = Debugging {
    offset_relocation: abi::R_X86_64_32,
    thread_local_relocation: Some(abi::R_X86_64_DTPOFF64),
    as_move,
};

/// The operand after the five of an address.
const STORED: usize = 5;

#[rustfmt::skip]
fn as_move(instr: Instruction<'_>) -> Option<Move> {
    let reg = |position: usize| instr.operands.get(position)?.as_reg()?.reg.phys();
    Some(match instr.opcode {
        MOV8rr | MOV16rr | MOV32rr | MOV64rr | MOVAPSrr | VMOVAPSrr | VMOVAPSYrr | VMOVAPSZ128rr
        | VMOVAPSZ256rr | VMOVAPSZrr => Move::Copy { to: reg(0)?, from: reg(1)? },
        MOV8rm | MOV16rm | MOV32rm | MOV64rm | MOVSSrm_alt | MOVSDrm_alt | VMOVSSrm_alt
        | VMOVSDrm_alt | VMOVSSZrm_alt | VMOVSDZrm_alt | MOVAPSrm | VMOVAPSrm | VMOVAPSZ128rm
        | VMOVUPSYrm | VMOVUPSZ256rm | VMOVUPSZrm => Move::Load(reg(0)?, None),
        MOV8mr | MOV16mr | MOV32mr | MOV64mr | MOVSSmr | MOVSDmr | VMOVSSmr | VMOVSDmr | VMOVSSZmr
        | VMOVSDZmr | MOVAPSmr | VMOVAPSmr | VMOVAPSZ128mr | VMOVUPSYmr | VMOVUPSZ256mr
        | VMOVUPSZmr => Move::Store(reg(STORED)?, None),
        _ => return None,
    })
}
