//! x86-64's part in register allocation.

#![allow(non_upper_case_globals)]

use dagmir_mir::machine::{Machine, Opcode, PhysReg, RegClass};
use dagmir_mir::{BlockId, Function, InstrId, Operand, Reg, RegFlags, StackSlot};
use dagmir_regalloc::{Frame, Hooks, Template, Transfer, trivial_remat};

use super::*;

pub(super) struct Allocation;

/// A slot that needed more would make the function realign its stack.
pub(super) const STACK_ALIGNMENT: u32 = 16;

impl Hooks for Allocation {
    fn pseudos(&self) -> &dyn dagmir_passes::Pseudos {
        &pseudos::Expansion
    }

    fn transfer(&self, request: &Transfer<'_>) -> Option<Template> {
        let (store, load) = spill_opcodes(request)?;
        let (register, address) = ([request.operand()], address(request.slot));
        let operands = request.pick([&address[..], &register], [&register, &address[..]]);
        Some(with_implicit_operands(
            request.pick(store, load),
            operands.into_iter().flatten().copied(),
        ))
    }

    fn allocation_order(&self, machine: &Machine, class: RegClass) -> Vec<PhysReg> {
        // These cannot stand in an instruction that has a REX prefix.
        let is_high = |reg: &PhysReg| [AH, BH, CH, DH].contains(reg);
        let members = machine.class_members(class);
        let mut order = members.to_vec();
        order.retain(|reg| !is_high(reg) || members.iter().all(is_high));
        order.sort_by_key(|&reg| machine.reg_mask_preserves(mask::CSR_64, reg));
        order
    }

    fn frame_pointers<'m>(&self, _machine: &'m Machine, frame: Frame) -> &'m [PhysReg] {
        let may_realign = frame.keeps_pointer || frame.alignment > STACK_ALIGNMENT.into();
        match (may_realign, frame.is_dynamic) {
            (true, true) => &[RBP, RBX],
            (false, false) => &[],
            _ => &[RBP],
        }
    }

    fn spill_alignment(&self, machine: &Machine, class: RegClass) -> u32 {
        machine.spill_alignment(class).min(STACK_ALIGNMENT)
    }

    fn jump(&self, to: BlockId) -> Option<Template> {
        Some(Template::new(JMP_1, [Operand::Block(to, Default::default())]))
    }

    /// Zeroing by `xor` writes the flags, so it waits until [`Hooks::peephole`] knows where it can.
    fn rematerialize(&self, function: &Function, id: InstrId) -> Option<Template> {
        match (function[id].opcode, function.operands(id)) {
            (MOV32r0, [def, Operand::Reg(flags), ..]) if flags.flags.contains(RegFlags::DEAD) => {
                Some(Template::new(MOV32ri, [*def, Operand::Imm(0)]))
            }
            _ => trivial_remat(function, id, &[RIP]),
        }
    }

    fn commute(&self, function: &mut Function, id: InstrId) -> bool {
        match (function[id].opcode, function.operands_mut(id)) {
            (CMOV16rr | CMOV32rr | CMOV64rr, [_, _, _, Operand::Imm(condition), ..]) => {
                *condition ^= 1;
                true
            }
            (opcode, _) => is_symmetric(opcode),
        }
    }

    fn fold(
        &self,
        function: &Function,
        id: InstrId,
        positions: &[usize],
        slot: StackSlot,
    ) -> Option<Template> {
        folds::fold(function, id, positions, slot)
    }

    fn stacked_registers(&self) -> &[PhysReg] {
        machine().class_members(class::RFP80)
    }

    fn peephole(&self, function: &mut Function) {
        peephole::run(function);
    }

    fn refusal(&self, function: &Function) -> Option<&'static str> {
        let has_tiles =
            function.vregs.iter().any(|reg| function.vregs.class(reg) == Some(class::TILE));
        has_tiles
            .then_some("AMX tiles have to be configured as they are allocated: see `--via-llc`")
    }
}

/// The five operands of an address: base, scale, index, displacement and segment.
pub(super) fn address(slot: StackSlot) -> [Operand; 5] {
    let none = Operand::read(Reg::NONE);
    [Operand::Stack(slot), Operand::Imm(1), none, Operand::Imm(0), none]
}

fn with_implicit_operands(opcode: Opcode, explicit: impl Iterator<Item = Operand>) -> Template {
    let descriptor = machine().descriptor(opcode);
    let defs = descriptor
        .implicit_defs()
        .iter()
        .map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT_DEF | RegFlags::DEAD));
    let uses = descriptor.implicit_uses().iter().map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT));
    Template::new(opcode, explicit.chain(defs).chain(uses))
}

/// The store and the load.
fn spill_opcodes(request: &Transfer<'_>) -> Option<(Opcode, Opcode)> {
    let (machine, has) = (machine(), |feature| request.subtarget.has(feature));
    let is = |class| machine.class_contains(class, request.reg);
    let is_extended = !is(class::VR128) && !is(class::VR256);
    let by_encoding = |[legacy, vex, evex]: [(Opcode, Opcode); 3]| match () {
        () if is_extended => evex,
        () if has(feature::AVX) => vex,
        () => legacy,
    };
    let by_prefix = |plain, extended| if has(feature::EGPR) { extended } else { plain };
    Some(match machine.spill_size(request.class) {
        1 if is(class::GR8_ABCD_H) => (MOV8mr_NOREX, MOV8rm_NOREX),
        1 if is(class::GR8) => (MOV8mr, MOV8rm),
        2 if is(class::GR16) => (MOV16mr, MOV16rm),
        4 if is(class::GR32) => (MOV32mr, MOV32rm),
        8 if is(class::GR64) => (MOV64mr, MOV64rm),
        4 if is(class::VR128X) => by_encoding([
            (MOVSSmr, MOVSSrm_alt),
            (VMOVSSmr, VMOVSSrm_alt),
            (VMOVSSZmr, VMOVSSZrm_alt),
        ]),
        8 if is(class::VR128X) => by_encoding([
            (MOVSDmr, MOVSDrm_alt),
            (VMOVSDmr, VMOVSDrm_alt),
            (VMOVSDZmr, VMOVSDZrm_alt),
        ]),
        16 if is(class::VR128X) && is_extended && !has(feature::AVX512VL) => {
            (VMOVAPSZ128mr_NOVLX, VMOVAPSZ128rm_NOVLX)
        }
        16 if is(class::VR128X) => by_encoding([
            (MOVAPSmr, MOVAPSrm),
            (VMOVAPSmr, VMOVAPSrm),
            (VMOVAPSZ128mr, VMOVAPSZ128rm),
        ]),
        32 if is(class::VR256) => (VMOVUPSYmr, VMOVUPSYrm),
        32 if is(class::VR256X) && has(feature::AVX512VL) => (VMOVUPSZ256mr, VMOVUPSZ256rm),
        32 if is(class::VR256X) => (VMOVUPSZ256mr_NOVLX, VMOVUPSZ256rm_NOVLX),
        64 if is(class::VR512) => (VMOVUPSZmr, VMOVUPSZrm),
        2 if is(class::VK16) => by_prefix((KMOVWmk, KMOVWkm), (KMOVWmk_EVEX, KMOVWkm_EVEX)),
        4 if is(class::VK16PAIR) => (MASKPAIR16STORE, MASKPAIR16LOAD),
        4 if is(class::VK32) => by_prefix((KMOVDmk, KMOVDkm), (KMOVDmk_EVEX, KMOVDkm_EVEX)),
        8 if is(class::VK64) => by_prefix((KMOVQmk, KMOVQkm), (KMOVQmk_EVEX, KMOVQkm_EVEX)),
        4 if is(class::RFP32) => (ST_Fp32m, LD_Fp32m),
        8 if is(class::RFP64) => (ST_Fp64m, LD_Fp64m),
        10 if is(class::RFP80) => (ST_FpP80m, LD_Fp80m),
        8 if is(class::VR64) => (MMX_MOVQ64mr, MMX_MOVQ64rm),
        _ => return None,
    })
}

/// Whether the two inputs can be exchanged with no other change. Many opcodes that LLVM calls
/// commutable need a new opcode or immediate for it.
#[rustfmt::skip]
fn is_symmetric(opcode: Opcode) -> bool {
    matches!(
        opcode,
        ADD8rr | ADD16rr | ADD32rr | ADD64rr | ADD8rr_DB | ADD16rr_DB | ADD32rr_DB | ADD64rr_DB
            | AND8rr | AND16rr | AND32rr | AND64rr | OR8rr | OR16rr | OR32rr | OR64rr
            | XOR8rr | XOR16rr | XOR32rr | XOR64rr | IMUL16rr | IMUL32rr | IMUL64rr
            | ADDSSrr | ADDSDrr | ADDPSrr | ADDPDrr | MULSSrr | MULSDrr | MULPSrr | MULPDrr
            | ANDPSrr | ORPSrr | XORPSrr | PANDrr | PORrr | PXORrr
            | PADDBrr | PADDWrr | PADDDrr | PADDQrr | PMULLWrr | PMULUDQrr
            | PCMPEQBrr | PCMPEQWrr | PCMPEQDrr
    )
}
