//! Copies an image to its place, and applies its relocations.

use dagmir_core::spelling::spell;

use super::{Binding, Layout, LinkedSymbol, Route};
use crate::Error;
use crate::elf::image::{Anchor, Fixup, Home, Section};

struct Linker<'l> {
    layout: &'l Layout<'l>,
    base: u64,
    /// By symbol.
    bindings: Vec<Binding>,
}

impl Layout<'_> {
    /// Fills [`Layout::size`] bytes of zeros, which the program will see at the address `base`.
    ///
    /// `bind` is asked about each symbol in turn. Where it gives nothing, one that the image defines
    /// is at its own place, and one that is weak is null.
    ///
    /// # Panics
    /// If there are fewer bytes.
    pub fn write(
        &self,
        memory: &mut [u8],
        base: u64,
        mut bind: impl FnMut(&LinkedSymbol<'_>) -> Option<Binding>,
    ) -> Result<(), Error> {
        let (mut bindings, mut missing) = (Vec::with_capacity(self.symbols.len()), Vec::new());
        for (symbol, slots) in self.symbols().zip(&self.symbols) {
            let own = symbol.offset.map(|offset| Binding::Address(base.wrapping_add(offset)));
            let found = bind(&symbol).or(own).or(symbol.is_weak.then_some(Binding::Address(0)));
            missing.extend(found.is_none().then(|| spell(symbol.name).into_owned()));
            bindings.push(found.unwrap_or(Binding::Address(0)));
            let mut store =
                |at: u64, bytes: &[u8]| memory[at as usize..][..bytes.len()].copy_from_slice(bytes);
            match (found, symbol.is_thread_local) {
                (None, _) => {}
                (Some(Binding::Address(address)), false) => {
                    let stub = self.relocator.stub();
                    slots.stub.into_iter().for_each(|at| store(at, stub));
                    let words = slots.stub.map(|at| at + stub.len() as u64).into_iter();
                    words.chain(slots.entry).for_each(|at| store(at, &address.to_le_bytes()));
                }
                (Some(Binding::ThreadLocal(words)), true) => {
                    let bytes = words.map(u64::to_le_bytes);
                    slots.entry.into_iter().for_each(|at| store(at, bytes.as_flattened()));
                }
                _ => {
                    let why = "is thread-local in one place, and not in another";
                    return Err(Error::about(&spell(symbol.name), why));
                }
            }
        }
        if !missing.is_empty() {
            return Err(Error::Undefined(missing));
        }
        let linker = Linker { layout: self, base, bindings };
        for (section, &start) in self.image.sections.iter().zip(&self.sections) {
            let Some(start) = start else { continue };
            let bytes = &mut memory[start as usize..][..section.bytes.len()];
            bytes.copy_from_slice(&section.bytes);
            for fixup in &section.relocations {
                linker.relocate(
                    section,
                    base + start,
                    fixup,
                    &mut bytes[fixup.offset as usize..],
                )?;
            }
        }
        Ok(())
    }
}

impl Linker<'_> {
    fn relocate(
        &self,
        section: &Section<'_>,
        start: u64,
        own: &Fixup,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        let relocator = self.layout.relocator;
        let route_of = |fixup: &Fixup| relocator.route(fixup.kind, fixup.addend);
        let fixup = match route_of(own) {
            Some(Route::Paired) => self.partner(section, own).unwrap_or(own),
            _ => own,
        };
        let (route, slots) = match fixup.anchor {
            Anchor::Symbol(id) => (route_of(fixup), self.layout.symbols[id.index()]),
            Anchor::Section(_) => (route_of(fixup), Default::default()),
        };
        let in_memory = |offset: u64| self.base + offset;
        let value = match (route, fixup.anchor) {
            (Some(Route::Direct | Route::Call), Anchor::Section(id)) => {
                self.layout.sections[id.index()].map(in_memory)
            }
            (Some(route), Anchor::Symbol(id)) => match (route, self.bindings[id.index()]) {
                (Route::Direct | Route::Call, Binding::Address(address)) => Some(address),
                (Route::Table, Binding::Address(_))
                | (Route::ThreadLocal, Binding::ThreadLocal(_)) => slots.entry.map(in_memory),
                _ => None,
            },
            _ => None,
        };
        let Some(value) = value else {
            let why =
                format!("is named by relocation {}, which takes a system's linker", own.kind.0);
            return Err(self.fault(fixup, &why));
        };
        let mut apply = |value: u64| {
            let value = value.wrapping_add_signed(fixup.addend);
            relocator.apply(own.kind, value, start + fixup.offset, bytes)
        };
        let stub = slots.stub.filter(|_| route == Some(Route::Call)).map(in_memory);
        let why = match (slots.own, fixup.anchor) {
            (None, Anchor::Symbol(_)) => {
                "is out of reach of the code that takes it to be near: \
                load its address from the global offset table"
            }
            _ => "lies at an address that an instruction or a pointer to it cannot hold",
        };
        apply(value).or_else(|| apply(stub?)).ok_or_else(|| self.fault(fixup, why))
    }

    /// The relocation of the instruction that this one's symbol marks.
    fn partner<'s>(&self, section: &'s Section<'_>, fixup: &Fixup) -> Option<&'s Fixup> {
        let Anchor::Symbol(id) = fixup.anchor else { return None };
        let Home::At(place) = self.layout.image.symbols[id.index()].home else { return None };
        let position = section.relocations.binary_search_by_key(&place.offset, |it| it.offset);
        section.relocations.get(position.ok()?)
    }

    #[cold]
    fn fault(&self, fixup: &Fixup, why: &str) -> Error {
        let image = self.layout.image;
        match fixup.anchor {
            Anchor::Symbol(id) => Error::about(&spell(&image.symbols[id.index()].name), why),
            Anchor::Section(id) => {
                Error::Link(format!("the section `{}` {why}", image.sections[id.index()].name))
            }
        }
    }
}
