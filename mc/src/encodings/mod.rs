//! The numbers of registers, and the bits of instructions that have a fixed width.
//!
//! ```
//! use dagmir_mc::Encodings;
//! use dagmir_mir::{Operand, machine::Machine};
//!
//! let machine = Machine::parse(
//!     "dagmir-target 1
//!      machine toy
//!      registers r{0..3}
//!      class gpr bits(16) spill(2, 2) types(i16): r0..r3
//!      opcode LI (def gpr, imm)",
//! )?;
//! let encodings = Encodings::parse(
//!     &machine,
//!     "dagmir-encodings 1
//!      register r2 = 2 dwarf(2)
//!      encode LI (to: reg, value: signed) = value[7:0] to[1:0] 000111",
//! )?;
//! let (li, r2) = (machine.opcode("LI")?, Operand::def(machine.register("r2")?));
//! assert_eq!(encodings.encode(li, &[r2, Operand::Imm(-1)])?.bits, 0xff87);
//! assert!(encodings.encode(li, &[r2, Operand::Imm(128)]).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod contents;
#[cfg(feature = "assembler")]
mod encoder;
mod parse;
#[doc(hidden)]
pub mod tables;

use dagmir_mir::Operand;
use dagmir_mir::machine::{Opcode, PhysReg};

pub use compile::compile;
pub use contents::Contents;

use crate::Refusal;
use tables::{Entry, Field, Kind, List, Tables, within};

/// The numbers of a machine's registers, and the bits of its instructions that have a fixed width.
#[derive(Clone)]
pub struct Encodings(#[doc(hidden)] pub Tables);

/// An encoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// Its bits.
    pub bits: u64,
    /// Its size in bytes.
    pub size: u8,
}

impl Word {
    /// Appends it, lowest byte first.
    #[inline]
    pub fn append_to(self, bytes: &mut Vec<u8>) {
        // A copy of constant size is a single store.
        let end = bytes.len() + usize::from(self.size);
        bytes.extend_from_slice(&self.bits.to_le_bytes());
        bytes.truncate(end);
    }
}

impl Encodings {
    /// The number by which instructions name a register.
    #[inline]
    pub fn number(&self, register: PhysReg) -> Option<u16> {
        self.0.numbers.get(register.index())?.checked_sub(1)
    }

    /// The number by which DWARF names it.
    #[inline]
    pub fn dwarf_number(&self, register: PhysReg) -> Option<u16> {
        self.0.dwarf_numbers.get(register.index())?.checked_sub(1)
    }

    /// Whether no opcode has one.
    pub fn is_empty(&self) -> bool {
        self.0.entries.is_empty()
    }

    /// Encodes an instruction whose operands are registers and immediates. Any that its opcode has
    /// no field for, as implicit ones, come last and are ignored.
    pub fn encode(&self, opcode: Opcode, operands: &[Operand]) -> Result<Word, Refusal> {
        let tables = &self.0;
        let entry = self.entry(opcode).ok_or(Refusal::NoEncoding)?;
        let mut bits = entry.bits;
        for (position, field) in within(&tables.fields, entry.fields).iter().enumerate() {
            let own = operands.get(position).and_then(|operand| self.place(field, operand));
            bits |= own.ok_or(Refusal::Misfit(position))?;
        }
        Ok(Word { bits, size: entry.size })
    }

    #[inline]
    fn entry(&self, opcode: Opcode) -> Option<&Entry> {
        let place = self.0.entry_of.get(opcode.index())?.checked_sub(1)?;
        Some(&self.0.entries[usize::from(place)])
    }

    /// The operand's part of the word, if it fits.
    #[inline(always)]
    fn place(&self, field: &Field, operand: &Operand) -> Option<u64> {
        let value = match (field.kind, operand) {
            (Kind::Ignored, _) => return Some(0),
            (Kind::Register, Operand::Reg(it)) if it.reg.is_none() => -1,
            (Kind::Register, Operand::Reg(it)) => self.number(it.reg.phys()?)?.into(),
            (Kind::Signed | Kind::Unsigned, &Operand::Imm(value)) => value,
            _ => return None,
        };
        if let Some(shift) = field.shift
            && field.kind != Kind::Signed
        {
            let stored = value.checked_sub(field.origin)?.cast_unsigned();
            return (stored & !field.used == 0).then_some(stored << shift);
        }
        self.scatter(field, value)
    }

    /// The same for any field, given the operand's number.
    #[inline(never)]
    fn scatter(&self, field: &Field, value: i64) -> Option<u64> {
        let find = |list| {
            let mut ranges = within(&self.0.ranges, list).iter();
            ranges.position(|&(first, last)| (first..=last).contains(&value))
        };
        let stored = match field.list {
            List::OneOf(choices) => find(choices)? as i64,
            List::Except(holes) if find(holes).is_some() => return None,
            _ if field.counts_down => field.origin.checked_sub(value)?,
            _ => value.checked_sub(field.origin)?,
        };
        let unused = field.used.leading_zeros() % u64::BITS;
        let kept = stored & field.used.cast_signed();
        if stored != if field.kind == Kind::Signed { kept << unused >> unused } else { kept } {
            return None;
        }
        let slices = within(&self.0.slices, field.slices).iter();
        Some(slices.fold(0, |bits, slice| {
            bits | (stored.cast_unsigned() >> slice.from & slice.mask()) << slice.to
        }))
    }
}
