//! The statements about features and processors.

use super::Parser;
use super::cursor::{Result, Token};
use crate::machine::names::Names;
use crate::machine::subtarget::Condition;
use crate::machine::table::Stretch;

impl Parser<'_> {
    pub(super) fn feature(&mut self) -> Result<()> {
        let name = self.cursor.word("the feature's name")?;
        // Reading these first keeps a feature from implying itself.
        let implied = self.optional_features()?;
        let features = &mut self.machine.features;
        self.cursor.define(&name, "feature", &mut features.names, Names::LIMIT)?;
        features.implied.to_mut().push(implied);
        Ok(())
    }

    pub(super) fn baseline(&mut self) -> Result<()> {
        let list = self.features()?;
        self.machine.features.baseline.to_mut().extend(list);
        Ok(())
    }

    pub(super) fn triple(&mut self) -> Result<()> {
        let start = self.cursor.word("the start of a triple")?;
        let list = self.optional_features()?;
        let features = &mut self.machine.features;
        self.cursor.define(&start, "triple", &mut features.triple_starts, Names::LIMIT)?;
        features.triples.to_mut().push(list);
        Ok(())
    }

    pub(super) fn cpu(&mut self) -> Result<()> {
        let name = self.cursor.word("the processor's name")?;
        self.cursor.define(
            &name,
            "processor",
            &mut self.machine.features.cpu_names,
            Names::LIMIT,
        )?;
        let list = self.optional_features()?;
        self.machine.features.cpus.to_mut().push(list);
        Ok(())
    }

    pub(super) fn supply_default_cpu(&mut self) {
        let features = &mut self.machine.features;
        if features.cpus.is_empty() {
            features.cpu_names.push("generic");
            features.cpus.to_mut().push(Stretch::default());
        }
    }

    /// The `if` clause, if there is one.
    pub(super) fn condition(&mut self) -> Result<Condition> {
        let (mut required, mut forbidden) = (Vec::new(), Vec::new());
        let mut goes_on = self.cursor.eat_keyword("if");
        while goes_on {
            let list = if self.cursor.eat(Token::Not) { &mut forbidden } else { &mut required };
            list.push(self.known_feature()?);
            goes_on = self.cursor.at(Token::Word) || self.cursor.at(Token::Not);
        }
        let lists = &mut self.machine.features.lists;
        Ok(Condition {
            required: Stretch::append(lists, &required),
            forbidden: Stretch::append(lists, &forbidden),
        })
    }

    fn optional_features(&mut self) -> Result<Stretch> {
        let list = if self.cursor.eat(Token::Colon) { self.features()? } else { Vec::new() };
        Ok(Stretch::append(&mut self.machine.features.lists, &list))
    }

    pub(super) fn features(&mut self) -> Result<Vec<u16>> {
        let mut list = vec![self.known_feature()?];
        while self.cursor.at(Token::Word) {
            list.push(self.known_feature()?);
        }
        Ok(list)
    }

    fn known_feature(&mut self) -> Result<u16> {
        self.cursor.known("feature", &self.machine.features.names).map(|number| number as u16)
    }
}
