//! The symbol table, and how relocations name things.

use std::borrow::Cow;
use std::sync::LazyLock;

use dagmir_core::spelling::unquote;
use dagmir_core::{Global, GlobalKind, Label, Linkage, Locality, Visibility};
use object::elf;

use super::image::{Anchor, Home, Symbol, SymbolId};
use super::{Outcome, Place, Reference, Writer};

/// What the file has for one of the module's globals.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) place: Option<Place>,
    pub(super) size: u64,
    pub(super) is_code: bool,
    /// Private and undefined globals get one only when a relocation needs it.
    pub(super) symbol: Option<SymbolId>,
}

/// What a relocation may name in place of a global's own symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shortcut {
    None,
    /// Its place, if it has no symbol. All who keep an address must agree on it.
    IfPrivate,
    /// Also if it is promised to be near. The linker would not know, and in a shared library would
    /// refuse the instruction.
    IfLocal,
}

impl<'m> Writer<'m> {
    pub(super) fn define(&mut self, name: &str, mut entry: Entry) -> Outcome<()> {
        let id = self.globals.find(name);
        let earlier = match id {
            Some(id) => self.entries[id.index()].place.is_some(),
            None => self.strangers.contains_key(name),
        };
        if earlier {
            return Err("is defined twice".into());
        }
        let Some(id) = id else {
            let symbol = self.add_symbol(name, &STRANGER, entry)?;
            self.strangers.insert(name.into(), symbol);
            return Ok(());
        };
        let global = &self.globals[id];
        if global.linkage != Linkage::Private {
            entry.symbol = Some(self.add_symbol(name, global, entry)?);
        }
        self.entries[id.index()] = entry;
        Ok(())
    }

    /// Where a label lies, if this file has it.
    pub(super) fn place_of(&self, label: &Label) -> Option<Place> {
        match label {
            Label::Global(name) => self.entries[self.globals.find(name)?.index()].place,
            Label::Block(_) => self.blocks.get(label).copied(),
        }
    }

    pub(super) fn refer(&mut self, label: &Label, shortcut: Shortcut) -> Outcome<Reference> {
        let name = match label {
            Label::Global(name) => name,
            Label::Block(block) => {
                let lost = || format!("names `blockaddress({block})`, which no code has");
                return Ok(self.refer_to_place(self.place_of(label).ok_or_else(lost)?, shortcut));
            }
        };
        let explain = |why| format!("names `@{name}`, which {why}");
        let Some(id) = self.globals.find(name) else {
            if !self.strangers.contains_key(name) {
                let symbol = self.add_symbol(name, &STRANGER, Entry::default()).map_err(explain)?;
                self.strangers.insert(name.clone(), symbol);
            }
            return Ok((Anchor::Symbol(self.strangers[name]), 0));
        };
        let (global, entry) = (&self.globals[id], self.entries[id.index()]);
        let takes_shortcut = match global.linkage {
            Linkage::Private => shortcut != Shortcut::None,
            Linkage::External => {
                shortcut == Shortcut::IfLocal
                    && global.locality() == Locality::Local
                    && global.comdat.is_none()
                    && global.visibility != Visibility::Hidden
            }
            _ => false,
        };
        match (entry.place, entry.symbol) {
            (Some(place), _) if takes_shortcut => Ok(self.refer_to_place(place, shortcut)),
            (_, Some(symbol)) => Ok((Anchor::Symbol(symbol), 0)),
            (_, None) => {
                let symbol = self.add_symbol(name, global, entry).map_err(explain)?;
                self.entries[id.index()].symbol = Some(symbol);
                Ok((Anchor::Symbol(symbol), 0))
            }
        }
    }

    pub(super) fn refer_to_place(&mut self, place: Place, shortcut: Shortcut) -> Reference {
        if shortcut != Shortcut::None {
            return (Anchor::Section(place.section), place.offset.cast_signed());
        }
        // Linkers discard the symbols whose names start like this.
        (Anchor::Symbol(self.image.add_symbol(Symbol::label(".L0", place))), 0)
    }

    pub(super) fn add_symbol(
        &mut self,
        name: &str,
        global: &'m Global,
        entry: Entry,
    ) -> Outcome<SymbolId> {
        let binding = match global.linkage {
            Linkage::Internal | Linkage::Private if entry.place.is_some() => elf::STB_LOCAL,
            Linkage::Weak => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        let kind = match entry.place {
            _ if global.is_thread_local => elf::STT_TLS,
            _ if entry.is_code => elf::STT_FUNC,
            None if global.linkage != Linkage::Common => elf::STT_NOTYPE,
            _ => elf::STT_OBJECT,
        };
        let visibility = match global.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        Ok(self.image.add_symbol(Symbol {
            name: linker_name(name)?,
            home: entry.place.map_or(Home::Elsewhere, Home::At),
            size: entry.size,
            binding,
            kind,
            visibility,
            signature: global.as_function().and_then(|it| it.signature.as_ref()),
        }))
    }
}

/// What is assumed of a name that the module does not declare.
static STRANGER: LazyLock<Global> = LazyLock::new(|| Global::declared(GlobalKind::Data(None)));

fn linker_name(spelled: &str) -> Outcome<Cow<'static, str>> {
    if !spelled.is_empty() && spelled.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(format!("__unnamed_{spelled}").into());
    }
    let name = unquote(spelled).map_err(|why| format!("cannot be the name of a symbol: {why}"))?;
    // IR marks with this byte a name that is not to be mangled.
    let name = name.strip_prefix('\u{1}').unwrap_or(&name);
    if name.is_empty() || name.contains('\0') {
        return Err("cannot be the name of a symbol".into());
    }
    Ok(name.to_owned().into())
}
