//! Machine code.

mod debugging;
mod fields;
mod form;
mod limits;
mod operands;
mod prefixes;
mod relocate;
mod shapes;

use dagmir_mc::RelocationKind::{Direct, Symbolic};
use dagmir_mc::abi::{self, RelocationType};
use dagmir_mc::{
    Architecture, BranchForm, Buffer, Encoder, Encodings, EntryFrame, Header, Instruction, Pointer,
    Refusal,
};
use dagmir_mir::machine::Subtarget;
use dagmir_mir::{Cfi, Operand};

use super::*;
use fields::register;
use form::Form;
pub(super) use limits::accepted;

static ENCODINGS: Encodings = dagmir_mc::include_encodings!("x86_64");

const JUMP: &[BranchForm] = &[BranchForm::new(2, 8, 2), BranchForm::new(5, 32, 5)];
const CONDITIONAL: &[BranchForm] = &[BranchForm::new(2, 8, 2), BranchForm::new(6, 32, 6)];
const PREFIXED: &[BranchForm] = &[BranchForm::new(3, 8, 3)];

/// One of each size. Some processors decode longer ones slowly.
const NO_OPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub(super) struct Encoding;

impl Encoder for Encoding {
    fn encodings(&self) -> &Encodings {
        &ENCODINGS
    }

    #[allow(non_upper_case_globals)]
    fn encode(&self, instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
        let are =
            |to, from| register(instr, 0) == Ok(Some(to)) && register(instr, 1) == Ok(Some(from));
        let opcode = match (instr.opcode, instr.operands.first()) {
            (JMP_1 | JMP_4 | JCC_1 | JCC_4, Some(&Operand::Block(block, _))) => {
                out.branch(
                    block,
                    if matches!(instr.opcode, JMP_1 | JMP_4) { JUMP } else { CONDITIONAL },
                );
                return Ok(());
            }
            (JRCXZ | JECXZ | LOOP | LOOPE | LOOPNE, Some(&Operand::Block(block, _))) => {
                out.branch(block, if instr.opcode == JECXZ { PREFIXED } else { &JUMP[..1] });
                return Ok(());
            }
            (TLS_addr64 | TLS_base_addr64, _) => return find_thread_local(instr, out),
            (JMP_1 | TAILJMPd64, _) => JMP_4,
            (JCC_1 | TAILJMPd64_CC, _) => JCC_4,
            (TAILJMPr64, _) => JMP64r,
            (TAILJMPm64, _) => JMP64m,
            (TAILJMPr64_REX, _) => JMP64r_REX,
            (TAILJMPm64_REX, _) => JMP64m_REX,
            (EH_RETURN64, _) => RET64,
            (MOVSX16rr8, _) if are(AX, AL) => CBW,
            (MOVSX32rr16, _) if are(EAX, AX) => CWDE,
            (MOVSX64rr32, _) if are(RAX, EAX) => CDQE,
            (other, _) => other,
        };
        shapes::encode(&Form::of(opcode).ok_or(Refusal::NoEncoding)?, &instr, out)
    }

    fn encode_branch(
        &self,
        instr: Instruction<'_>,
        size: u8,
        distance: i64,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        let [a, b, c, d] = ((distance - i64::from(size)) as i32).to_le_bytes();
        let condition = || match instr.immediate(1)? {
            code @ 0..16 => Ok(code as u8),
            _ => Err(Refusal::Misfit(1)),
        };
        match (instr.opcode, size) {
            (JMP_1 | JMP_4, 2) => out.extend([0xeb, a]),
            (JMP_1 | JMP_4, _) => out.extend([0xe9, a, b, c, d]),
            (JECXZ, _) => out.extend([0x67, 0xe3, a]),
            (JRCXZ | LOOP | LOOPE | LOOPNE, _) => {
                out.extend([Form::of(instr.opcode).ok_or(Refusal::NoEncoding)?.opcode, a]);
            }
            (_, 2) => out.extend([0x70 | condition()?, a]),
            _ => out.extend([0x0f, 0x80 | condition()?, a, b, c, d]),
        }
        Ok(())
    }

    fn pad(&self, mut count: usize, out: &mut Vec<u8>) {
        while count > 0 {
            let longest = NO_OPS[count.min(NO_OPS.len()) - 1];
            out.extend_from_slice(longest);
            count -= longest.len();
        }
    }

    fn function_alignment_log2(&self, _: &Subtarget) -> u8 {
        4
    }

    fn entry_frame(&self) -> Option<EntryFrame> {
        let rules = &[Cfi::DefCfa(RSP, 8), Cfi::Offset(RIP, -8)];
        Some(EntryFrame { return_address: ENCODINGS.dwarf_number(RIP)?, rules })
    }

    fn data_relocation(&self, pointer: Pointer) -> Option<RelocationType> {
        Some(match pointer {
            Pointer::Absolute(8) => abi::R_X86_64_64,
            Pointer::Relative(8) => abi::R_X86_64_PC64,
            Pointer::Relative(4) => abi::R_X86_64_PC32,
            Pointer::Relative(2) => abi::R_X86_64_PC16,
            Pointer::Relative(1) => abi::R_X86_64_PC8,
            _ => return None,
        })
    }

    fn relocator(&self) -> Option<&dyn dagmir_mc::Relocator> {
        Some(&relocate::Relocations)
    }

    fn debugging(&self) -> Option<dagmir_mc::Debugging> {
        Some(debugging::DEBUGGING)
    }

    fn header(&self, _: &[Subtarget], _: Option<&str>) -> Result<Header, String> {
        Ok(Header::new(Architecture::X86_64))
    }
}

/// Calls `__tls_get_addr`. The ABI fixes every byte, so that a linker can put cheaper code there.
fn find_thread_local(instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
    let (lea, kind, call): (&[u8], _, &[u8]) = if instr.opcode == TLS_addr64 {
        (&[0x66, 0x48, 0x8d, 0x3d], abi::R_X86_64_TLSGD, &[0x66, 0x66, 0x48, 0xe8])
    } else {
        (&[0x48, 0x8d, 0x3d], abi::R_X86_64_TLSLD, &[0xe8])
    };
    out.bytes.extend(lea);
    out.relocate(Symbolic(kind), instr, 3, -4)?;
    out.bytes.extend([0; 4].iter().chain(call));
    out.relocate_to(Direct(abi::R_X86_64_PLT32), "__tls_get_addr", -4);
    out.bytes.extend([0; 4]);
    Ok(())
}
