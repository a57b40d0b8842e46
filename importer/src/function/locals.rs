//! The names of a function's values and blocks, which can be used before they are defined.

use dagmir_dag::{Block, Slot, Value};
use dagmir_mir::text::{ParseErrorKind, UnknownName};
use rustc_hash::FxHashMap;

use super::{Reader, Values};
use crate::Result;
use crate::lexer::leading_number;
use crate::types::Ty;

/// What stands for a name.
#[derive(Clone, Copy)]
pub(super) enum Held {
    Value(Value),
    /// The values of an aggregate, by where they start and end in the pool.
    Values(u32, u32),
    /// The address of a stack object, which each block that needs it makes for itself.
    Slot(Slot),
    Block(Block),
}

/// A name that has been looked up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    Number(u32),
    /// By its position among those that are no numbers.
    Word(u32),
}

#[derive(Clone, Copy)]
struct Local {
    ty: Ty,
    held: Held,
    /// Where it was first used, until it is defined.
    awaited: Option<u32>,
}

pub(super) struct Locals<'s> {
    numbered: Vec<Option<Local>>,
    named: Vec<Option<Local>>,
    positions: FxHashMap<&'s [u8], u32>,
    /// Numbers from here on are looked up as names, so that a large one takes no room.
    most_numbers: u64,
    /// The number of the next value or block that has no name.
    next_number: u32,
    awaited: usize,
    pub(super) pool: Vec<Value>,
}

impl<'s> Locals<'s> {
    pub(super) fn new(text_length: usize) -> Locals<'s> {
        Locals {
            numbered: Vec::new(),
            named: Vec::new(),
            positions: FxHashMap::default(),
            most_numbers: text_length as u64 + 1024,
            next_number: 0,
            awaited: 0,
            pool: Vec::new(),
        }
    }

    #[inline]
    fn number(&self, text: &[u8]) -> Option<Name> {
        let number = leading_number(text).filter(|it| it.0 < self.most_numbers)?.0;
        Some(Name::Number(number as u32))
    }

    pub(super) fn name(&mut self, text: &'s [u8]) -> Name {
        if let Some(number) = self.number(text) {
            return number;
        }
        if self.named.is_empty() {
            // About so many bytes of text go with each name.
            let count = (self.most_numbers as usize - 1024) / 96 + 8;
            self.named.reserve(count);
            self.positions.reserve(count);
        }
        Name::Word(*self.positions.entry(text).or_insert_with(|| {
            self.named.push(None);
            self.named.len() as u32 - 1
        }))
    }

    /// What stands for a name that has been used or defined.
    pub(super) fn known(&self, text: &[u8]) -> Option<Held> {
        let name = self.number(text).or_else(|| Some(Name::Word(*self.positions.get(text)?)))?;
        Some(self.get(name)?.held)
    }

    #[inline]
    fn get(&self, name: Name) -> Option<&Local> {
        let (all, position) = match name {
            Name::Number(number) => (&self.numbered, number),
            Name::Word(position) => (&self.named, position),
        };
        all.get(position as usize)?.as_ref()
    }

    #[inline]
    fn replace(&mut self, name: Name, local: Local) -> Option<Local> {
        match name {
            Name::Number(number) => {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize(number as usize + 32, None);
                }
                self.numbered[number as usize].replace(local)
            }
            Name::Word(position) => self.named[position as usize].replace(local),
        }
    }

    /// Each that has been used or defined, with its spelling.
    fn spelled(&self) -> impl Iterator<Item = (Name, String, &Local)> {
        let numbers = (0..self.numbered.len() as u32).map(|it| (Name::Number(it), it.to_string()));
        let words = (self.positions.iter())
            .map(|(text, &position)| (Name::Word(position), String::from_utf8_lossy(text).into()));
        let all = numbers.chain(words);
        all.filter_map(|(name, text)| Some((name, format!("%{text}"), self.get(name)?)))
    }
}

impl Reader<'_, '_, '_> {
    /// Reads `%name`.
    pub(super) fn read_name(&mut self) -> Result<Name> {
        let before = self.p.lex;
        if let Some(number) = self.p.lex.numbered(b'%') {
            if number < self.locals.most_numbers {
                return Ok(Name::Number(number as u32));
            }
            self.p.lex = before;
        }
        Ok(self.locals.name(self.p.lex.name_bytes(b'%')?))
    }

    /// What stands for a name that is used as `ty`, at `start`.
    #[inline]
    pub(super) fn local(&mut self, name: Name, ty: Ty, start: usize) -> Result<Held> {
        match self.locals.get(name) {
            Some(known) if self.p.types.agree(known.ty, ty) => Ok(known.held),
            Some(known) => Err(self.p.mistyped(start, known.ty, ty)),
            None => self.await_local(name, ty, start),
        }
    }

    #[inline(never)]
    fn await_local(&mut self, name: Name, ty: Ty, start: usize) -> Result<Held> {
        let held = match ty {
            Ty::Label => Held::Block(self.f.block()),
            _ => {
                let values: Values =
                    self.leaves(ty)?.iter().map(|leaf| self.f.placeholder(leaf.1)).collect();
                self.hold(ty, &values)
            }
        };
        self.locals.awaited += 1;
        self.locals.replace(name, Local { ty, held, awaited: Some(start as u32) });
        Ok(held)
    }

    /// Gives the next number to what has no name.
    #[inline]
    pub(super) fn define(&mut self, name: Option<Name>, ty: Ty, held: Held) -> Result<()> {
        let name = name.unwrap_or(Name::Number(self.locals.next_number));
        if let Name::Number(number) = name {
            self.locals.next_number = self.locals.next_number.max(number + 1);
        }
        match self.locals.replace(name, Local { ty, held, awaited: None }) {
            Some(earlier) => self.take_over(name, earlier, ty, held),
            None => Ok(()),
        }
    }

    /// Has a definition take the place of what has stood for its name.
    #[inline(never)]
    fn take_over(&mut self, name: Name, earlier: Local, ty: Ty, held: Held) -> Result<()> {
        let Some(first_use) = earlier.awaited.map(|start| start as usize) else {
            let name = self.locals.spelled().find(|it| it.0 == name).map(|it| it.1);
            let kind =
                ParseErrorKind::Duplicate { what: "the name", name: name.unwrap_or_default() };
            return Err(self.p.lex.error_from(self.start, kind));
        };
        self.locals.awaited -= 1;
        if !self.p.types.agree(earlier.ty, ty) {
            let [found, wanted] = [ty, earlier.ty].map(|ty| self.p.types.spelling(ty));
            return Err(self.p.lex.error(
                first_use..first_use + 1,
                format!("this is {found}, where {wanted} is needed"),
            ));
        }
        if ty != Ty::Label {
            let pairs = self.values_of(earlier.held).into_iter().zip(self.values_of(held));
            pairs.for_each(|(placeholder, value)| self.f.resolve(placeholder, value));
        }
        Ok(())
    }

    /// Reads `%name` as a block.
    pub(super) fn block(&mut self) -> Result<Block> {
        let (start, name) = (self.p.lex.offset(), self.read_name()?);
        self.block_named(name, start)
    }

    #[inline]
    fn block_named(&mut self, name: Name, start: usize) -> Result<Block> {
        match self.local(name, Ty::Label, start)? {
            Held::Block(block) => Ok(block),
            _ => Err(self.p.lex.error_from(start, "this is no block")),
        }
    }

    pub(super) fn start_block(&mut self, name: Option<Name>, is_first: bool) -> Result<()> {
        let block = match self.locals.get(name.unwrap_or(Name::Number(self.locals.next_number))) {
            Some(Local { held: Held::Block(block), .. }) => *block,
            _ if is_first => self.f.current_block(),
            _ => self.f.block(),
        };
        self.f.switch_to(block);
        (self.has_ended, self.has_begun) = (false, false);
        self.define(name, Ty::Label, Held::Block(block))
    }

    /// Marks the blocks whose addresses are taken, and checks that all that is used is defined.
    pub(super) fn finish_locals(&mut self) -> Result<()> {
        let own = self
            .file
            .globals()
            .find(self.heading.name)
            .and_then(|id| self.file.exported_blocks.get(&id));
        for &(text, start) in own.into_iter().flatten() {
            let name = self.locals.name(text.as_bytes());
            self.f.export_block(self.block_named(name, start)?, text);
        }
        if self.locals.awaited == 0 {
            return Ok(());
        }
        let awaited = self.locals.spelled().filter_map(|(_, name, local)| {
            Some((local.awaited? as usize, name, local.ty == Ty::Label))
        });
        let Some((start, name, is_block)) = awaited.min() else { return Ok(()) };
        let defined = self.locals.spelled().filter(|it| it.2.awaited.is_none());
        let mut known = Vec::from_iter(defined.map(|it| it.1));
        known.sort();
        let unknown = UnknownName::new(if is_block { "block" } else { "value" }, &name, known);
        Err(self.p.lex.error(start..start + 1, unknown))
    }
}
