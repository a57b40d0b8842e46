//! The pseudo instructions of RISC-V that go after allocation.

#![allow(non_upper_case_globals)]

mod atomics;
mod constants;
mod pairs;

use dagmir_mir::machine::{Descriptor, Opcode, PhysReg};
use dagmir_mir::{InstrId, Operand};
use dagmir_passes::{Cursor, Editor, LatePseudos, UnexpandedKind};

use super::*;
pub(super) use pairs::moves_pair;

pub(super) struct Expansion;

impl LatePseudos for Expansion {
    fn copy(&self, at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> bool {
        let between = |a, b| machine().class_contains(a, to) && machine().class_contains(b, from);
        let both = |class| between(class, class);
        let [def, source, ..] = *at.function().operands(id) else { return false };
        match () {
            () if both(class::GPR) => at.replace(id, ADDI, &[def, source, Operand::Imm(0)]),
            () if both(class::FPR64) => at.replace(id, FSGNJ_D, &[def, source, source]),
            () if both(class::FPR32) => at.replace(id, FSGNJ_S, &[def, source, source]),
            () if both(class::FPR128) => at.replace(id, FSGNJ_Q, &[def, source, source]),
            () if between(class::FPR64, class::GPR) => at.replace(id, FMV_D_X, &[def, source]),
            () if between(class::GPR, class::FPR64) => at.replace(id, FMV_X_D, &[def, source]),
            () if between(class::FPR32, class::GPR) => at.replace(id, FMV_W_X, &[def, source]),
            () if between(class::GPR, class::FPR32) => at.replace(id, FMV_X_W, &[def, source]),
            // Not every processor that holds halves can move them as such.
            () if both(class::FPR16) => {
                let single = |half| {
                    let mut all = machine().class_members(class::FPR32).iter().copied();
                    all.find(|&single| machine().overlaps(single, half))
                };
                let Some((to, from)) = single(to).zip(single(from)) else { return false };
                at.replace(
                    id,
                    FSGNJ_S,
                    &[Operand::def(to), Operand::read(from), Operand::read(from)],
                );
            }
            () => return pairs::copy(at, id, to, from).is_some(),
        }
        true
    }

    fn may_expand(&self, _: Opcode, _: Descriptor<'_>) -> bool {
        false
    }

    #[inline(never)]
    fn expand(&self, at: &mut Editor<'_>, id: InstrId) -> Result<(), UnexpandedKind> {
        let function = at.function();
        match (function[id].opcode, function.operands(id)) {
            (PseudoMovImm | PseudoLI, &[Operand::Reg(def), Operand::Imm(value), ..]) => {
                constants::expand(at, id, def, value);
            }
            (PseudoMovAddr, &[def @ Operand::Reg(reg), high, low, ..]) => {
                at.add(LUI, &[Operand::def(reg.reg), high]);
                at.replace(id, ADDI, &[def, Operand::read(reg.reg), low]);
            }
            (opcode, _) if moves_pair(opcode) => {
                let wanted = "a pair of registers, a base and an offset";
                pairs::transfer(at, id).ok_or(UnexpandedKind::Operand(wanted))?;
            }
            _ => atomics::expand(at, id)?,
        }
        Ok(())
    }

    #[rustfmt::skip]
    fn is_encodable(&self, opcode: Opcode) -> bool {
        matches!(
            opcode,
            PseudoRET | PseudoBR | PseudoJump | PseudoBRIND | PseudoBRINDNonX7 | PseudoBRINDX7
                | PseudoCALL | PseudoCALLReg
                | PseudoCALLIndirect | PseudoCALLIndirectNonX7 | PseudoCALLIndirectX7
                | PseudoTAIL | PseudoTAILIndirect | PseudoTAILIndirectNonX7 | PseudoTAILIndirectX7
                | PseudoAddTPRel | ReadFRM | WriteFRM | WriteFRMImm | SwapFRMImm
                | ReadFFLAGS | WriteFFLAGS | ReadFCSR | WriteFCSR | WriteFCSRImm
                | SetFCSR | SetFCSRImm | ClearFCSR | ClearFCSRImm
        )
    }
}
