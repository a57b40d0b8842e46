//! AArch64's frames, as AAPCS64 has them.

#![allow(non_upper_case_globals)]

use dagmir_mir::machine::{Opcode, PhysReg, Subtarget};
use dagmir_mir::{BlockId, Function, InstrId, Operand, RegFlags};
use dagmir_passes::{Cursor, Frames, SaveArea, StackAbi, StackCursor};
use smallvec::SmallVec;

use super::addressing::{Offset, other_form};
use super::*;

pub(super) struct Stack;

#[rustfmt::skip]
static ABI: StackAbi = StackAbi {
    stack_pointer: SP,
    pointers: [FP, X19],
    link_register: Some(LR),
    callee_saved: &[
        LR, FP, X19, X20, X21, X22, X23, X24, X25, X26, X27, X28,
        D8, D9, D10, D11, D12, D13, D14, D15,
    ],
    temporaries: &[X9, X10, X11, X12, X13, X14, X15, X16, X17, X8, X7, X6, X5, X4, X3, X2, X1, X0],
    flags: Some(NZCV),
    alignment: 16,
    entry_depth: 0,
    frame_pointer_depth: 16,
    red_zone: 0,
    page_size: Some(4096),
};

/// The extension of a register operand that leaves it as it is, and allows `sp` beside it.
const UXTX: Operand = Operand::Imm(3 << 3);

fn is_integer(reg: PhysReg) -> bool {
    machine().class_contains(class::GPR64, reg)
}

/// The registers that each 16 bytes hold, from the top down: two of one kind, or one.
fn groups(registers: &[PhysReg]) -> impl DoubleEndedIterator<Item = &[PhysReg]> {
    let (integers, floats) = registers.split_at(registers.partition_point(|&reg| is_integer(reg)));
    integers.chunks(2).chain(floats.chunks(2))
}

/// Stores or loads a group at `bytes` from the stack pointer, or with it moving by that much.
/// `opcodes` are for an integer, two integers, a float and two floats.
fn access(
    at: &mut Cursor<'_>,
    opcodes: [Opcode; 4],
    group: &[PhysReg],
    role: RegFlags,
    bytes: i64,
) {
    let opcode = opcodes[2 * usize::from(!is_integer(group[0])) + group.len() - 1];
    let writes_back = Offset::of(opcode).is_none();
    let scale = if writes_back && group.len() == 1 { 1 } else { 8 };
    let operands: SmallVec<[Operand; 5]> = (writes_back.then(|| Operand::def(SP)).into_iter())
        .chain(group.iter().rev().map(|&reg| Operand::reg(reg, role)))
        .chain([Operand::read(SP), Operand::Imm(bytes / scale)])
        .collect();
    at.add(opcode, &operands);
}

const STORES: [Opcode; 4] = [STRXui, STPXi, STRDui, STPDi];
const PUSHES: [Opcode; 4] = [STRXpre, STPXpre, STRDpre, STPDpre];
const LOADS: [Opcode; 4] = [LDRXui, LDPXi, LDRDui, LDPDi];
const POPS: [Opcode; 4] = [LDRXpost, LDPXpost, LDRDpost, LDPDpost];

/// The opcode, the immediate and the shift that add a step.
fn addition(step: i64) -> (Opcode, [Operand; 2]) {
    let shift = if step.abs() > 0xfff { 12 } else { 0 };
    (if step < 0 { SUBXri } else { ADDXri }, [step.abs() >> shift, shift].map(Operand::Imm))
}

impl Frames for Stack {
    fn abi(&self, _subtarget: &Subtarget) -> Option<&'static StackAbi> {
        Some(&ABI)
    }

    fn save_size(&self, registers: &[PhysReg]) -> u64 {
        16 * groups(registers).count() as u64
    }

    fn save(&self, at: &mut StackCursor<'_, '_>, area: SaveArea<'_>) {
        at.move_to(area.top);
        let size = (area.depth - area.top) as i64;
        for (group, offset) in groups(area.registers).rev().zip((0..).step_by(16)) {
            if offset == 0 {
                access(at, PUSHES, group, RegFlags::empty(), -size);
                at.moved(size);
            } else {
                access(at, STORES, group, RegFlags::empty(), offset as i64);
            }
            group
                .iter()
                .rev()
                .zip([0, 8])
                .for_each(|(&reg, within)| at.stored(reg, offset + within));
        }
    }

    fn restore(&self, at: &mut StackCursor<'_, '_>, area: SaveArea<'_>) {
        let size = (area.depth - area.top) as i64;
        for (group, offset) in groups(area.registers).zip((0..size / 16).rev().map(|it| 16 * it)) {
            if offset == 0 {
                access(at, POPS, group, RegFlags::DEF, size);
                at.moved(-size);
            } else {
                access(at, LOADS, group, RegFlags::DEF, offset);
            }
            group.iter().for_each(|&reg| at.loaded(reg));
        }
    }

    fn push(&self, at: &mut StackCursor<'_, '_>, reg: PhysReg) {
        access(at, PUSHES, &[reg], RegFlags::UNDEF, -16);
        at.moved(16);
    }

    fn pop(&self, at: &mut StackCursor<'_, '_>, reg: PhysReg) {
        access(at, POPS, &[reg], RegFlags::DEF, 16);
        at.moved(-16);
    }

    fn step(&self, offset: i64) -> i64 {
        match offset.unsigned_abs() {
            ..=0xfff => offset,
            far => offset.signum() * (far & !0xfff).min(0xff_f000) as i64,
        }
    }

    fn add_step(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, step: i64) {
        let (opcode, [value, shift]) = addition(step);
        at.add(opcode, &[Operand::def(to), Operand::read(from), value, shift]);
    }

    fn add_far(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, offset: i64, via: PhysReg) {
        at.add(MOVi64imm, &[Operand::def(via), Operand::Imm(offset)]);
        at.add(ADDXrx64, &[Operand::def(to), Operand::read(from), Operand::read(via), UXTX]);
    }

    fn align_down(&self, at: &mut Cursor<'_>, reg: PhysReg, alignment: u64) {
        let mask = imm::logical64(alignment.wrapping_neg());
        let mask = Operand::Imm(mask.expect("a run of ones is a logical immediate"));
        at.add(ANDXri, &[Operand::def(reg), Operand::read(reg), mask]);
    }

    fn probe(&self, at: &mut Cursor<'_>) {
        at.add(LDRXui, &[Operand::def(XZR), Operand::read(SP), Operand::Imm(0)]);
    }

    fn branch_if_above(&self, at: &mut Cursor<'_>, limit: PhysReg, to: BlockId) {
        at.add(SUBSXrx64, &[Operand::def(XZR), Operand::read(SP), Operand::read(limit), UXTX]);
        at.add(Bcc, &[Operand::Imm(cond::HI.into()), Operand::Block(to, Default::default())]);
    }

    fn rebase(
        &self,
        function: &mut Function,
        id: InstrId,
        position: usize,
        base: PhysReg,
        offset: i64,
    ) -> bool {
        let opcode = function[id].opcode;
        let new = match (opcode, &mut function.operands_mut(id)[position + 1..]) {
            (ADDXri, [Operand::Imm(value), Operand::Imm(shift @ (0 | 12)), ..]) => {
                let sum = offset.saturating_add(*value << *shift);
                let (opcode, immediates) = addition(self.step(sum));
                (self.step(sum) == sum).then(|| {
                    function.operands_mut(id)[position + 1..][..2].copy_from_slice(&immediates);
                    opcode
                })
            }
            (_, [Operand::Imm(units), ..]) => Offset::of(opcode).and_then(|own| {
                let bytes = offset.saturating_add(units.saturating_mul(own.scale));
                let encoded = |opcode| Some((opcode, Offset::of(opcode)?.encode(bytes)?));
                let (opcode, new) = encoded(opcode).or_else(|| encoded(other_form(opcode)?))?;
                *units = new;
                Some(opcode)
            }),
            _ => None,
        };
        let Some(new) = new else { return false };
        (function[id].opcode, function.operands_mut(id)[position]) = (new, Operand::read(base));
        true
    }
}
