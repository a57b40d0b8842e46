//! What each operand can be: the numbers that its field holds, and the addresses that ELF can put there.

use dagmir_emitter::{Accepted, Addresses};
use dagmir_mir::machine::{Opcode, OpcodeFlags};

use super::ENCODINGS;
use super::addresses::{is_i_type, is_store};
use crate::operands::{SYMBOL, by_field, number};
use crate::riscv64::*;

pub(in crate::riscv64) fn accepted(opcode: Opcode, position: usize) -> Option<Accepted> {
    let Some(bits) = ENCODINGS.fixed_bits(opcode) else { return of_pseudo(opcode, position) };
    let descriptor = machine().descriptor(opcode);
    let is_last = position + 1 == descriptor.operands().len();
    let addresses = || match opcode {
        JAL => Addresses::All,
        LUI | AUIPC | PREFETCH_I | PREFETCH_R | PREFETCH_W => Addresses::Flagged,
        _ if position == 2 && (is_store(bits) || is_i_type(opcode, bits)) => Addresses::Flagged,
        _ => Addresses::None,
    };
    Some(match by_field(&ENCODINGS, opcode, position, addresses)? {
        Accepted::Immediate(..) if is_last && descriptor.flags().contains(OpcodeFlags::BRANCH) => {
            Accepted::Block
        }
        own => own,
    })
}

/// LLVM gives most numbers of a pseudo the operand type of a real instruction's, which the
/// description has as a tag.
fn of_pseudo(opcode: Opcode, position: usize) -> Option<Accepted> {
    let descriptor = machine().descriptor(opcode);
    let (real, position) = match (opcode, position, descriptor.operand_tag(position)) {
        (PseudoBR, 0, _) => return Some(Accepted::Block),
        (PseudoCALL | PseudoTAIL, 0, _)
        | (
            PseudoCALLReg | PseudoLLA | PseudoLGA | PseudoLA | PseudoLA_TLS_IE | PseudoLA_TLS_GD,
            1,
            _,
        ) => return Some(SYMBOL),
        (PseudoLI | PseudoMovImm, 1, _) => return Some(number(i64::MIN, i64::MAX)),
        (PseudoBRIND | PseudoBRINDNonX7 | PseudoBRINDX7, 1, _) | (.., Some("simm12")) => (ADDI, 2),
        (.., Some("simm5")) => (VADD_VI, 2),
        (.., Some("uimm5")) => (VSLL_VI, 2),
        (.., Some("uimm6")) => (VROR_VI, 2),
        (.., Some("shift")) => (SLLI, 2),
        (.., Some("vtype10")) => (VSETIVLI, 2),
        (.., Some("vtype11")) => (VSETVLI, 2),
        (.., Some("rounding")) => (FADD_D, 3),
        (.., Some("vector-rounding")) if descriptor.operand_name(position) == Some("rm") => {
            (FADD_D, 3)
        }
        (.., Some("vector-rounding" | "policy")) => return Some(number(0, 3)),
        // That of `vsetivli`, or -1 for the greatest.
        (.., Some("length")) => return Some(number(-1, 31)),
        // The logarithm of an element's bits.
        (.., Some("width")) => return Some(number(3, 6)),
        (.., Some("mask-width")) => return Some(number(0, 0)),
        (.., Some("condition")) => return Some(number(0, 5)),
        _ => return None,
    };
    accepted(real, position)
}
