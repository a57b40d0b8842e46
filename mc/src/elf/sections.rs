//! Sections, and room in them.

use object::elf;

use super::{Outcome, Place, SectionId, Writer};

/// Code reaches everything with 32 bits.
const LARGEST_SECTION: u64 = 1 << 31;

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Code,
    Constants,
    /// Constants that the loader has to fill in.
    Addresses,
    Variables,
    Zeros,
    ThreadVariables,
    ThreadZeros,
}

use Contents::*;

/// The sections whose names mean something to linkers, alone or before a dot.
const SPECIAL: [(&str, elf::SectionType, Option<Contents>); 11] = [
    (".text", elf::SHT_PROGBITS, Some(Code)),
    (".data", elf::SHT_PROGBITS, Some(Variables)),
    (".tdata", elf::SHT_PROGBITS, Some(ThreadVariables)),
    (".bss", elf::SHT_NOBITS, Some(Zeros)),
    (".sbss", elf::SHT_NOBITS, Some(Zeros)),
    (".lbss", elf::SHT_NOBITS, Some(Zeros)),
    (".tbss", elf::SHT_NOBITS, Some(ThreadZeros)),
    (".init_array", elf::SHT_INIT_ARRAY, Some(Variables)),
    (".fini_array", elf::SHT_FINI_ARRAY, Some(Variables)),
    (".preinit_array", elf::SHT_PREINIT_ARRAY, Some(Variables)),
    (".note", elf::SHT_NOTE, None),
];

impl Contents {
    fn usual_section(self) -> &'static str {
        match self {
            Code => ".text",
            Constants => ".rodata",
            Addresses => ".data.rel.ro",
            Variables => ".data",
            Zeros => ".bss",
            ThreadVariables => ".tdata",
            ThreadZeros => ".tbss",
        }
    }

    fn flags(self) -> u64 {
        elf::SHF_ALLOC.0
            | match self {
                Code => elf::SHF_EXECINSTR.0,
                Constants => 0,
                Addresses | Variables | Zeros => elf::SHF_WRITE.0,
                ThreadVariables | ThreadZeros => elf::SHF_WRITE.0 | elf::SHF_TLS.0,
            }
    }
}

impl<'m> Writer<'m> {
    /// The section of this name, or else the usual one, with the flags that these contents need.
    pub(super) fn section(&mut self, name: Option<&'m str>, new: Contents) -> Outcome<SectionId> {
        self.section_in(None, name, new)
    }

    /// The same among the sections of a COMDAT group.
    pub(super) fn section_in(
        &mut self,
        group: Option<&'m str>,
        name: Option<&'m str>,
        new: Contents,
    ) -> Outcome<SectionId> {
        let name = name.unwrap_or(new.usual_section());
        if name.contains('\0') || group.is_some_and(|group| group.contains('\0')) {
            return Err("has a zero byte in the name of its section or its group".into());
        }
        let id = *self.sections.entry((group, name)).or_insert_with(|| {
            let goes_on = |rest: &str| rest.is_empty() || rest.starts_with('.');
            let special = SPECIAL.iter().find(|it| name.strip_prefix(it.0).is_some_and(goes_on));
            let (_, sh_type, implied) = *special.unwrap_or(&("", elf::SHT_PROGBITS, None));
            let grouped = group.map_or(0, |_| elf::SHF_GROUP.0);
            self.image.add_section(name, sh_type, implied.unwrap_or(new).flags() | grouped)
        });
        let section = &mut self.image.sections[id.index()];
        if section.is_zeros() && !matches!(new, Zeros | ThreadZeros) {
            return Err(format!("cannot lie in `{name}`, which holds only zeros"));
        }
        if (section.flags ^ new.flags()) & elf::SHF_TLS.0 != 0 {
            return Err(format!("cannot lie in `{name}`: only one of them is thread-local"));
        }
        section.flags |= new.flags();
        Ok(id)
    }

    /// Appends zeros to a section.
    pub(super) fn reserve(&mut self, id: SectionId, size: u64, alignment: u64) -> Outcome<Place> {
        if !alignment.is_power_of_two() || alignment >= LARGEST_SECTION {
            return Err(format!("cannot be aligned to {alignment} bytes"));
        }
        let section = &mut self.image.sections[id.index()];
        let offset = section.size.next_multiple_of(alignment);
        // Zeros cost nothing, and a program may reach them through other code than ours.
        let limit = if section.is_zeros() { i64::MAX as u64 } else { LARGEST_SECTION };
        if offset.saturating_add(size) > limit {
            return Err("makes its section too large".into());
        }
        (section.size, section.alignment) = (offset + size, section.alignment.max(alignment));
        if !section.is_zeros() {
            section.bytes.resize(section.size as usize, 0);
        }
        Ok(Place { section: id, offset })
    }

    /// Replaces zeros that have been reserved.
    pub(super) fn store(&mut self, at: Place, bytes: &[u8]) {
        let contents = &mut self.image.sections[at.section.index()].bytes;
        contents[at.offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}
