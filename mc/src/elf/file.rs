//! The bytes of an image's ELF file.

use object::write::{self, Comdat, Object, Relocation, SymbolSection};
use object::{
    BinaryFormat, ComdatKind, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope, elf,
};

use super::image::{Anchor, Fixup, Home, Image, Place, Section, SectionId, Symbol};

/// What an ELF file says of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Header {
    architecture: object::Architecture,
    /// Its `e_flags`.
    pub flags: elf::FileFlags,
    /// The name, type and contents of a section that says what its code needs.
    pub attributes: Option<(&'static str, elf::SectionType, Vec<u8>)>,
    /// The name of a symbol that tells tools where a section's instructions start.
    pub mapping_symbol: Option<&'static str>,
}

impl Header {
    /// One with no flags and no attributes.
    pub fn new(architecture: object::Architecture) -> Header {
        Header { architecture, flags: elf::FileFlags(0), attributes: None, mapping_symbol: None }
    }
}

impl Image<'_> {
    pub(super) fn into_file(mut self, header: Header) -> write::Result<Vec<u8>> {
        let mut object = Object::new(BinaryFormat::Elf, header.architecture, Endianness::Little);
        object.flags =
            FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: header.flags };
        self.add_notes(header);
        let sections = Vec::from_iter(self.sections.iter().map(|it| add_section(&mut object, it)));
        let symbols = self.symbols.iter().map(|it| object.add_symbol(symbol(it, &sections)));
        let symbols = Vec::from_iter(symbols);
        for (section, &id) in self.sections.iter().zip(&sections) {
            for &Fixup { offset, kind, anchor, addend } in &section.relocations {
                let symbol = match anchor {
                    Anchor::Symbol(symbol) => symbols[symbol.index()],
                    Anchor::Section(section) => object.section_symbol(sections[section.index()]),
                };
                let flags = RelocationFlags::Elf { r_type: kind };
                object.add_relocation(id, Relocation { offset, symbol, addend, flags })?;
            }
        }
        for (name, members) in &self.groups {
            let sections = members.iter().map(|member| sections[member.index()]).collect();
            let symbol = symbols[name.index()];
            object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
        }
        object.write()
    }

    /// Adds what only linkers read.
    fn add_notes(&mut self, header: Header) {
        if let Some(name) = header.mapping_symbol {
            let code = self.sections.iter().enumerate().filter(|it| it.1.has(elf::SHF_EXECINSTR));
            let start = |(index, _)| Place { section: SectionId::from_index(index), offset: 0 };
            self.symbols.extend(code.map(start).map(|place| Symbol::label(name, place)));
        }
        // Without this section, linkers make the stack executable.
        self.add_section(".note.GNU-stack", elf::SHT_PROGBITS, 0);
        if let Some((name, ty, contents)) = header.attributes {
            let id = self.add_section(name, ty, 0);
            self.sections[id.index()].bytes = contents;
        }
    }
}

fn add_section<'i>(object: &mut Object<'i>, section: &'i Section<'_>) -> write::SectionId {
    let kind = if section.is_zeros() { SectionKind::UninitializedData } else { SectionKind::Data };
    let id = object.add_section(Vec::new(), section.name.into(), kind);
    let new = object.section_mut(id);
    new.flags =
        SectionFlags::Elf { sh_type: section.ty, sh_flags: elf::SectionFlags(section.flags) };
    match section.is_zeros() {
        true => _ = new.append_bss(section.size, section.alignment),
        false => new.set_data(&section.bytes[..], section.alignment),
    }
    id
}

fn symbol(symbol: &Symbol<'_>, sections: &[write::SectionId]) -> write::Symbol {
    let (section, value) = match symbol.home {
        Home::Elsewhere => (SymbolSection::Undefined, 0),
        Home::At(at) => (SymbolSection::Section(sections[at.section.index()]), at.offset),
        Home::Common(alignment) => (SymbolSection::Common, alignment),
    };
    let is_local = symbol.binding == elf::STB_LOCAL;
    write::Symbol {
        name: symbol.name.as_bytes().into(),
        value,
        size: symbol.size,
        // The flags say what it is, and with this kind the writer keeps no index of names.
        kind: SymbolKind::Unknown,
        scope: if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
        weak: symbol.binding == elf::STB_WEAK,
        section,
        flags: SymbolFlags::Elf {
            st_info: elf::SymbolInfo::new(symbol.binding, symbol.kind),
            st_other: elf::SymbolOther(0).with_visibility(symbol.visibility),
        },
    }
}
