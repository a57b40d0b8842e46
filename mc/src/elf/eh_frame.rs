//! The unwind tables.

use dagmir_mir::Cfi;
use gimli::write::{
    Address, CallFrameInstruction as Rule, CommonInformationEntry, EhFrame, FrameDescriptionEntry,
    FrameTable, RelocationTarget,
};
use gimli::{Encoding, Format, Register};
use rustc_hash::FxHashMap;

use super::exceptions::Handling;
use super::sections::Contents;
use super::symbols::Shortcut;
use super::{Outcome, Place, Relocatable, Writer};
use crate::{Code, Encodings, INDIRECT, Pointer};

/// The offsets of saved registers are stated in multiples of this.
const SLOT_UNIT: i8 = -4;

/// A rule with DWARF's numbers, unless DWARF cannot state it.
pub(crate) fn dwarf_rule(encodings: &Encodings, rule: Cfi) -> Option<Rule> {
    let number = |register| encodings.dwarf_number(register).map(Register);
    let whole = |offset: i32| (offset % i32::from(SLOT_UNIT) == 0).then_some(offset);
    Some(match rule {
        Cfi::DefCfa(register, offset) => Rule::Cfa(number(register)?, offset),
        Cfi::DefCfaRegister(register) => Rule::CfaRegister(number(register)?),
        Cfi::DefCfaOffset(offset) => Rule::CfaOffset(offset),
        Cfi::AdjustCfaOffset(_) => return None,
        Cfi::Offset(register, offset) => Rule::Offset(number(register)?, whole(offset)?),
        Cfi::Restore(register) => Rule::Restore(number(register)?),
        Cfi::SameValue(register) => Rule::SameValue(number(register)?),
        Cfi::RememberState => Rule::RememberState,
        Cfi::RestoreState => Rule::RestoreState,
    })
}

impl Writer<'_> {
    pub(super) fn write_eh_frame(
        &mut self,
        functions: &[Code],
        starts: &[Place],
        handlings: &[Option<Handling>],
    ) -> Outcome<()> {
        let Some(entry) = self.encoder.entry_frame().filter(|_| !functions.is_empty()) else {
            return Ok(());
        };
        let encodings = self.encoder.encodings();
        let convert = |rule| dwarf_rule(encodings, rule).ok_or("DWARF lacks an unwind rule");
        let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 1 };
        let mut common =
            CommonInformationEntry::new(encoding, 1, SLOT_UNIT, Register(entry.return_address));
        common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        for &rule in entry.rules {
            common.add_instruction(convert(rule)?);
        }
        let mut table = FrameTable::default();
        // A relocation names a place by its position here.
        let mut places = Vec::new();
        let mut address = |place: Place| {
            places.push(place);
            Address::Symbol { symbol: places.len() - 1, addend: 0 }
        };
        let mut by_personality = FxHashMap::default();
        for (position, code) in functions.iter().enumerate().filter(|it| !it.1.bytes.is_empty()) {
            let size = code.bytes.len() as u32;
            let mut own = FrameDescriptionEntry::new(address(starts[position]), size);
            own.lsda = handlings[position].map(|it| address(it.table));
            let personality = handlings[position].map(|it| it.personality);
            let common = *by_personality.entry(personality).or_insert_with(|| {
                let mut common = common.clone();
                common.personality = personality.map(|pointer| (INDIRECT, address(pointer)));
                common.lsda_encoding = personality.map(|_| common.fde_address_encoding);
                table.add_cie(common)
            });
            for &(offset, rule) in code.unwind.iter().take_while(|(offset, _)| *offset < size) {
                own.add_instruction(offset, convert(rule)?);
            }
            table.add_fde(common, own);
        }
        let mut written = EhFrame(Relocatable::default());
        table.write_eh_frame(&mut written).map_err(|error| error.to_string())?;

        let Relocatable(bytes, relocations) = written.0;
        let section = self.section(Some(".eh_frame"), Contents::Constants)?;
        let start = self.reserve(section, bytes.slice().len() as u64, 8)?;
        self.store(start, bytes.slice());
        for relocation in relocations {
            if let RelocationTarget::Symbol(position) = relocation.target {
                let to = self.refer_to_place(places[position], Shortcut::IfLocal);
                self.relocate_data(start.plus(relocation.offset as u64), Pointer::Relative(4), to)?;
            }
        }
        Ok(())
    }
}
