//! The move for each pair of registers.

use dagmir_mir::machine::{Opcode, PhysReg, RegClass, Subtarget};
use dagmir_mir::{InstrId, Operand};
use dagmir_passes::Cursor;

use super::super::*;

pub(super) fn expand(at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> Option<()> {
    let function = at.function();
    if let Some(opcode) = opcode(function.subtarget(), to, from) {
        function[id].opcode = opcode;
        return Some(());
    }
    if let Some((to, from)) = mask_parts(to).zip(mask_parts(from)) {
        at.add(KMOVWkk, &[Operand::def(to[0]), Operand::read(from[0])]);
        at.replace(id, KMOVWkk, &[Operand::def(to[1]), Operand::read(from[1])]);
        return Some(());
    }
    // Without AVX-512VL, the upper sixteen vector registers can only be moved whole.
    let (to, from) = whole_vector(to).zip(whole_vector(from))?;
    at.replace(id, VMOVAPSZrr, &[Operand::def(to), Operand::read(from)]);
    Some(())
}

/// The register of 512 bits that has this part.
pub(super) fn whole_vector(part: PhysReg) -> Option<PhysReg> {
    let mut all = machine().class_members(class::VR512).iter().copied();
    all.find(|&whole| machine().overlaps(whole, part))
}

/// The two masks of a pair.
pub(super) fn mask_parts(pair: PhysReg) -> Option<[PhysReg; 2]> {
    let part = |index| machine().sub_register(pair, index);
    Some([part(sub_reg::SUB_MASK_0)?, part(sub_reg::SUB_MASK_1)?])
}

fn opcode(subtarget: &Subtarget, to: PhysReg, from: PhysReg) -> Option<Opcode> {
    let is = |class: RegClass, reg| machine().class_contains(class, reg);
    let between = |a, b| is(a, to) && is(b, from);
    let (both, either) = (|class| between(class, class), |class| is(class, to) || is(class, from));
    // VEX cannot name the registers that APX adds.
    let is_added = |reg| {
        is(class::GR64, reg) && !is(class::GR64_NOREX2, reg)
            || is(class::GR32, reg) && !is(class::GR32_NOREX2, reg)
    };
    let by_prefix = |vex, evex| if is_added(to) || is_added(from) { evex } else { vex };
    let by_encoding = |vector, [legacy, vex, evex]: [Opcode; 3]| match is(class::VR128, vector) {
        true if subtarget.has(feature::AVX512F) => by_prefix(vex, evex),
        true if subtarget.has(feature::AVX) => by_prefix(vex, legacy),
        true => legacy,
        false => evex,
    };
    let by_width = |narrow, wide| if subtarget.has(feature::AVX512BW) { wide } else { narrow };
    Some(match () {
        () if both(class::GR64) => MOV64rr,
        () if both(class::GR32) => MOV32rr,
        () if both(class::VR128) => by_encoding(to, [MOVAPSrr, VMOVAPSrr, VMOVAPSZ128rr]),
        () if both(class::GR16) => MOV16rr,
        () if both(class::GR8_NOREX) && either(class::GR8_ABCD_H) => MOV8rr_NOREX,
        () if both(class::GR8) && !either(class::GR8_ABCD_H) => MOV8rr,
        () if both(class::VR256) => VMOVAPSYrr,
        () if both(class::VR128X) && subtarget.has(feature::AVX512VL) => VMOVAPSZ128rr,
        () if both(class::VR256X) && subtarget.has(feature::AVX512VL) => VMOVAPSZ256rr,
        () if both(class::VR512) => VMOVAPSZrr,
        () if between(class::GR64, class::VR128X) => {
            by_encoding(from, [MOVPQIto64rr, VMOVPQIto64rr, VMOVPQIto64Zrr])
        }
        () if between(class::VR128X, class::GR64) => {
            by_encoding(to, [MOV64toPQIrr, VMOV64toPQIrr, VMOV64toPQIZrr])
        }
        () if between(class::GR32, class::VR128X) => {
            by_encoding(from, [MOVPDI2DIrr, VMOVPDI2DIrr, VMOVPDI2DIZrr])
        }
        () if between(class::VR128X, class::GR32) => {
            by_encoding(to, [MOVDI2PDIrr, VMOVDI2PDIrr, VMOVDI2PDIZrr])
        }
        () if both(class::VK16) => by_width(KMOVWkk, KMOVQkk),
        () if between(class::GR32, class::VK16) => {
            by_prefix(by_width(KMOVWrk, KMOVDrk), by_width(KMOVWrk_EVEX, KMOVDrk_EVEX))
        }
        () if between(class::VK16, class::GR32) => {
            by_prefix(by_width(KMOVWkr, KMOVDkr), by_width(KMOVWkr_EVEX, KMOVDkr_EVEX))
        }
        () if between(class::GR64, class::VK16) => by_prefix(KMOVQrk, KMOVQrk_EVEX),
        () if between(class::VK16, class::GR64) => by_prefix(KMOVQkr, KMOVQkr_EVEX),
        () if both(class::VR64) => MMX_MOVQ64rr,
        () if between(class::GR64, class::VR64) => MMX_MOVD64from64rr,
        () if between(class::VR64, class::GR64) => MMX_MOVD64to64rr,
        () => return None,
    })
}
