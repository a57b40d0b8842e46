//! Branches to blocks. A conditional one that does not reach is inverted, to skip a jump.
//!
//! Going further than a jump's 1 MiB takes a free register, which nothing here can know of.

use dagmir_mc::{BranchForm, Instruction, Refusal};
use dagmir_mir::BlockId;
use dagmir_mir::Operand::{self, Imm};

use super::ENCODINGS;
use super::compress::is;
use crate::riscv64::*;

/// The first of each is compressed.
const JUMP: &[BranchForm] = &[BranchForm::new(2, 12, 0), BranchForm::new(4, 21, 0)];
const ON_ZERO: &[BranchForm] =
    &[BranchForm::new(2, 9, 0), BranchForm::new(4, 13, 0), BranchForm::new(6, 21, 2)];
const CONDITIONAL: &[BranchForm] = &[BranchForm::new(4, 13, 0), BranchForm::new(8, 21, 4)];
const ANDES: &[BranchForm] = &[BranchForm::new(4, 11, 0)];

/// In both sizes of branch, one bit inverts the condition.
const INVERSION: u64 = 1 << 12;
const COMPRESSED_INVERSION: u64 = 1 << 13;

/// The destination of a branch, and its forms.
#[inline]
pub(super) fn forms(instr: Instruction<'_>) -> Option<(BlockId, &'static [BranchForm])> {
    let can_compress = || instr.function.subtarget().has(feature::ZCA);
    let (at, forms) = match instr.opcode {
        PseudoBR => (0, &JUMP[usize::from(!can_compress())..]),
        BEQ | BNE if can_compress() && compared_with_zero(instr).is_some() => (2, ON_ZERO),
        BEQ | BNE | BLT | BGE | BLTU | BGEU => (2, CONDITIONAL),
        // These have only the form that is asked for.
        C_J => (0, &JUMP[..1]),
        C_BEQZ | C_BNEZ => (1, &ON_ZERO[..1]),
        BEQI | BNEI => (2, &CONDITIONAL[..1]),
        NDS_BBC | NDS_BBS | NDS_BEQC | NDS_BNEC => (2, ANDES),
        _ => return None,
    };
    Some((instr.operands.get(at)?.as_block()?, forms))
}

pub(super) fn encode(
    instr: Instruction<'_>,
    size: u8,
    distance: i64,
    out: &mut Vec<u8>,
) -> Result<(), Refusal> {
    let jump = |distance| ENCODINGS.encode(JAL, &[Operand::read(X0), Imm(distance)]);
    let is_inverted = size > 4;
    let own = Imm(if is_inverted { size.into() } else { distance });
    let (mut word, inversion) = match (instr.opcode, size) {
        (C_BEQZ | C_BNEZ, _) => (ENCODINGS.encode(instr.opcode, &[instr.operand(0)?, own])?, 0),
        (PseudoBR | C_J, 2) => (ENCODINGS.encode(C_J, &[own])?, 0),
        (PseudoBR, _) => (jump(distance)?, 0),
        (opcode, 2 | 6) => {
            let tested = compared_with_zero(instr).ok_or(Refusal::Misfit(0))?;
            let opcode = if opcode == BEQ { C_BEQZ } else { C_BNEZ };
            (ENCODINGS.encode(opcode, &[tested, own])?, COMPRESSED_INVERSION)
        }
        (opcode, _) => {
            (ENCODINGS.encode(opcode, &[instr.operand(0)?, instr.operand(1)?, own])?, INVERSION)
        }
    };
    if is_inverted {
        word.bits ^= inversion;
        word.append_to(out);
        word = jump(distance - i64::from(word.size))?;
    }
    word.append_to(out);
    Ok(())
}

/// The other operand, if one is zero and a compressed branch can name it.
fn compared_with_zero(instr: Instruction<'_>) -> Option<Operand> {
    let tested = match *instr.operands {
        [tested, zero, ..] | [zero, tested, ..] if is(zero, X0) => tested,
        _ => return None,
    };
    let register = tested.as_reg()?.reg.phys()?;
    instr.function.machine().class_contains(class::GPRC, register).then_some(tested)
}
