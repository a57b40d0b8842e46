//! x86-64's frames, as the System V ABI has them.

use dagmir_mir::machine::{PhysReg, Subtarget};
use dagmir_mir::{BlockId, Function, InstrId, Operand, Reg, RegFlags};
use dagmir_passes::{Cursor, Frames, SaveArea, StackAbi, StackCursor};

use super::*;

pub(super) struct Stack;

static ABI: StackAbi = StackAbi {
    stack_pointer: RSP,
    pointers: [RBP, RBX],
    link_register: None,
    callee_saved: &[RBP, R15, R14, R13, R12, RBX],
    temporaries: &[R11, R10, RAX, RCX, RDX, RSI, RDI, R8, R9],
    flags: Some(EFLAGS),
    alignment: regalloc::STACK_ALIGNMENT as u64,
    entry_depth: 8,
    frame_pointer_depth: 8,
    red_zone: 128,
    page_size: Some(4096),
};

const LONGEST_STEP: i64 = 0x7fff_f000;

impl Frames for Stack {
    fn abi(&self, _subtarget: &Subtarget) -> Option<&'static StackAbi> {
        Some(&ABI)
    }

    fn save(&self, at: &mut StackCursor<'_, '_>, area: SaveArea<'_>) {
        at.move_to(area.top);
        for &reg in area.registers {
            at.add(PUSH64r, &[Operand::read(reg)]);
            at.moved(8);
            at.stored(reg, 0);
            // Debuggers know the prologue by this order.
            at.link_frame();
        }
    }

    fn restore(&self, at: &mut StackCursor<'_, '_>, area: SaveArea<'_>) {
        for &reg in area.registers.iter().rev() {
            self.pop(at, reg);
            at.loaded(reg);
        }
    }

    fn push(&self, at: &mut StackCursor<'_, '_>, reg: PhysReg) {
        at.add(PUSH64r, &[Operand::reg(reg, RegFlags::UNDEF)]);
        at.moved(8);
    }

    fn pop(&self, at: &mut StackCursor<'_, '_>, reg: PhysReg) {
        at.add(POP64r, &[Operand::def(reg)]);
        at.moved(-8);
    }

    fn step(&self, offset: i64) -> i64 {
        offset.clamp(-LONGEST_STEP, LONGEST_STEP)
    }

    fn add_step(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, step: i64) {
        if (to, from) == (RSP, RSP) {
            let opcode = if step < 0 { SUB64ri32 } else { ADD64ri32 };
            at.add(opcode, &[Operand::def(to), Operand::read(from), Operand::Imm(step.abs())]);
        } else {
            load_address(at, to, address(from, Reg::NONE, step));
        }
    }

    fn add_far(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, offset: i64, via: PhysReg) {
        at.add(MOV64ri, &[Operand::def(via), Operand::Imm(offset)]);
        load_address(at, to, address(from, via.into(), 0));
    }

    fn align_down(&self, at: &mut Cursor<'_>, reg: PhysReg, alignment: u64) {
        at.add(
            AND64ri32,
            &[Operand::def(reg), Operand::read(reg), Operand::Imm(-(alignment as i64))],
        );
    }

    fn probe(&self, at: &mut Cursor<'_>) {
        let [base, scale, index, displacement, segment] = address(RSP, Reg::NONE, 0);
        at.add(CMP8mi, &[base, scale, index, displacement, segment, Operand::Imm(0)]);
    }

    fn branch_if_above(&self, at: &mut Cursor<'_>, limit: PhysReg, to: BlockId) {
        at.add(CMP64rr, &[Operand::read(RSP), Operand::read(limit)]);
        at.add(JCC_1, &[Operand::Block(to, Default::default()), Operand::Imm(cond::A.into())]);
    }

    fn rebase(
        &self,
        function: &mut Function,
        id: InstrId,
        position: usize,
        base: PhysReg,
        offset: i64,
    ) -> bool {
        let segment = function.descriptor(id).operands().get(position + 4);
        let class = segment.and_then(|&slot| function.subtarget().slot_class(slot));
        if class != Some(class::SEGMENT_REG) && !function[id].is_inline_asm() {
            return false;
        }
        let [
            object,
            Operand::Imm(_),
            Operand::Reg(_),
            Operand::Imm(displacement),
            Operand::Reg(_),
            ..,
        ] = &mut function.operands_mut(id)[position..]
        else {
            return false;
        };
        let sum = displacement.checked_add(offset).filter(|&sum| i32::try_from(sum).is_ok());
        sum.map(|sum| (*object, *displacement) = (Operand::read(base), sum)).is_some()
    }
}

fn address(base: PhysReg, index: Reg, displacement: i64) -> [Operand; 5] {
    let (scale, segment) = (Operand::Imm(1), Operand::read(Reg::NONE));
    [Operand::read(base), scale, Operand::read(index), Operand::Imm(displacement), segment]
}

fn load_address(at: &mut Cursor<'_>, to: PhysReg, address: [Operand; 5]) {
    let [base, scale, index, displacement, segment] = address;
    at.add(LEA64r, &[Operand::def(to), base, scale, index, displacement, segment]);
}
