//! The statements about registers.

use logos::Span;

use super::Parser;
use super::cursor::{Result, Token, Word};
use crate::machine::SubRegIndex;
use crate::machine::registers::{IndexEntry, RegisterEntry};
use crate::machine::subtarget::ListRule;
use crate::machine::table::{Stretch, unstamped};

/// Leaves room for the units of aliases.
const REGISTER_LIMIT: usize = 65_000;
const INDEX_LIMIT: usize = 512;
const MASK_LIMIT: usize = 1024;
const ALIASED_LIMIT: usize = 256;

#[derive(Default)]
pub(super) struct Pending {
    /// For each register, from number 1.
    pub(super) parts: Vec<Vec<Part>>,
    /// How many registers the lists so far have named.
    pub(super) listed: usize,
    /// The `index = list` clauses of `parts` statements.
    pub(super) clauses: Vec<Span>,
    pub(super) aliases: Vec<Vec<u16>>,
    pub(super) masks: Vec<Vec<u16>>,
    pub(super) lanes_are_given: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Part {
    pub(super) index: u16,
    pub(super) clause: u32,
    pub(super) register: u16,
}

impl Pending {
    pub(super) fn parts_of(&self, register: u16) -> &[Part] {
        &self.parts[usize::from(register) - 1]
    }
}

impl Parser<'_> {
    pub(super) fn declare_registers(&mut self) -> Result<()> {
        loop {
            if self.cursor.at(Token::Pattern) {
                let pattern = self.cursor.advance();
                for name in self.expand(&pattern)? {
                    self.declare_register(&Word { text: &name, span: pattern.span.clone() })?;
                }
            } else {
                let name = self.cursor.word("a register's name, or a pattern such as `r{0..7}`")?;
                self.declare_register(&name)?;
            }
            if self.cursor.at(Token::LineEnd) || self.cursor.at(Token::FileEnd) {
                return Ok(());
            }
        }
    }

    fn declare_register(&mut self, name: &Word) -> Result<()> {
        let registers = &mut self.machine.registers;
        self.cursor.check_identifier(name, &["if", "none", "noreg"])?;
        self.cursor.check_lower_case(name)?;
        self.cursor.define(name, "register", &mut registers.names, REGISTER_LIMIT)?;
        registers.entries.to_mut().push(RegisterEntry::default());
        self.registers.parts.push(Vec::new());
        Ok(())
    }

    pub(super) fn constant(&mut self) -> Result<()> {
        for register in self.register_list()? {
            self.machine.registers.entries.to_mut()[usize::from(register) - 1].is_constant = 1;
        }
        Ok(())
    }

    pub(super) fn rounding(&mut self) -> Result<()> {
        self.cursor.expect(Token::Equals, "`=`")?;
        let list = self.register_list_or_none()?;
        let condition = self.condition()?;
        let features = &mut self.machine.features;
        let registers = Stretch::append(&mut features.rounding_lists, &unstamped(&list));
        features.rounding_rules.to_mut().push(ListRule { condition, registers });
        Ok(())
    }

    pub(super) fn scratch(&mut self) -> Result<()> {
        let list = self.register_list()?;
        self.machine.registers.scratch.to_mut().extend(unstamped(&list));
        Ok(())
    }

    pub(super) fn callee_saved(&mut self) -> Result<()> {
        let list = self.register_list()?;
        self.machine.registers.callee_saved.to_mut().extend(unstamped(&list));
        Ok(())
    }

    pub(super) fn live_out(&mut self) -> Result<()> {
        let list = self.register_list()?;
        self.machine.registers.live_outs.to_mut().extend(unstamped(&list));
        Ok(())
    }

    pub(super) fn alias(&mut self) -> Result<()> {
        let start = self.cursor.position();
        let list = self.register_list()?;
        if list.len() < 2 {
            return Err(self.cursor.unexpected("a second register"));
        }
        self.registers.aliases.push(list);
        if self.registers.aliases.iter().map(Vec::len).sum::<usize>() > ALIASED_LIMIT {
            let message = format!("all aliases together may name {ALIASED_LIMIT} registers");
            return Err(self.cursor.error(self.cursor.span_from(start), message));
        }
        Ok(())
    }

    pub(super) fn index(&mut self) -> Result<()> {
        let (cursor, registers) = (&mut self.cursor, &mut self.machine.registers);
        let name = cursor.word("the index's name")?;
        cursor.check_identifier(&name, &[])?;
        let number =
            cursor.define(&name, "sub-register index", &mut registers.index_names, INDEX_LIMIT)?;

        let (mut bits, mut offset, mut lanes) = (IndexEntry::UNKNOWN, IndexEntry::UNKNOWN, None);
        while let Some(word) = cursor.next_word() {
            match word.text {
                "bits" => bits = cursor.argument::<u16>()?.into(),
                "offset" => offset = cursor.argument::<u16>()?.into(),
                "lanes" => lanes = Some(cursor.argument()?),
                _ => return Err(cursor.unknown(&word, "property", ["bits", "offset", "lanes"])),
            }
        }
        if number > 0 && lanes.is_some() != self.registers.lanes_are_given {
            return Err(cursor.error(name.span, "give `lanes` for every index or for none"));
        }
        self.registers.lanes_are_given = lanes.is_some();
        let entry =
            IndexEntry { lanes: lanes.unwrap_or(0), runs: Default::default(), bits, offset };
        registers.indices.to_mut().push(entry);
        Ok(())
    }

    pub(super) fn parts(&mut self) -> Result<()> {
        let outers = self.register_list()?;
        self.cursor.expect(Token::Colon, "`:`")?;
        loop {
            self.parts_clause(&outers)?;
            if !self.cursor.eat(Token::Comma) {
                return Ok(());
            }
        }
    }

    fn parts_clause(&mut self, outers: &[u16]) -> Result<()> {
        let start = self.cursor.position();
        let names = &self.machine.registers.index_names;
        let index = SubRegIndex::new(
            self.machine.stamp,
            self.cursor.known("sub-register index", names)? + 1,
        )
        .raw();
        self.cursor.expect(Token::Equals, "`=`")?;
        let inners = self.register_list()?;
        let span = self.cursor.span_from(start);

        let pending = &mut self.registers;
        if inners.len() != outers.len() {
            let (needed, found) = (outers.len(), inners.len());
            let message =
                format!("expected one part for each of {needed} registers, found {found}");
            return Err(self.cursor.error(span, message));
        }
        let clause = pending.clauses.len() as u32;
        pending.clauses.push(span);
        for (&outer, register) in outers.iter().zip(inners) {
            pending.parts[usize::from(outer) - 1].push(Part { index, clause, register });
        }
        Ok(())
    }

    pub(super) fn mask(&mut self) -> Result<()> {
        let name = self.cursor.word("the mask's name")?;
        self.cursor.check_identifier(&name, &[])?;
        self.cursor.check_lower_case(&name)?;
        let names = &mut self.machine.registers.mask_names;
        self.cursor.define(&name, "register mask", names, MASK_LIMIT)?;
        self.cursor.expect(Token::Colon, "`:`")?;
        let preserved = self.register_list_or_none()?;
        self.registers.masks.push(preserved);
        Ok(())
    }
}
