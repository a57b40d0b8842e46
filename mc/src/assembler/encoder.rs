//! A target's part in making machine code.

use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{Cfi, Function, InstrId, JumpTableKind, Operand};
use object::elf::RelocationType;

use super::{Buffer, Pointer};
use crate::{Encodings, Header, Refusal, Relocator};

/// A target's part in making machine code. Machines are little-endian, with addresses of 64 bits.
pub trait Encoder: Sync {
    /// The numbers of its registers, and the bits of its instructions.
    fn encodings(&self) -> &Encodings;

    /// Appends an instruction. Those that never have code, such as `KILL`, do not come here.
    fn encode(&self, instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
        self.encodings().encode(instr.opcode, instr.operands)?.append_to(&mut out.bytes);
        Ok(())
    }

    /// Appends one that [`Buffer::branch`] has put off, in exactly `size` bytes. `distance` is from
    /// the first of those to its destination.
    fn encode_branch(
        &self,
        _instr: Instruction<'_>,
        _size: u8,
        _distance: i64,
        _out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        Err(Refusal::NoEncoding)
    }

    /// Appends this many bytes that do nothing.
    fn pad(&self, count: usize, out: &mut Vec<u8>);

    /// A function's address is a multiple of two to this power, at the least.
    fn function_alignment_log2(&self, _subtarget: &Subtarget) -> u8 {
        2
    }

    /// What the entries of a jump table of this kind are.
    fn jump_table_entry(&self, kind: JumpTableKind) -> Option<Pointer> {
        Pointer::in_jump_table(kind)
    }

    /// How to unwind from a function's first instruction. Without this, there are no unwind tables.
    fn entry_frame(&self) -> Option<EntryFrame> {
        None
    }

    /// The relocation for an address in data.
    fn data_relocation(&self, _pointer: Pointer) -> Option<RelocationType> {
        None
    }

    /// What its relocations mean. Without this, only a system's linker can link its code.
    fn relocator(&self) -> Option<&dyn Relocator> {
        None
    }

    /// Its part in debug information. Without this, none is written.
    fn debugging(&self) -> Option<crate::Debugging> {
        None
    }

    /// What an ELF file says of itself, if its code is for these processors and follows the ABI of
    /// this name, or else the usual one. An error is the reason why there can be no such file.
    fn header(&self, _subtargets: &[Subtarget], _abi: Option<&str>) -> Result<Header, String> {
        Err("the target has no ELF format".into())
    }
}

/// What an [`Encoder`] is given.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Instruction<'f> {
    /// Its function.
    pub function: &'f Function,
    /// Its opcode.
    pub opcode: Opcode,
    /// Its operands.
    pub operands: &'f [Operand],
}

impl<'f> Instruction<'f> {
    #[inline]
    pub(crate) fn new(function: &'f Function, id: InstrId) -> Instruction<'f> {
        Instruction { function, opcode: function[id].opcode, operands: function.operands(id) }
    }

    /// The operand at this position, which it must have.
    #[inline]
    pub fn operand(&self, position: usize) -> Result<Operand, Refusal> {
        self.operands.get(position).copied().ok_or(Refusal::Misfit(position))
    }

    /// The same, which must be an immediate.
    #[inline]
    pub fn immediate(&self, position: usize) -> Result<i64, Refusal> {
        self.operand(position)?.as_imm().ok_or(Refusal::Misfit(position))
    }
}

/// One way to encode a branch.
#[derive(Clone, Copy, Debug)]
pub struct BranchForm {
    pub(super) size: u8,
    pub(super) least: i64,
    pub(super) most: i64,
}

impl BranchForm {
    /// It has `size` bytes, and a signed distance of `bits` bits that counts bytes from its byte
    /// number `origin`.
    pub const fn new(size: u8, bits: u32, origin: i64) -> BranchForm {
        let reach = 1 << (bits - 1);
        BranchForm { size, least: origin - reach, most: origin + reach - 1 }
    }
}

/// The unwind rules that hold when a function is entered.
#[derive(Clone, Copy, Debug)]
pub struct EntryFrame {
    /// The DWARF number of the register that stands for the return address.
    pub return_address: u16,
    /// The rules.
    pub rules: &'static [Cfi],
}
