//! Instructions that hold a part of an address.

use dagmir_mc::RelocationKind::{Direct, Symbolic};
use dagmir_mc::abi::*;
use dagmir_mc::{Buffer, Instruction, Refusal, RelocationKind, address_flags};
use dagmir_mir::Operand::{self, Imm};
use dagmir_mir::machine::Opcode;

use super::limits::Family;
use super::{ENCODINGS, put};
use crate::aarch64::*;

const PAGE: u16 = flag::AARCH64_PAGE.value().0;
const IN_PAGE: u16 = flag::AARCH64_PAGEOFF.value().0;
const HIGH_12: u16 = flag::AARCH64_HI12.value().0;
const GOT: u16 = flag::AARCH64_GOT.value().0;
const TLS: u16 = flag::AARCH64_TLS.value().0;
/// It says that the value may overflow, which for the low bits of an address it always may.
const UNCHECKED: u16 = flag::AARCH64_NC.value().0;

/// Encodes an instruction whose operand at this position is an address.
pub(super) fn encode(
    opcode: Opcode,
    instr: Instruction<'_>,
    at: usize,
    out: &mut Buffer,
) -> Result<(), Refusal> {
    let flags = address_flags(&instr.operands[at]).map_or(0, |flags| flags.0);
    let mut operands = [Imm(0); 4];
    let others = instr.operands.iter().zip(&mut operands).enumerate().filter(|it| it.0 != at);
    others.for_each(|(_, (from, to))| *to = *from);
    if flags & !UNCHECKED == HIGH_12 | TLS {
        operands[3] = Imm(12);
    }
    let word = ENCODINGS.encode(opcode, &operands).map_err(|_| Refusal::NoRelocation(at))?;
    let kind = relocation(opcode, word.bits, at, flags & !UNCHECKED);
    out.relocate(kind.ok_or(Refusal::NoRelocation(at))?, instr, at, 0)?;
    word.append_to(&mut out.bytes);
    Ok(())
}

fn relocation(opcode: Opcode, bits: u64, at: usize, flags: u16) -> Option<RelocationKind> {
    let family = Family::of(bits);
    Some(match (opcode, at, flags & !(GOT | TLS), flags & (GOT | TLS)) {
        (B, 0, 0, 0) => Direct(R_AARCH64_JUMP26),
        (BL, 0, 0, 0) => Direct(R_AARCH64_CALL26),
        (ADR, 1, 0, 0) => Direct(R_AARCH64_ADR_PREL_LO21),
        (_, 1, 0, 0) if family == Family::LiteralLoad => Direct(R_AARCH64_LD_PREL_LO19),
        (ADRP, 1, PAGE, 0) => Direct(R_AARCH64_ADR_PREL_PG_HI21),
        (ADRP, 1, PAGE, GOT) => Symbolic(R_AARCH64_ADR_GOT_PAGE),
        (ADRP, 1, PAGE, TLS) => Symbolic(R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
        (LDRXui, 2, IN_PAGE, GOT) => Symbolic(R_AARCH64_LD64_GOT_LO12_NC),
        (LDRXui, 2, IN_PAGE, TLS) => Symbolic(R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
        (ADDXri, 2, IN_PAGE, 0) => Direct(R_AARCH64_ADD_ABS_LO12_NC),
        (ADDXri, 2, HIGH_12, TLS) => Symbolic(R_AARCH64_TLSLE_ADD_TPREL_HI12),
        (ADDXri, 2, IN_PAGE, TLS) => Symbolic(R_AARCH64_TLSLE_ADD_TPREL_LO12_NC),
        (_, 2, IN_PAGE, 0) if family == Family::UnsignedOffset => Direct(match bits >> 30 {
            0 if bits & 0x0480_0000 == 0x0480_0000 => R_AARCH64_LDST128_ABS_LO12_NC,
            0 => R_AARCH64_LDST8_ABS_LO12_NC,
            1 => R_AARCH64_LDST16_ABS_LO12_NC,
            2 => R_AARCH64_LDST32_ABS_LO12_NC,
            _ => R_AARCH64_LDST64_ABS_LO12_NC,
        }),
        _ => return None,
    })
}

/// Calls a thread-local variable's descriptor. The ABI fixes the instructions, so that a linker can
/// put cheaper ones there.
pub(super) fn find_thread_local(instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
    // What is added to this would be taken for offsets from the thread pointer.
    if let Operand::Address { name, .. } = instr.operand(0)?
        && instr.function[name] == *"_TLS_MODULE_BASE_"
    {
        return Err(Refusal::Unsupported("the local dynamic model of thread-local data"));
    }
    let [x0, x1] = [X0, X1].map(Operand::read);
    let steps: [(_, _, &[Operand]); 4] = [
        (R_AARCH64_TLSDESC_ADR_PAGE21, ADRP, &[x0, Imm(0)]),
        (R_AARCH64_TLSDESC_LD64_LO12, LDRXui, &[x1, x0, Imm(0)]),
        (R_AARCH64_TLSDESC_ADD_LO12, ADDXri, &[x0, x0, Imm(0), Imm(0)]),
        (R_AARCH64_TLSDESC_CALL, BLR, &[x1]),
    ];
    steps.into_iter().try_for_each(|(kind, opcode, operands)| {
        out.relocate(Symbolic(kind), instr, 0, 0)?;
        put(opcode, operands, &mut out.bytes)
    })
}
