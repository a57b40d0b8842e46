//! The statements about units, groups and register files.

use dagmir_mir::machine::syntax::{Token, Word};

use super::parse::{LARGEST, Parser, Result, UNLIMITED};
use super::{RegisterFile, Renaming, Resource};

pub(super) const RESOURCE_LIMIT: usize = 64;
const FILE_LIMIT: usize = 16;
const CLASS_LIMIT: usize = 64;

impl<'s> Parser<'s> {
    pub(super) fn unit(&mut self) -> Result<()> {
        let (name, resource) = self.resource(&["count", "buffer"])?;
        self.model.resources.insert(name.text.to_owned(), resource);
        Ok(())
    }

    pub(super) fn group(&mut self) -> Result<()> {
        let (name, mut group) = self.resource(&["buffer"])?;
        self.cursor.expect(Token::Colon, "`:` and the members")?;
        while group.members == 0 || self.cursor.at(Token::Word) {
            let member = self.known("resource", |model| &model.resources)?;
            group.members |= match self.model.resources[member].members {
                0 => 1 << member,
                inner => inner,
            };
        }
        let units = super::members(group.members);
        group.count = units.map(|unit| self.model.resources[unit].count).sum();
        self.model.resources.insert(name.text.to_owned(), group);
        Ok(())
    }

    fn resource(&mut self, properties: &[&str]) -> Result<(Word<'s>, Resource)> {
        self.check_no_costs_yet()?;
        let name = self.new_name("resource", |model| &model.resources)?;
        if self.model.resources.len() == RESOURCE_LIMIT {
            let message = format!("a model has at most {RESOURCE_LIMIT} units and groups");
            return Err(self.cursor.error(name.span, message));
        }
        let first_pipe = self.model.pipe_count();
        let mut resource =
            Resource { count: 1, members: 0, buffer: None, within: None, first_pipe };
        while let Some(word) = self.cursor.next_word() {
            match word.text {
                "count" if properties.contains(&"count") => {
                    resource.count = self.argument(1..=63)?
                }
                "buffer" => resource.buffer = Some(self.argument(0..=LARGEST)?),
                _ => return Err(self.cursor.unknown(&word, "property", properties)),
            }
        }
        Ok((name, resource))
    }

    pub(super) fn super_unit(&mut self) -> Result<()> {
        self.check_no_costs_yet()?;
        let part = self.known("resource", |model| &model.resources)?;
        self.cursor.expect(Token::Equals, "`=`")?;
        self.model.resources[part].within = Some(self.known("resource", |model| &model.resources)?);
        Ok(())
    }

    /// A cost is worked out as it is read, from the resources so far.
    fn check_no_costs_yet(&self) -> Result<()> {
        if self.model.costs.is_empty() {
            return Ok(());
        }
        let at = self.cursor.position();
        Err(self.cursor.error(at..at, "units and groups come before the first cost"))
    }

    pub(super) fn register_file(&mut self) -> Result<()> {
        const PROPERTIES: [&str; 3] = ["size", "moves", "zero-moves-only"];
        if self.model.register_files.len() > FILE_LIMIT {
            let at = self.cursor.position();
            let message = format!("a model has at most {FILE_LIMIT} register files");
            return Err(self.cursor.error(at..at, message));
        }
        let mut file =
            RegisterFile { size: UNLIMITED, moves_per_cycle: UNLIMITED, zero_moves_only: false };
        while let Some(word) = self.cursor.next_word() {
            match word.text {
                "size" => file.size = self.argument(1..=LARGEST)?,
                "moves" => file.moves_per_cycle = self.argument(1..=LARGEST)?,
                "zero-moves-only" => file.zero_moves_only = true,
                _ => return Err(self.cursor.unknown(&word, "property", PROPERTIES)),
            }
        }
        self.model.register_files.push(file);
        self.cursor.expect(Token::Colon, "`:` and register classes")?;
        for _ in 0..CLASS_LIMIT {
            self.renamed_class()?;
            if !self.cursor.eat(Token::Comma) {
                break;
            }
        }
        Ok(())
    }

    fn renamed_class(&mut self) -> Result<()> {
        let machine = self.model.machine;
        let name = self.name("register class")?;
        let class = machine.class(name.text).map_err(|it| self.cursor.error(name.span, it))?;
        let file = self.model.register_files.len() - 1;
        let mut renaming = Renaming { file, cost: 1, ..Renaming::default() };
        while let Some(word) = self.cursor.next_word() {
            match word.text {
                "cost" => renaming.cost = self.argument(0..=LARGEST)?,
                "eliminates" => renaming.eliminates_moves = true,
                _ => return Err(self.cursor.unknown(&word, "property", ["cost", "eliminates"])),
            }
        }
        for &register in machine.class_members(class) {
            renaming.whole = Some(register);
            self.model.renamings[register.index()] = renaming;
            for (_, part) in machine.sub_registers(register) {
                let held = &mut self.model.renamings[part.index()];
                if held.whole.is_none() {
                    *held = renaming;
                }
            }
        }
        Ok(())
    }
}
