//! The numbers that RISC-V's base instructions can encode.

use dagmir_emitter::Accepted::{self, Between, Block, OneOf};
use dagmir_mir::machine::Opcode;

use super::*;

/// The last operand of a floating-point instruction that rounds.
pub mod rounding {
    crate::numbered! {
        RNE "To nearest, with ties to even", RTZ "Towards zero", RDN "Down", RUP "Up",
        RMM "To nearest, with ties away from zero"
    }

    /// As the register `frm` says.
    pub const DYN: i32 = 7;
}

#[allow(non_upper_case_globals)]
pub(super) fn accepted(opcode: Opcode, position: usize) -> Option<Accepted> {
    Some(match opcode {
        ADDI | ADDIW | ANDI | ORI | XORI | SLTI | SLTIU | LB | LBU | LH | LHU | LW | LWU | LD
        | SB | SH | SW | SD | FLH | FLW | FLD | FSH | FSW | FSD | PseudoBRIND => {
            Between(-2048, 2047)
        }
        SLLI | SRLI | SRAI => Between(0, 63),
        SLLIW | SRLIW | SRAIW => Between(0, 31),
        LUI | AUIPC => Between(0, 0xf_ffff),
        PseudoBR | BEQ | BNE | BLT | BGE | BLTU | BGEU => Block,
        _ if machine().descriptor(opcode).operand_name(position) == Some("rm") => {
            OneOf(&[7, 0, 1, 2, 3, 4])
        }
        _ => return None,
    })
}
