//! Machine code. No relocation lets a linker relax it, so every distance in a function is final.
#![allow(non_upper_case_globals)]

mod addresses;
mod branches;
mod compress;
mod debugging;
mod header;
mod limits;
mod relocate;

use dagmir_mc::abi::{self, RelocationType};
use dagmir_mc::{
    Buffer, Encoder, Encodings, EntryFrame, Header, Instruction, Pointer, Refusal, address_flags,
};
use dagmir_mir::Operand::Imm;
use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{Cfi, JumpTableKind, Operand};

use super::*;
pub(super) use limits::accepted;

static ENCODINGS: Encodings = dagmir_mc::include_encodings!("riscv64");

const NO_OP: [u8; 4] = [0x13, 0, 0, 0];
const COMPRESSED_NO_OP: [u8; 2] = [1, 0];

pub(super) struct Encoding;

impl Encoder for Encoding {
    fn encodings(&self) -> &Encodings {
        &ENCODINGS
    }

    fn encode(&self, instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
        if let Some((block, forms)) = branches::forms(instr) {
            out.branch(block, forms);
            return Ok(());
        }
        let (subtarget, first) = (instr.function.subtarget(), instr.operand(0));
        let (zero, link) = (Operand::read(X0), Operand::read(X1));
        let (opcode, operands) = match instr.opcode {
            PseudoCALL | PseudoCALLReg | PseudoTAIL | PseudoJump => {
                return addresses::call(instr, out);
            }
            PseudoAddTPRel => return addresses::add_thread_pointer(instr, out),
            PseudoRET => (JALR, [zero, link, Imm(0)]),
            PseudoBRIND | PseudoBRINDNonX7 | PseudoBRINDX7 => {
                (JALR, [zero, first?, instr.operand(1)?])
            }
            PseudoCALLIndirect | PseudoCALLIndirectNonX7 | PseudoCALLIndirectX7 => {
                (JALR, [link, first?, Imm(0)])
            }
            PseudoTAILIndirect | PseudoTAILIndirectNonX7 | PseudoTAILIndirectX7 => {
                (JALR, [zero, first?, Imm(0)])
            }
            ReadFFLAGS | ReadFRM | ReadFCSR | PseudoReadVL | PseudoReadVLENB => {
                (CSRRS, [first?, control_register(instr.opcode), zero])
            }
            WriteFFLAGS | WriteFRM | WriteFCSR => {
                (CSRRW, [zero, control_register(instr.opcode), first?])
            }
            WriteFRMImm | WriteFCSRImm | WriteVXRMImm => {
                (CSRRWI, [zero, control_register(instr.opcode), first?])
            }
            SwapFRMImm => (CSRRWI, [first?, control_register(instr.opcode), instr.operand(1)?]),
            opcode if !subtarget.is_in_mode(opcode) => {
                return Err(Refusal::Invalid("exists only in RV32"));
            }
            opcode => {
                return match put(subtarget, opcode, instr.operands, &mut out.bytes) {
                    Err(Refusal::Misfit(at))
                        if instr.operands.get(at).and_then(address_flags).is_some() =>
                    {
                        addresses::encode(instr, at, out)
                    }
                    other => other,
                };
            }
        };
        // Of its own operands, only the last can be out of range.
        let last = || instr.function.machine().descriptor(instr.opcode).operands().len().max(1) - 1;
        put(subtarget, opcode, &operands, &mut out.bytes).map_err(|_| Refusal::Misfit(last()))
    }

    fn encode_branch(
        &self,
        instr: Instruction<'_>,
        size: u8,
        distance: i64,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        branches::encode(instr, size, distance, out)
    }

    fn pad(&self, count: usize, out: &mut Vec<u8>) {
        out.extend(std::iter::repeat_n(0, count % 2));
        out.extend(&COMPRESSED_NO_OP[..count & 2]);
        out.extend(std::iter::repeat_n(NO_OP, count / 4).flatten());
    }

    fn function_alignment_log2(&self, subtarget: &Subtarget) -> u8 {
        if subtarget.has(feature::ZCA) { 1 } else { 2 }
    }

    fn jump_table_entry(&self, kind: JumpTableKind) -> Option<Pointer> {
        Pointer::in_jump_table(kind)
            .or((kind == JumpTableKind::Custom32).then_some(Pointer::Absolute(4)))
    }

    fn entry_frame(&self) -> Option<EntryFrame> {
        let rules = &[Cfi::DefCfa(X2, 0)];
        Some(EntryFrame { return_address: ENCODINGS.dwarf_number(X1)?, rules })
    }

    fn data_relocation(&self, pointer: Pointer) -> Option<RelocationType> {
        Some(match pointer {
            Pointer::Absolute(8) => abi::R_RISCV_64,
            Pointer::Absolute(4) => abi::R_RISCV_32,
            Pointer::Relative(4) => abi::R_RISCV_32_PCREL,
            _ => return None,
        })
    }

    fn relocator(&self) -> Option<&dyn dagmir_mc::Relocator> {
        Some(&relocate::Relocations)
    }

    fn debugging(&self) -> Option<dagmir_mc::Debugging> {
        Some(debugging::DEBUGGING)
    }

    fn header(&self, subtargets: &[Subtarget], abi: Option<&str>) -> Result<Header, String> {
        header::header(subtargets, abi)
    }
}

/// Appends an instruction, compressed if it can be.
#[inline]
fn put(
    subtarget: &Subtarget,
    opcode: Opcode,
    operands: &[Operand],
    out: &mut Vec<u8>,
) -> Result<(), Refusal> {
    match compress::compress(subtarget, opcode, operands) {
        Some(word) => word.append_to(out),
        None => ENCODINGS.encode(opcode, operands)?.append_to(out),
    }
    Ok(())
}

/// The number of the one that a pseudo instruction reads or writes.
fn control_register(opcode: Opcode) -> Operand {
    Imm(match opcode {
        ReadFFLAGS | WriteFFLAGS => 0x001,
        ReadFCSR | WriteFCSR | WriteFCSRImm => 0x003,
        WriteVXRMImm => 0x00a,
        PseudoReadVL => 0xc20,
        PseudoReadVLENB => 0xc22,
        _ => 0x002,
    })
}
