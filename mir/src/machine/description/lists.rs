//! Lists of registers, with their ranges and patterns.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::Parser;
use super::cursor::{LONGEST_NAME, Result, Token, Word};
use crate::machine::PhysReg;

/// A short range stands for thousands of registers, so the length of a file bounds nothing.
const LISTED_LIMIT: usize = 1 << 22;

impl Parser<'_> {
    /// One or more distinct registers, in their raw form.
    pub(super) fn register_list(&mut self) -> Result<Vec<u16>> {
        let mut list = Vec::new();
        let mut seen = FxHashSet::default();
        loop {
            let start = self.cursor.position();
            let item = self.register_item()?;
            // A long pattern costs as much to expand as many registers.
            let span = self.cursor.span_from(start);
            self.registers.listed += item.len() * (1 + span.len() / 256);
            if self.registers.listed > LISTED_LIMIT {
                let message = format!("all lists together may name {LISTED_LIMIT} registers");
                return Err(self.cursor.error(span, message));
            }
            for register in item {
                if !seen.insert(register) {
                    let message =
                        format!("`{}` is in this list twice", self.register_name(register));
                    return Err(self.cursor.error(self.cursor.span_from(start), message));
                }
                list.push(register);
            }
            let at_item = self.cursor.at(Token::Word) || self.cursor.at(Token::Pattern);
            if !at_item || self.cursor.at_keyword("if") {
                return Ok(list);
            }
        }
    }

    pub(super) fn register_list_or_none(&mut self) -> Result<Vec<u16>> {
        if self.cursor.eat_keyword("none") { Ok(Vec::new()) } else { self.register_list() }
    }

    pub(super) fn register_name(&self, raw: u16) -> &str {
        self.machine.register_name(PhysReg::new(self.machine.stamp, raw.into()))
    }

    fn register_item(&mut self) -> Result<Vec<u16>> {
        if self.cursor.at(Token::Pattern) {
            let pattern = self.cursor.advance();
            let names = self.expand(&pattern)?;
            let word = |text| Word { text, span: pattern.span.clone() };
            return names.iter().map(|name| self.register(&word(name))).collect();
        }
        let start = self.cursor.position();
        let first = self.next_register()?;
        if !self.cursor.eat(Token::Range) {
            return Ok(vec![first]);
        }
        let last = self.next_register()?;
        let step = if self.cursor.eat(Token::Slash) { self.cursor.number()? } else { 1 };
        let range = stepped(first, last, step).ok_or_else(|| {
            let (first, last) = (self.register_name(first), self.register_name(last));
            let message = format!(
                "steps of {step} do not lead from `{first}` to `{last}` in the order of declaration"
            );
            self.cursor.error(self.cursor.span_from(start), message)
        })?;
        Ok(range.collect())
    }

    fn next_register(&mut self) -> Result<u16> {
        let word = self.cursor.word("a register")?;
        self.register(&word)
    }

    fn register(&self, word: &Word) -> Result<u16> {
        Ok(self.cursor.resolve(word, "register", &self.machine.registers.names)? as u16 + 1)
    }

    /// The names that a pattern stands for. Its counters advance together.
    pub(super) fn expand(&self, pattern: &Word) -> Result<Vec<String>> {
        let error = |message: String| self.cursor.error(pattern.span.clone(), message);
        if pattern.text.len() > LONGEST_NAME {
            return Err(error(format!("a pattern has at most {LONGEST_NAME} characters")));
        }
        let mut names = Vec::new();
        let mut rest = pattern.text;
        while let Some((before, after)) = rest.split_once('{') {
            let (counter, after) = after.split_once('}').unwrap_or_default();
            let numbers = parse_counter(counter).ok_or_else(|| {
                error(format!(
                    "`{{{counter}}}` is not a counter such as `{{0..7}}` or `{{0..6/2}}`"
                ))
            })?;
            if names.is_empty() {
                names.resize(numbers.len(), String::new());
            } else if names.len() != numbers.len() {
                let (first, other) = (names.len(), numbers.len());
                return Err(error(format!("one counter has {first} values, but another {other}")));
            }
            for (name, number) in names.iter_mut().zip(numbers) {
                write!(name, "{before}{number}").expect("a string accepts any text");
            }
            rest = after;
        }
        names.iter_mut().for_each(|name| name.push_str(rest));
        Ok(names)
    }
}

fn parse_counter(text: &str) -> Option<impl ExactSizeIterator<Item = u16>> {
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let (first, last) = range.split_once("..")?;
    stepped(first.parse().ok()?, last.parse().ok()?, step.parse().ok()?)
}

/// From `first` up to `last`, if the steps arrive there exactly.
fn stepped(first: u16, last: u16, step: u16) -> Option<impl ExactSizeIterator<Item = u16>> {
    (last.checked_sub(first)?.checked_rem(step)? == 0).then(|| (first..=last).step_by(step.into()))
}
