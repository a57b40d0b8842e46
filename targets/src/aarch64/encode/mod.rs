//! Machine code.
#![allow(non_upper_case_globals)]

mod addresses;
mod branches;
mod debugging;
mod limits;
mod relocate;

use dagmir_mc::abi::{self, RelocationType};
use dagmir_mc::{
    Architecture, Buffer, Encoder, Encodings, EntryFrame, Header, Instruction, Pointer, Refusal,
    address_flags,
};
use dagmir_mir::Operand::Imm;
use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{Cfi, JumpTableKind, Operand};

use super::*;
pub(super) use limits::accepted;

static ENCODINGS: Encodings = dagmir_mc::include_encodings!("aarch64");

const NO_OP: u32 = 0xd503_201f;
/// The numbers of system registers.
const FPCR_NUMBER: Operand = Imm(0xda20);
const FPSR_NUMBER: Operand = Imm(0xda21);

pub(super) struct Encoding;

impl Encoder for Encoding {
    fn encodings(&self) -> &Encodings {
        &ENCODINGS
    }

    fn encode(&self, instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
        let (bytes, first) = (&mut out.bytes, instr.operand(0));
        let opcode = match instr.opcode {
            TCRETURNdi => B,
            TCRETURNri | TCRETURNriALL | TCRETURNrinotx16 | TCRETURNrix16x17 | TCRETURNrix17 => BR,
            BLRNoIP => BLR,
            FMOVH0 | FMOVS0 | FMOVD0 => return clear_float(instr, bytes),
            JumpTableDest8 | JumpTableDest16 | JumpTableDest32 => return look_up(instr, bytes),
            MRS_FPCR => return put(MRS, &[first?, FPCR_NUMBER], bytes),
            MRS_FPSR => return put(MRS, &[first?, FPSR_NUMBER], bytes),
            MSR_FPCR => return put(MSR, &[FPCR_NUMBER, first?], bytes),
            MSR_FPSR => return put(MSR, &[FPSR_NUMBER, first?], bytes),
            TLSDESC_CALLSEQ => return addresses::find_thread_local(instr, out),
            other => other,
        };
        match put(opcode, instr.operands, bytes) {
            Err(Refusal::Misfit(at))
                if instr.operands.get(at).and_then(address_flags).is_some() =>
            {
                match (instr.operands[at], branches::forms(instr)) {
                    (Operand::Block(block, _), Some((forms, own))) if own == at => {
                        out.branch(block, forms);
                        Ok(())
                    }
                    _ => addresses::encode(opcode, instr, at, out),
                }
            }
            other => other,
        }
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
        out.extend(std::iter::repeat_n(0, count % 4));
        out.extend(std::iter::repeat_n(NO_OP.to_le_bytes(), count / 4).flatten());
    }

    /// Files name other kinds, but LLVM goes only by the instruction that reads the table.
    fn jump_table_entry(&self, _: JumpTableKind) -> Option<Pointer> {
        Some(Pointer::Relative(4))
    }

    fn entry_frame(&self) -> Option<EntryFrame> {
        let rules = &[Cfi::DefCfa(SP, 0)];
        Some(EntryFrame { return_address: ENCODINGS.dwarf_number(LR)?, rules })
    }

    fn data_relocation(&self, pointer: Pointer) -> Option<RelocationType> {
        Some(match pointer {
            Pointer::Absolute(8) => abi::R_AARCH64_ABS64,
            Pointer::Relative(8) => abi::R_AARCH64_PREL64,
            Pointer::Relative(4) => abi::R_AARCH64_PREL32,
            Pointer::Relative(2) => abi::R_AARCH64_PREL16,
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
        let mut header = Header::new(Architecture::Aarch64);
        // Linkers work around the errata of processors only in what is marked as code.
        header.mapping_symbol = Some("$x");
        Ok(header)
    }
}

#[inline]
fn put(opcode: Opcode, operands: &[Operand], out: &mut Vec<u8>) -> Result<(), Refusal> {
    ENCODINGS.encode(opcode, operands)?.append_to(out);
    Ok(())
}

/// Every write clears the rest of the register, and all its parts have the same number.
fn clear_float(instr: Instruction<'_>, out: &mut Vec<u8>) -> Result<(), Refusal> {
    match instr.function.subtarget().has(feature::NEON) {
        true => put(MOVID, &[instr.operand(0)?, Imm(0)], out),
        false => put(FMOVXDr, &[instr.operand(0)?, Operand::read(XZR)], out),
    }
}

/// Adds a jump table's entry to the table's address.
fn look_up(instr: Instruction<'_>, out: &mut Vec<u8>) -> Result<(), Refusal> {
    let &[destination, entry, table, index, ..] = instr.operands else {
        return Err(Refusal::Misfit(instr.operands.len()));
    };
    put(LDRSWroX, &[entry, table, index, Imm(0), Imm(1)], out)?;
    put(ADDXrs, &[destination, table, entry, Imm(0)], out)
}
