//! Instructions that hold a part of an address. They are never compressed.

use dagmir_mc::RelocationKind::{Direct, Symbolic};
use dagmir_mc::abi::*;
use dagmir_mc::{Buffer, Instruction, Refusal, address_flags};
use dagmir_mir::Operand::{self, Imm};
use dagmir_mir::machine::{Opcode, TargetFlags};

use super::ENCODINGS;
use crate::riscv64::*;

const PLAIN: TargetFlags = TargetFlags(0);
const CALL: TargetFlags = flag::RISCV_CALL.value();
const HIGH: TargetFlags = flag::RISCV_HI.value();
const LOW: TargetFlags = flag::RISCV_LO.value();
const RELATIVE_HIGH: TargetFlags = flag::RISCV_PCREL_HI.value();
const RELATIVE_LOW: TargetFlags = flag::RISCV_PCREL_LO.value();
const GOT_HIGH: TargetFlags = flag::RISCV_GOT_HI.value();
const THREAD_HIGH: TargetFlags = flag::RISCV_TPREL_HI.value();
const THREAD_LOW: TargetFlags = flag::RISCV_TPREL_LO.value();
const THREAD_GOT_HIGH: TargetFlags = flag::RISCV_TLS_GOT_HI.value();
const THREAD_DYNAMIC_HIGH: TargetFlags = flag::RISCV_TLS_GD_HI.value();

/// Encodes an instruction whose operand at this position is an address.
pub(super) fn encode(instr: Instruction<'_>, at: usize, out: &mut Buffer) -> Result<(), Refusal> {
    let mut operands = [Imm(0); 3];
    let others = instr.operands.iter().zip(&mut operands).enumerate().filter(|it| it.0 != at);
    others.for_each(|(_, (from, to))| *to = *from);
    let word = ENCODINGS.encode(instr.opcode, &operands).map_err(|_| Refusal::NoRelocation(at))?;
    let (is_store, is_i_type) =
        (at == 2 && is_store(word.bits), at == 2 && is_i_type(instr.opcode, word.bits));
    let kind = match (instr.opcode, address_flags(&instr.operands[at]).unwrap_or(PLAIN)) {
        (JAL, PLAIN) => Direct(R_RISCV_JAL),
        (LUI, HIGH) => Direct(R_RISCV_HI20),
        (LUI, THREAD_HIGH) => Symbolic(R_RISCV_TPREL_HI20),
        (AUIPC, RELATIVE_HIGH) => Direct(R_RISCV_PCREL_HI20),
        (AUIPC, GOT_HIGH) => Symbolic(R_RISCV_GOT_HI20),
        (AUIPC, THREAD_GOT_HIGH) => Symbolic(R_RISCV_TLS_GOT_HI20),
        (AUIPC, THREAD_DYNAMIC_HIGH) => Symbolic(R_RISCV_TLS_GD_HI20),
        (_, LOW) if is_i_type => Direct(R_RISCV_LO12_I),
        (_, LOW) if is_store => Direct(R_RISCV_LO12_S),
        (_, RELATIVE_LOW) if is_i_type => Symbolic(R_RISCV_PCREL_LO12_I),
        (_, RELATIVE_LOW) if is_store => Symbolic(R_RISCV_PCREL_LO12_S),
        (_, THREAD_LOW) if is_i_type => Symbolic(R_RISCV_TPREL_LO12_I),
        (_, THREAD_LOW) if is_store => Symbolic(R_RISCV_TPREL_LO12_S),
        _ => return Err(Refusal::NoRelocation(at)),
    };
    out.relocate(kind, instr, at, 0)?;
    word.append_to(&mut out.bytes);
    Ok(())
}

/// The low seven bits say which of the manual's formats an instruction has.
pub(super) fn is_store(bits: u64) -> bool {
    matches!(bits & 0x7f, 0x23 | 0x27)
}

/// Whether it adds the low part of an address, and is no store.
pub(super) fn is_i_type(opcode: Opcode, bits: u64) -> bool {
    matches!(bits & 0x7f, 0x03 | 0x07) || matches!(opcode, ADDI | ADDIW | JALR)
}

/// A call or a jump over any distance: an `auipc` and a `jalr`.
pub(super) fn call(instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
    let [zero, x1, x6, x7] = [X0, X1, X6, X7].map(Operand::read);
    let (link, through, at) = match instr.opcode {
        PseudoCALL => (x1, x1, 0),
        // Only a jump through `x7` needs no landing pad.
        PseudoTAIL if instr.function.subtarget().has(feature::EXPERIMENTAL_ZICFILP) => {
            (zero, x7, 0)
        }
        PseudoTAIL => (zero, x6, 0),
        PseudoCALLReg => (instr.operand(0)?, instr.operand(0)?, 1),
        _ => (zero, instr.operand(0)?, 1),
    };
    if !matches!(address_flags(&instr.operand(at)?), Some(PLAIN | CALL)) {
        return Err(Refusal::NoRelocation(at));
    }
    out.relocate(Direct(R_RISCV_CALL_PLT), instr, at, 0)?;
    ENCODINGS.encode(AUIPC, &[through, Imm(0)])?.append_to(&mut out.bytes);
    ENCODINGS.encode(JALR, &[link, through, Imm(0)])?.append_to(&mut out.bytes);
    Ok(())
}

pub(super) fn add_thread_pointer(instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
    out.relocate(Symbolic(R_RISCV_TPREL_ADD), instr, 3, 0)?;
    ENCODINGS.encode(ADD, instr.operands)?.append_to(&mut out.bytes);
    Ok(())
}
