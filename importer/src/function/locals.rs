//! The names of a function's values and blocks, which can be used before they are defined.

use std::ops::Range;

use dagmir_dag::{Block, Slot, Value};
use dagmir_mir::text::{ParseErrorKind, UnknownName};
use rustc_hash::FxHashMap;

use super::{Reader, Values};
use crate::Result;
use crate::types::Ty;

const LABEL: Ty = Ty::Other("label");

/// What stands for a name.
#[derive(Clone)]
pub(super) enum Held {
    Value(Value),
    /// The values of an aggregate, in the pool.
    Values(Range<u32>),
    /// The address of a stack object, which each block that needs it makes for itself.
    Slot(Slot),
    Block(Block),
}

#[derive(Clone)]
struct Local {
    ty: Ty,
    held: Held,
    /// Where it was first used, until it is defined.
    awaited: Option<usize>,
}

pub(super) struct Locals<'s> {
    numbered: Vec<Option<Local>>,
    named: FxHashMap<&'s str, Option<Local>>,
    /// Numbers from here on are looked up as names, so that a large one takes no room.
    most_numbers: usize,
    /// The number of the next value or block that has no name.
    next_number: usize,
    awaited: usize,
    pub(super) pool: Vec<Value>,
}

impl<'s> Locals<'s> {
    pub(super) fn new(text_length: usize) -> Locals<'s> {
        let (numbered, named, next_number, awaited, pool) = Default::default();
        Locals { numbered, named, most_numbers: text_length + 1024, next_number, awaited, pool }
    }

    #[inline]
    fn number(&self, name: &str) -> Option<usize> {
        name.as_bytes().first().filter(|first| first.is_ascii_digit())?;
        name.parse().ok().filter(|&number| number < self.most_numbers)
    }

    /// What stands for a name that has been used or defined.
    pub(super) fn known(&self, name: &str) -> Option<Held> {
        let local = match self.number(name) {
            Some(number) => self.numbered.get(number),
            None => self.named.get(name),
        };
        Some(local?.as_ref()?.held.clone())
    }

    #[inline]
    fn entry(&mut self, name: &'s str, number: Option<usize>) -> &mut Option<Local> {
        let Some(number) = number else { return self.named.entry(name).or_default() };
        if number >= self.numbered.len() {
            self.numbered.resize(number + 1, None);
        }
        &mut self.numbered[number]
    }
}

impl<'s> Reader<'s, '_, '_> {
    /// What stands for a name that is used as `ty`, at `start`.
    #[inline]
    pub(super) fn local(&mut self, name: &'s str, ty: Ty, start: usize) -> Result<Held> {
        let number = self.locals.number(name);
        match self.locals.entry(name, number) {
            Some(known) if self.p.types.agree(known.ty, ty) => Ok(known.held.clone()),
            Some(known) => Err(self.p.mistyped(start, known.ty, ty)),
            None => self.await_local(name, ty, start),
        }
    }

    fn await_local(&mut self, name: &'s str, ty: Ty, start: usize) -> Result<Held> {
        let held = match ty {
            LABEL => Held::Block(self.f.block()),
            _ => {
                let values: Values =
                    self.leaves(ty)?.iter().map(|leaf| self.f.placeholder(leaf.1)).collect();
                self.hold(ty, &values)
            }
        };
        self.locals.awaited += 1;
        let number = self.locals.number(name);
        *self.locals.entry(name, number) =
            Some(Local { ty, held: held.clone(), awaited: Some(start) });
        Ok(held)
    }

    /// Gives the next number to what has no name.
    #[inline]
    pub(super) fn define(&mut self, name: Option<&'s str>, ty: Ty, held: Held) -> Result<()> {
        let number = name.map_or(Some(self.locals.next_number), |name| self.locals.number(name));
        self.locals.next_number =
            self.locals.next_number.max(number.map_or(0, |number| number + 1));
        let new = Local { ty, held: held.clone(), awaited: None };
        let Some(earlier) = self.locals.entry(name.unwrap_or_default(), number).replace(new) else {
            return Ok(());
        };
        let Some(first_use) = earlier.awaited else {
            let name = format!("%{}", name.unwrap_or_default());
            return Err(self
                .p
                .lex
                .error_from(self.start, ParseErrorKind::Duplicate { what: "the name", name }));
        };
        self.locals.awaited -= 1;
        if !self.p.types.agree(earlier.ty, ty) {
            let [found, wanted] = [ty, earlier.ty].map(|ty| self.p.types.spelling(ty));
            return Err(self.p.lex.error(
                first_use..first_use + 1,
                format!("this is {found}, where {wanted} is needed"),
            ));
        }
        let pairs = self.values_of(&earlier.held).into_iter().zip(self.values_of(&held));
        pairs.for_each(|(placeholder, value)| self.f.resolve(placeholder, value));
        Ok(())
    }

    /// Reads `%name` as a block.
    #[inline]
    pub(super) fn block(&mut self) -> Result<Block> {
        let (start, name) = (self.p.lex.offset(), self.p.lex.name(b'%')?);
        self.block_named(name, start)
    }

    #[inline]
    fn block_named(&mut self, name: &'s str, start: usize) -> Result<Block> {
        match self.local(name, LABEL, start)? {
            Held::Block(block) => Ok(block),
            _ => Err(self.p.lex.error_from(start, "this is no block")),
        }
    }

    pub(super) fn start_block(&mut self, name: Option<&'s str>, is_first: bool) -> Result<()> {
        let number = name.map_or(Some(self.locals.next_number), |name| self.locals.number(name));
        let block = match self.locals.entry(name.unwrap_or_default(), number) {
            Some(Local { held: Held::Block(block), .. }) => *block,
            _ if is_first => self.f.current_block(),
            _ => self.f.block(),
        };
        self.f.switch_to(block);
        (self.has_ended, self.has_begun) = (false, false);
        self.define(name, LABEL, Held::Block(block))
    }

    /// Marks the blocks whose addresses are taken, and checks that all that is used is defined.
    pub(super) fn finish_locals(&mut self) -> Result<()> {
        let own = self
            .file
            .globals()
            .find(self.heading.name)
            .and_then(|id| self.file.exported_blocks.get(&id));
        for &(name, start) in own.into_iter().flatten() {
            self.f.export_block(self.block_named(name, start)?, name);
        }
        if self.locals.awaited == 0 {
            return Ok(());
        }
        let numbered = self
            .locals
            .numbered
            .iter()
            .enumerate()
            .map(|(number, local)| (number.to_string(), local));
        let all = Vec::from_iter(
            numbered
                .chain(self.locals.named.iter().map(|(name, local)| ((*name).to_owned(), local))),
        );
        let awaited = |(name, local): &(String, &Option<Local>)| {
            Some((local.as_ref()?.awaited?, name.clone(), local.as_ref()?.ty == LABEL))
        };
        let Some((start, name, is_block)) = all.iter().filter_map(awaited).min() else {
            return Ok(());
        };
        let mut known = Vec::from_iter(
            all.iter()
                .filter(|it| it.1.is_some() && awaited(it).is_none())
                .map(|it| format!("%{}", it.0)),
        );
        known.sort();
        let unknown =
            UnknownName::new(if is_block { "block" } else { "value" }, &format!("%{name}"), known);
        Err(self.p.lex.error(start..start + 1, unknown))
    }
}
