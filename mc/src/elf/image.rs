//! An object file before it has a format: sections, symbols and relocations.

use std::borrow::Cow;

use dagmir_core::Signature;
use object::elf;

use crate::Relocator;

/// A module's code and data in sections, as an ELF file would have them. A [`Layout`](crate::Layout)
/// puts it into memory.
#[derive(Default)]
pub struct Image<'m> {
    pub(crate) sections: Vec<Section<'m>>,
    pub(crate) symbols: Vec<Symbol<'m>>,
    /// The COMDAT groups, each with the symbol that it goes by.
    pub(crate) groups: Vec<(SymbolId, Vec<SectionId>)>,
    pub(crate) relocator: Option<&'m dyn Relocator>,
}

dagmir_core::dense_id! {
    /// One of an image's sections.
    pub(crate) SectionId
}

dagmir_core::dense_id! {
    /// One of an image's symbols.
    pub(crate) SymbolId
}

pub(crate) struct Section<'m> {
    pub(crate) name: &'m str,
    pub(crate) ty: elf::SectionType,
    pub(crate) flags: u64,
    pub(crate) alignment: u64,
    pub(crate) size: u64,
    /// Empty if it [holds only zeros](Section::is_zeros).
    pub(crate) bytes: Vec<u8>,
    /// Those of code are by rising offset.
    pub(crate) relocations: Vec<Fixup>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) section: SectionId,
    pub(crate) offset: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Fixup {
    pub(crate) offset: u64,
    pub(crate) kind: elf::RelocationType,
    pub(crate) anchor: Anchor,
    pub(crate) addend: i64,
}

/// What a relocation counts from.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Symbol(SymbolId),
    Section(SectionId),
}

pub(crate) struct Symbol<'m> {
    pub(crate) name: Cow<'m, str>,
    pub(crate) home: Home,
    pub(crate) size: u64,
    pub(crate) binding: elf::SymbolBind,
    pub(crate) kind: elf::SymbolType,
    pub(crate) visibility: elf::SymbolVisibility,
    pub(crate) signature: Option<&'m Signature>,
}

#[derive(Clone, Copy)]
pub(crate) enum Home {
    Elsewhere,
    At(Place),
    /// The linker finds room for it, with this alignment.
    Common(u64),
}

impl<'m> Image<'m> {
    pub(super) fn add_section(
        &mut self,
        name: &'m str,
        ty: elf::SectionType,
        flags: u64,
    ) -> SectionId {
        let (bytes, relocations) = Default::default();
        self.sections.push(Section { name, ty, flags, alignment: 1, size: 0, bytes, relocations });
        SectionId::from_index(self.sections.len() - 1)
    }

    pub(super) fn add_symbol(&mut self, symbol: Symbol<'m>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId::from_index(self.symbols.len() - 1)
    }
}

impl std::fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.sections.iter().map(|it| (it.name, it.size))).finish()
    }
}

impl Section<'_> {
    pub(crate) fn is_zeros(&self) -> bool {
        self.ty == elf::SHT_NOBITS
    }

    pub(crate) fn has(&self, flag: elf::SectionFlags) -> bool {
        self.flags & flag.0 != 0
    }
}

impl Place {
    pub(super) fn plus(self, bytes: impl Into<u64>) -> Place {
        Place { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

impl<'m> Symbol<'m> {
    /// One that only names a place.
    pub(super) fn label(name: &'m str, place: Place) -> Symbol<'m> {
        Symbol {
            name: name.into(),
            home: Home::At(place),
            size: 0,
            binding: elf::STB_LOCAL,
            kind: elf::STT_NOTYPE,
            visibility: elf::STV_DEFAULT,
            signature: None,
        }
    }
}
