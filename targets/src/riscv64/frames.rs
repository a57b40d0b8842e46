//! RISC-V's frames, as LP64D has them.

use dagmir_mir::machine::{Opcode, PhysReg, Subtarget};
use dagmir_mir::{BlockId, Function, InstrId, Operand};
use dagmir_passes::{Cursor, Frames, StackAbi};

use super::*;
use crate::convention::Convention;

pub(super) struct Stack;

#[rustfmt::skip]
static ABI: StackAbi = StackAbi {
    stack_pointer: X2,
    pointers: [X8, X9],
    link_register: Some(X1),
    callee_saved: &[
        X1, X8, X9, X18, X19, X20, X21, X22, X23, X24, X25, X26, X27,
        F8_D, F9_D, F18_D, F19_D, F20_D, F21_D, F22_D, F23_D, F24_D, F25_D, F26_D, F27_D,
    ],
    temporaries: &[X5, X6, X7, X28, X29, X30, X31, X17, X16, X15, X14, X13, X12, X11, X10],
    flags: None,
    alignment: regalloc::STACK_ALIGNMENT,
    entry_depth: 0,
    frame_pointer_depth: 0,
    red_zone: 0,
    page_size: Some(4096),
};

/// Compressed loads and stores reach this far from the stack pointer.
const COMPRESSED_REACH: u64 = 496;
const IMMEDIATES: std::ops::RangeInclusive<i64> = -2048..=2047;

/// Whether an instruction adds the immediate after its base register to that.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
pub(super) fn takes_offset(opcode: Opcode) -> bool {
    matches!(
        opcode,
        ADDI | LB | LBU | LH | LHU | LW | LWU | LD | SB | SH | SW | SD
            | FLH | FLW | FLD | FLQ | FSH | FSW | FSD | FSQ | LH_INX | LW_INX | SH_INX | SW_INX
    )
}

impl Frames for Stack {
    fn abi(&self, subtarget: &Subtarget) -> Option<&'static StackAbi> {
        convention::Lp64d.obstacle(subtarget).is_none().then_some(&ABI)
    }

    /// A small frame is made in one step.
    fn save_depth(&self, least: u64, most: u64) -> u64 {
        if most <= COMPRESSED_REACH { most } else { least.next_multiple_of(ABI.alignment) }
    }

    fn access(&self, at: &mut Cursor<'_>, register: Operand, offset: u64) {
        let Operand::Reg(own) = register else { return };
        let is_integer =
            own.reg.phys().is_some_and(|reg| machine().class_contains(class::GPR, reg));
        let opcode = [[FSD, FLD], [SD, LD]][usize::from(is_integer)][usize::from(own.is_def())];
        at.add(opcode, &[register, Operand::read(X2), Operand::Imm(offset as i64)]);
    }

    fn step(&self, offset: i64) -> i64 {
        if IMMEDIATES.contains(&offset) { offset } else { offset.clamp(-2048, 2032) }
    }

    fn add_step(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, step: i64) {
        at.add(ADDI, &[Operand::def(to), Operand::read(from), Operand::Imm(step)]);
    }

    fn add_far(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, offset: i64, via: PhysReg) {
        at.add(PseudoMovImm, &[Operand::def(via), Operand::Imm(offset)]);
        at.add(ADD, &[Operand::def(to), Operand::read(from), Operand::read(via)]);
    }

    fn align_down(&self, at: &mut Cursor<'_>, reg: PhysReg, alignment: u64) {
        let mut apply = |opcode, immediate| {
            at.add(opcode, &[Operand::def(reg), Operand::read(reg), Operand::Imm(immediate)]);
        };
        match -(alignment as i64) {
            mask if IMMEDIATES.contains(&mask) => apply(ANDI, mask),
            _ => [SRLI, SLLI].into_iter().for_each(|shift| apply(shift, alignment.ilog2().into())),
        }
    }

    fn probe(&self, at: &mut Cursor<'_>) {
        self.access(at, Operand::def(X0), 0);
    }

    fn branch_if_above(&self, at: &mut Cursor<'_>, limit: PhysReg, to: BlockId) {
        at.add(
            BLTU,
            &[Operand::read(limit), Operand::read(X2), Operand::Block(to, Default::default())],
        );
    }

    fn rebase(
        &self,
        function: &mut Function,
        id: InstrId,
        position: usize,
        base: PhysReg,
        offset: i64,
    ) -> bool {
        // The memory operand of inline assembly has that form too.
        let has_offset = takes_offset(function[id].opcode) || function[id].is_inline_asm();
        let is_pair = late_pseudos::moves_pair(function[id].opcode);
        let fits =
            |sum: i64| IMMEDIATES.contains(&sum) && (!is_pair || IMMEDIATES.contains(&(sum + 8)));
        match &mut function.operands_mut(id)[position..] {
            [object, Operand::Imm(own), ..]
                if (has_offset || is_pair) && fits(own.saturating_add(offset)) =>
            {
                (*object, *own) = (Operand::read(base), *own + offset);
                true
            }
            _ => false,
        }
    }
}
