//! Branches to blocks. A conditional one that does not reach is inverted, to skip a `b`.

use dagmir_mc::{BranchForm, Instruction, Refusal};
use dagmir_mir::Operand::Imm;
use dagmir_mir::machine::OpcodeFlags;

use super::{ENCODINGS, put};
use crate::aarch64::*;

const ALWAYS: BranchForm = BranchForm::new(4, 28, 0);
const INVERTED: BranchForm = BranchForm::new(8, 28, 4);
/// This condition and the next always hold, so they have no inverse.
const FIRST_CONSTANT_CONDITION: i64 = 14;

/// The forms of a branch, and the position of its destination.
pub(super) fn forms(instr: Instruction<'_>) -> Option<(&'static [BranchForm], usize)> {
    const NEAR: BranchForm = BranchForm::new(4, 21, 0);
    const ON_BIT: BranchForm = BranchForm::new(4, 16, 0);
    const COMPARING: BranchForm = BranchForm::new(4, 11, 0);
    Some(match instr.opcode {
        B => (&[ALWAYS], 0),
        Bcc | CBZW | CBZX | CBNZW | CBNZX => (&[NEAR, INVERTED], 1),
        TBZW | TBZX | TBNZW | TBNZX => (&[ON_BIT, INVERTED], 2),
        BCcc => (&[NEAR], 1),
        // What is left compares two operands.
        opcode => {
            let descriptor = machine().descriptor(opcode);
            let compares = descriptor.flags().contains(OpcodeFlags::BRANCH)
                && descriptor.operands().len() == 3;
            return compares.then_some((&[COMPARING], 2));
        }
    })
}

pub(super) fn encode(
    instr: Instruction<'_>,
    size: u8,
    distance: i64,
    out: &mut Vec<u8>,
) -> Result<(), Refusal> {
    let (_, at) = forms(instr).ok_or(Refusal::NoEncoding)?;
    let mut operands = [Imm(if size == 4 { distance / 4 } else { 2 }); 3];
    operands[..at].copy_from_slice(&instr.operands[..at]);
    let mut word = ENCODINGS.encode(instr.opcode, &operands)?;
    if size == 4 {
        word.append_to(out);
        return Ok(());
    }
    match (instr.opcode, operands[0]) {
        (Bcc, Imm(FIRST_CONSTANT_CONDITION..)) => word.bits = super::NO_OP.into(),
        (Bcc, _) => word.bits ^= 1,
        _ => word.bits ^= 1 << 24,
    }
    word.append_to(out);
    put(B, &[Imm(distance / 4 - 1)], out)
}
