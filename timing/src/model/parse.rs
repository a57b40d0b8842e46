//! Reads a timing model: the statement loop and the costs.

use std::ops::RangeInclusive;

use dagmir_mir::machine::Machine;
use dagmir_mir::machine::syntax::{Cursor, Token, Word};
use dagmir_mir::text::{ParseError, ParseErrorKind};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Advance, Cost, Model, RegisterFile, Renaming, Usage};
use crate::OperationFlags;

pub(super) type Result<T> = std::result::Result<T, ParseError>;

pub(super) const UNLIMITED: u32 = u32::MAX;
/// The most that a count of cycles or micro-ops, or the size of anything, may be.
pub(super) const LARGEST: u32 = 10_000;
const LONGEST_LIST: usize = 1024;

pub(super) struct Parser<'s> {
    pub(super) cursor: Cursor<'s>,
    pub(super) model: Model,
}

type Statement = fn(&mut Parser) -> Result<()>;

const STATEMENTS: &[(&str, Statement)] = &[
    ("time", |parser| parser.time_rule()),
    ("cost", |parser| parser.cost()),
    ("lower", |parser| parser.lowering()),
    ("unit", |parser| parser.unit()),
    ("group", |parser| parser.group()),
    ("super", |parser| parser.super_unit()),
    ("register-file", |parser| parser.register_file()),
    ("issue-width", |parser| parser.limit(|model| &mut model.issue_width)),
    ("reorder-buffer", |parser| parser.limit(|model| &mut model.reorder_buffer)),
    ("retire-width", |parser| parser.limit(|model| &mut model.retire_width)),
    ("load-queue", |parser| parser.limit(|model| &mut model.load_queue)),
    ("store-queue", |parser| parser.limit(|model| &mut model.store_queue)),
];

impl Model {
    /// Reads the timing model of one of `machine`'s processors.
    pub fn parse(text: &str, machine: &'static Machine) -> Result<Model> {
        let mut cursor = Cursor::new(text);
        cursor.format_line("dagmir-timing", 1)?;
        if !cursor.eat_keyword("cpu") {
            return Err(cursor.unexpected("`cpu NAME`"));
        }
        let cpu = cursor.word("the processor's name")?.text;
        cursor.end_line()?;

        let mut parser = Parser { cursor, model: Model::empty(cpu, machine) };
        while !parser.cursor.at(Token::FileEnd) {
            let keyword = parser.cursor.word("a statement")?;
            let Some((_, statement)) = STATEMENTS.iter().find(|known| known.0 == keyword.text)
            else {
                let known = STATEMENTS.iter().map(|known| known.0);
                return Err(parser.cursor.unknown(&keyword, "statement", known));
            };
            statement(&mut parser)?;
            parser.cursor.end_line()?;
        }
        Ok(parser.model)
    }

    fn empty(cpu: &str, machine: &'static Machine) -> Model {
        let catch_all =
            RegisterFile { size: UNLIMITED, moves_per_cycle: UNLIMITED, zero_moves_only: false };
        Model {
            machine,
            cpu: cpu.to_owned(),
            issue_width: 1,
            reorder_buffer: 0,
            retire_width: UNLIMITED,
            load_queue: UNLIMITED,
            store_queue: UNLIMITED,
            resources: IndexMap::default(),
            register_files: vec![catch_all],
            renamings: vec![Renaming::default(); machine.register_count()],
            costs: IndexMap::default(),
            rules: Vec::new(),
            last_link: vec![0; machine.opcode_count()],
            links: Vec::new(),
            lowerings: Default::default(),
        }
    }
}

impl<'s> Parser<'s> {
    fn limit(&mut self, field: fn(&mut Model) -> &mut u32) -> Result<()> {
        *field(&mut self.model) = self.number(1..=LARGEST)?;
        Ok(())
    }

    fn cost(&mut self) -> Result<()> {
        const PROPERTIES: [&str; 7] =
            ["micro-ops", "writes", "uses", "advance", "begin-group", "end-group", "out-of-order"];
        let name = self.new_name("cost", |model| &model.costs)?;
        let mut cost = Cost { micro_ops: 1, ..Cost::default() };
        while let Some(word) = self.cursor.next_word() {
            match word.text {
                "micro-ops" => cost.micro_ops = self.argument(0..=LARGEST)?,
                "writes" => cost.writes = self.list(Parser::write)?,
                "uses" => cost.usage = self.usage(&word)?,
                "advance" => cost.advances = self.list(Parser::advance)?,
                "begin-group" => cost.flags |= OperationFlags::BEGIN_GROUP,
                "end-group" => cost.flags |= OperationFlags::END_GROUP,
                "out-of-order" => cost.flags |= OperationFlags::OUT_OF_ORDER,
                _ => return Err(self.cursor.unknown(&word, "property", PROPERTIES)),
            }
        }
        cost.advances.sort_by_key(|advance| advance.read);
        self.model.costs.insert(name.text.to_owned(), cost);
        Ok(())
    }

    fn write(&mut self) -> Result<(Option<u32>, u16)> {
        let is_unknown = self.cursor.eat_keyword("unknown");
        let latency = if is_unknown { None } else { Some(self.number(0..=LARGEST)?) };
        Ok((latency, self.write_id()?))
    }

    fn write_id(&mut self) -> Result<u16> {
        if self.cursor.eat(Token::Colon) { self.cursor.number() } else { Ok(0) }
    }

    fn advance(&mut self) -> Result<Advance> {
        let read = self.cursor.number()?;
        self.cursor.expect(Token::Equals, "`=` and a number of cycles")?;
        let sign = if self.cursor.eat(Token::Minus) { -1 } else { 1 };
        let cycles = sign * self.number(0..=LARGEST)? as i16;
        Ok(Advance { read, cycles, write: self.write_id()? })
    }

    fn usage(&mut self, keyword: &Word) -> Result<Usage> {
        let mut seen = 0u64;
        let listed = self.list(|parser| {
            let resource = parser.known("resource", |model| &model.resources)?;
            if seen >> resource & 1 != 0 {
                return Err(parser
                    .cursor
                    .error(keyword.span.clone(), "a resource is listed twice"));
            }
            seen |= 1 << resource;
            let has_cycles = parser.cursor.eat(Token::Colon);
            Ok((resource, if has_cycles { parser.number(1..=LARGEST)? } else { 1 }))
        })?;
        Ok(Usage::new(&self.model, &listed))
    }

    /// Items in parentheses, with or without commas between them.
    pub(super) fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.cursor.expect(Token::Open, "`(`")?;
        self.rest_of_list(item)
    }

    pub(super) fn rest_of_list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.cursor.eat(Token::Close) {
            let is_cut_short = self.cursor.at(Token::LineEnd) || self.cursor.at(Token::FileEnd);
            if is_cut_short || items.len() == LONGEST_LIST {
                return Err(self.cursor.unexpected("`)`"));
            }
            items.push(item(self)?);
            self.cursor.eat(Token::Comma);
        }
        Ok(items)
    }

    pub(super) fn number(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        let start = self.cursor.position();
        let number = self.cursor.number()?;
        if !range.contains(&number) {
            let message = format!("{number} is not from {} to {}", range.start(), range.end());
            return Err(self.cursor.error(self.cursor.span_from(start), message));
        }
        Ok(number)
    }

    /// A number in parentheses.
    pub(super) fn argument(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        self.cursor.expect(Token::Open, "`(`")?;
        let number = self.number(range)?;
        self.cursor.expect(Token::Close, "`)`")?;
        Ok(number)
    }

    /// The position in a table of the name that comes next.
    pub(super) fn known<T>(&mut self, what: &'static str, table: Table<T>) -> Result<usize> {
        let name = self.name(what)?;
        let table = table(&self.model);
        table.get_index_of(name.text).ok_or_else(|| self.cursor.unknown(&name, what, table.keys()))
    }

    pub(super) fn new_name<T>(&mut self, what: &'static str, table: Table<T>) -> Result<Word<'s>> {
        let name = self.name(what)?;
        if table(&self.model).contains_key(name.text) {
            let kind = ParseErrorKind::Duplicate { what, name: name.text.to_owned() };
            return Err(self.cursor.error(name.span, kind));
        }
        Ok(name)
    }

    pub(super) fn name(&mut self, what: &str) -> Result<Word<'s>> {
        let name = self.cursor.next_word();
        name.ok_or_else(|| self.cursor.unexpected(&format!("the {what}'s name")))
    }
}

type Table<T> = fn(&Model) -> &IndexMap<String, T, FxBuildHasher>;
