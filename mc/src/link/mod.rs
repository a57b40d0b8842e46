//! Links one [`Image`] for a place in memory.
//!
//! Its code and stubs come first. Then come its constants, the global offset table and what
//! thread-local variables start as, and last its variables.

mod relocator;
mod write;

use std::ops::Range;

use dagmir_core::Signature;
use object::elf;

pub use relocator::{Relocator, Route, set_bits, signed_field};

use crate::elf::image::{Anchor, Home, Section, Symbol};
use crate::{Error, Image};

/// No machine has this much, and sums below it cannot overflow.
const LARGEST_SIZE: u64 = 1 << 46;

/// Where each part of an [`Image`] lies in one stretch of memory. Offsets count from its start.
pub struct Layout<'i> {
    image: &'i Image<'i>,
    relocator: &'i dyn Relocator,
    /// By section, unless a running program has no use for it.
    sections: Vec<Option<u64>>,
    /// By symbol.
    symbols: Vec<Slots>,
    /// Where what has to be executable ends.
    pub code_end: u64,
    /// Where what the program may write starts. Both are multiples of the page size.
    pub data_start: u64,
    /// The size of it all, in whole pages.
    pub size: u64,
    /// What its address has to be a multiple of.
    pub alignment: u64,
    /// What each thread's copy of the thread-local variables starts as.
    pub thread_template: Range<u64>,
    /// What the address of such a copy has to be a multiple of.
    pub thread_alignment: u64,
}

/// The offsets of a symbol, and of what relocations reach it through.
#[derive(Clone, Copy, Default)]
struct Slots {
    own: Option<u64>,
    stub: Option<u64>,
    entry: Option<u64>,
}

/// A symbol of a [`Layout`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LinkedSymbol<'i> {
    /// Its name.
    pub name: &'i str,
    /// Where it lies, unless another module has to define it.
    pub offset: Option<u64>,
    /// Its size in bytes.
    pub size: u64,
    /// Whether other modules can name it.
    pub is_global: bool,
    /// Whether another module's definition takes the place of this one, or none is needed.
    pub is_weak: bool,
    /// Whether it is defined as a function.
    pub is_code: bool,
    /// Whether each thread has its own.
    pub is_thread_local: bool,
    /// What it takes and gives, if it is a function and that is known.
    pub signature: Option<&'i Signature>,
}

/// Where a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// At this address.
    Address(u64),
    /// Where `__tls_get_addr` finds it from these words.
    ThreadLocal([u64; 2]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Code,
    Constants,
    ThreadTemplate,
    Data,
}

impl Segment {
    fn of(section: &Section<'_>) -> Result<Option<Segment>, Error> {
        let is_constant = section.name.starts_with(".data.rel.ro")
            || matches!(section.ty, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY);
        Ok(Some(match (section.has(elf::SHF_EXECINSTR), section.has(elf::SHF_WRITE)) {
            _ if !section.has(elf::SHF_ALLOC) => return Ok(None),
            _ if section.has(elf::SHF_TLS) => Segment::ThreadTemplate,
            (true, true) => {
                let name = section.name;
                return Err(Error::Link(format!(
                    "the section `{name}` has both code and variables"
                )));
            }
            (true, false) => Segment::Code,
            (false, true) if !is_constant => Segment::Data,
            (false, _) => Segment::Constants,
        }))
    }
}

impl<'i> Layout<'i> {
    /// Lays out an image for pages of this size, which is a power of two.
    pub fn new(image: &'i Image<'i>, page: u64) -> Result<Layout<'i>, Error> {
        let relocator =
            image.relocator.ok_or_else(|| Error::Link("its target has no relocator".into()))?;
        let mut layout = Layout {
            image,
            relocator,
            sections: vec![None; image.sections.len()],
            symbols: vec![Slots::default(); image.symbols.len()],
            code_end: 0,
            data_start: 0,
            size: 0,
            alignment: page,
            thread_template: 0..0,
            thread_alignment: 1,
        };
        layout.place(Segment::Code)?;
        layout.place_slots(&[Route::Call])?;
        let code_size = layout.size;
        layout.code_end = code_size.next_multiple_of(page);
        layout.place_constants()?;
        // A small module saves a page, and a system call, if its constants lie beside its code.
        if layout.size > page {
            layout.size = layout.code_end;
            layout.symbols.iter_mut().for_each(|slots| slots.entry = None);
            layout.place_constants()?;
        }
        layout.data_start = layout.reserve(0, page)?;
        layout.place(Segment::Data)?;
        for (index, symbol) in image.symbols.iter().enumerate() {
            layout.symbols[index].own = match symbol.home {
                Home::Elsewhere => None,
                Home::At(at) => {
                    layout.sections[at.section.index()].map(|it| it.wrapping_add(at.offset))
                }
                Home::Common(alignment) => Some(layout.reserve(symbol.size, alignment)?),
            };
        }
        layout.size = layout.size.max(1).next_multiple_of(page);
        Ok(layout)
    }

    /// The symbols that it defines, and those that it needs.
    pub fn symbols(&self) -> impl Iterator<Item = LinkedSymbol<'i>> {
        self.image.symbols.iter().zip(&self.symbols).map(|(symbol, slots)| linked(symbol, slots))
    }

    /// Where its unwind tables start, which end in a word of zeros.
    pub fn unwind_tables(&self) -> Option<u64> {
        self.sections[self.image.sections.iter().position(is_unwind_tables)?]
    }

    /// The offsets of the words that point to its constructors, in the order in which they run.
    pub fn constructors(&self) -> Vec<u64> {
        self.array(elf::SHT_INIT_ARRAY)
    }

    /// The same for its destructors, which run from the last to the first.
    pub fn destructors(&self) -> Vec<u64> {
        self.array(elf::SHT_FINI_ARRAY)
    }

    fn array(&self, ty: elf::SectionType) -> Vec<u64> {
        let all = self.image.sections.iter().zip(&self.sections);
        let mut parts = Vec::from_iter(all.filter(|it| it.0.ty == ty));
        let priority = |name: &str| name.rsplit('.').next()?.parse::<u32>().ok();
        parts.sort_by_key(|(section, _)| priority(section.name).unwrap_or(u32::MAX));
        let words = |(section, start): (&Section<'_>, &Option<u64>)| {
            start.map(|start| (0..section.size / 8).map(move |index| start + 8 * index))
        };
        parts.into_iter().filter_map(words).flatten().collect()
    }

    fn place_constants(&mut self) -> Result<(), Error> {
        self.place(Segment::Constants)?;
        self.place_slots(&[Route::Table, Route::ThreadLocal])?;
        let own = self.image.sections.iter().filter(|it| it.has(elf::SHF_TLS));
        self.thread_alignment = own.map(|it| it.alignment).max().unwrap_or(1);
        let start = self.reserve(0, self.thread_alignment)?;
        self.place(Segment::ThreadTemplate)?;
        self.thread_template = start..self.size;
        Ok(())
    }

    fn place(&mut self, segment: Segment) -> Result<(), Error> {
        // With the zeros last, as much as can be is near the code.
        for is_zeros in [false, true] {
            for (index, section) in self.image.sections.iter().enumerate() {
                if section.is_zeros() == is_zeros && Segment::of(section)? == Some(segment) {
                    let size = section.size + if is_unwind_tables(section) { 4 } else { 0 };
                    self.sections[index] = Some(self.reserve(size, section.alignment)?);
                }
            }
        }
        Ok(())
    }

    /// Makes room for the stubs or the table entries that relocations of these routes may need.
    fn place_slots(&mut self, routes: &[Route]) -> Result<(), Error> {
        let (image, relocator) = (self.image, self.relocator);
        for fixup in image.sections.iter().flat_map(|it| &it.relocations) {
            let Anchor::Symbol(id) = fixup.anchor else { continue };
            let (symbol, mut slots) = (&image.symbols[id.index()], self.symbols[id.index()]);
            let may_be_far =
                matches!(symbol.home, Home::Elsewhere) || symbol.binding == elf::STB_WEAK;
            let (slot, size) = match relocator.route(fixup.kind, fixup.addend) {
                Some(route) if !routes.contains(&route) => continue,
                Some(Route::Call) if may_be_far => (&mut slots.stub, relocator.stub().len() + 8),
                Some(Route::Table) => (&mut slots.entry, 8),
                Some(Route::ThreadLocal) => (&mut slots.entry, 16),
                _ => continue,
            };
            if slot.is_none() {
                *slot = Some(self.reserve(size as u64, 8)?);
                self.symbols[id.index()] = slots;
            }
        }
        Ok(())
    }

    fn reserve(&mut self, size: u64, alignment: u64) -> Result<u64, Error> {
        let start = self.size.next_multiple_of(alignment);
        (self.size, self.alignment) = (start.saturating_add(size), self.alignment.max(alignment));
        match self.size < LARGEST_SIZE {
            true => Ok(start),
            false => Err(Error::Link("its data is larger than any memory".into())),
        }
    }
}

impl std::fmt::Debug for Layout<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.symbols()).finish()
    }
}

fn is_unwind_tables(section: &Section<'_>) -> bool {
    section.name == ".eh_frame"
}

fn linked<'i>(symbol: &'i Symbol<'_>, slots: &Slots) -> LinkedSymbol<'i> {
    LinkedSymbol {
        name: &symbol.name,
        offset: slots.own,
        size: symbol.size,
        is_global: symbol.binding != elf::STB_LOCAL,
        is_weak: symbol.binding == elf::STB_WEAK || matches!(symbol.home, Home::Common(_)),
        is_code: symbol.kind == elf::STT_FUNC,
        is_thread_local: symbol.kind == elf::STT_TLS,
        signature: symbol.signature,
    }
}
