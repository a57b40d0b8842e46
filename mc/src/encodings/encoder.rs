//! Encodings are all the encoder that a simple machine needs. Its relocations only name a field of
//! an opcode, so its code can be [laid out](crate::Layout), but is no ELF file.

use dagmir_mir::Operand;
use object::elf::RelocationType;

use super::Encodings;
use super::tables::{Entry, Field, within};
use crate::RelocationKind::Direct;
use crate::{
    BranchForm, Buffer, Encoder, Instruction, Pointer, Refusal, Relocator, Word, address_flags,
    set_bits, signed_field,
};

/// The relocations for data have these bits, and then their sizes.
const ABSOLUTE: u32 = 1 << 30;
const RELATIVE: u32 = 1 << 31;

/// By size. A branch has only its own form, and is refused if that does not reach.
static FORMS: [BranchForm; 9] = {
    let (mut forms, mut size) = ([BranchForm::new(0, 63, 0); 9], 1);
    while size < forms.len() {
        forms[size] = BranchForm::new(size as u8, 63, 0);
        size += 1;
    }
    forms
};

impl Encodings {
    /// The instruction, with what `address` gives for each field whose operand is an address.
    fn encode_with(
        &self,
        instr: Instruction<'_>,
        mut address: impl FnMut(usize, &Field) -> Result<u64, Refusal>,
    ) -> Result<Word, Refusal> {
        let Entry { mut bits, size, fields } =
            *self.entry(instr.opcode).ok_or(Refusal::NoEncoding)?;
        for (position, field) in within(&self.0.fields, fields).iter().enumerate() {
            let operand = instr.operand(position)?;
            bits |= match (self.place(field, &operand), address_flags(&operand)) {
                (Some(own), _) => own,
                (None, Some(flags)) if flags.0 == 0 => address(position, field)?,
                (None, Some(_)) => return Err(Refusal::NoRelocation(position)),
                (None, None) => return Err(Refusal::Misfit(position)),
            };
        }
        Ok(Word { bits, size })
    }

    /// The block that an instruction goes to, if that is its only address and is stored as a distance.
    fn destination(&self, instr: Instruction<'_>) -> Option<dagmir_mir::BlockId> {
        let fields = within(&self.0.fields, self.entry(instr.opcode)?.fields);
        let mut addresses =
            fields.iter().zip(instr.operands).filter(|it| address_flags(it.1).is_some());
        let (field, operand) = addresses.next()?;
        operand.as_block().filter(|_| field.is_relative && addresses.next().is_none())
    }
}

impl Encoder for Encodings {
    fn encodings(&self) -> &Encodings {
        self
    }

    fn encode(&self, instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
        if let Some(block) = self.destination(instr) {
            let size = usize::from(self.encode_with(instr, |_, _| Ok(0))?.size);
            out.branch(block, &FORMS[size..=size]);
            return Ok(());
        }
        let word = self.encode_with(instr, |position, _| {
            let kind = RelocationType((instr.opcode.index() << 8 | position) as u32);
            out.relocate(Direct(kind), instr, position, 0).map(|()| 0)
        })?;
        word.append_to(&mut out.bytes);
        Ok(())
    }

    fn encode_branch(
        &self,
        instr: Instruction<'_>,
        _: u8,
        distance: i64,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        let place = |position, field: &Field| {
            self.place(field, &Operand::Imm(distance)).ok_or(Refusal::Misfit(position))
        };
        self.encode_with(instr, place).map(|word| word.append_to(out))
    }

    fn pad(&self, count: usize, out: &mut Vec<u8>) {
        out.resize(out.len() + count, 0);
    }

    fn data_relocation(&self, pointer: Pointer) -> Option<RelocationType> {
        let kind = if let Pointer::Absolute(_) = pointer { ABSOLUTE } else { RELATIVE };
        (1..=8).contains(&pointer.size()).then(|| RelocationType(kind | u32::from(pointer.size())))
    }

    fn relocator(&self) -> Option<&dyn Relocator> {
        Some(self)
    }
}

impl Relocator for Encodings {
    fn apply(
        &self,
        RelocationType(kind): RelocationType,
        value: u64,
        place: u64,
        bytes: &mut [u8],
    ) -> Option<()> {
        let (distance, low) = (value.wrapping_sub(place), kind & 0xff);
        if kind & (ABSOLUTE | RELATIVE) != 0 {
            let number = if kind & RELATIVE != 0 { distance } else { value };
            return set_bits(bytes, low as usize, signed_field(number, 8 * low.clamp(1, 8))?);
        }
        let entry = self
            .0
            .entries
            .get(usize::from(self.0.entry_of.get(kind as usize >> 8)?.checked_sub(1)?))?;
        let field = within(&self.0.fields, entry.fields).get(low as usize)?;
        let number = if field.is_relative { distance } else { value };
        set_bits(bytes, entry.size.into(), self.place(field, &Operand::Imm(number.cast_signed()))?)
    }
}
