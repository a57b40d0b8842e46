//! The statements about where opcodes can be used.

use rustc_hash::FxHashMap;

use super::Parser;
use super::cursor::{Result, Token};
use crate::machine::usage::{Alternative, BaseOffset};

impl Parser<'_> {
    pub(super) fn mode(&mut self) -> Result<()> {
        let list = self.features()?;
        self.machine.usage.modes.to_mut().extend(list);
        Ok(())
    }

    pub(super) fn available(&mut self) -> Result<()> {
        let opcodes = self.opcode_list()?;
        if !self.cursor.at_keyword("if") {
            return Err(self.cursor.unexpected("`if` and features"));
        }
        let (condition, count) = (self.condition()?, self.machine.opcode_count());
        let usage = &mut self.machine.usage;
        let (firsts, all) = (usage.alternative_of.to_mut(), usage.alternatives.to_mut());
        firsts.resize(count, 0);
        // Opcodes that had the same alternatives go on sharing them.
        let mut extended = FxHashMap::default();
        for opcode in opcodes {
            let next = firsts[opcode];
            firsts[opcode] = *extended.entry(next).or_insert_with(|| {
                all.push(Alternative { condition, next });
                all.len() as u32
            });
        }
        Ok(())
    }

    pub(super) fn offset(&mut self) -> Result<()> {
        let start = self.cursor.position();
        let mut part = |name: &str| match self.cursor.eat_keyword(name) {
            true => self.cursor.argument(),
            false => Err(self.cursor.unexpected(&format!("`{name}`"))),
        };
        let new = BaseOffset { after: part("after")?, unit: part("unit")?, bytes: part("bytes")? };
        let offsets = self.machine.usage.offsets.to_mut();
        let place = offsets.iter().position(|&known| known == new).unwrap_or_else(|| {
            offsets.push(new);
            offsets.len() - 1
        });
        let Ok(place) = u8::try_from(place + 1) else {
            let message = "this is one kind of offset too many: the limit is 255".to_owned();
            return Err(self.cursor.error(self.cursor.span_from(start), message));
        };
        self.cursor.expect(Token::Colon, "`:`")?;
        let (opcodes, count) = (self.opcode_list()?, self.machine.opcode_count());
        let places = self.machine.usage.offset_of.to_mut();
        places.resize(count, 0);
        opcodes.into_iter().for_each(|opcode| places[opcode] = place);
        Ok(())
    }

    fn opcode_list(&mut self) -> Result<Vec<usize>> {
        let mut list = Vec::new();
        while list.is_empty() || self.cursor.at(Token::Word) && !self.cursor.at_keyword("if") {
            list.push(self.cursor.known("opcode", &self.machine.opcodes.names)?);
        }
        Ok(list)
    }
}
