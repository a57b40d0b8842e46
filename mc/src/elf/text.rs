//! Functions, with their constants and jump tables.

use std::borrow::Cow;

use dagmir_core::spelling::spell;

use super::exceptions::Handling;
use super::sections::Contents;
use super::symbols::{Entry, Shortcut};
use super::{Outcome, Place, Writer};
use crate::{Code, Error, JumpTable, Pointer, PoolConstant, Referent, RelocationKind};

impl<'m> Writer<'m> {
    pub(super) fn place_function(&mut self, code: &'m Code) -> Result<Place, Error> {
        let name = self.name_of(code);
        self.append_code(&name, code).map_err(|why| Error::about(&name, why))
    }

    pub(super) fn link_function(
        &mut self,
        code: &'m Code,
        start: Place,
    ) -> Result<Option<Handling>, Error> {
        let name = self.name_of(code);
        let group = self.globals.get(&name).and_then(|global| global.comdat.as_deref());
        let explain = |why| Error::about(&name, why);
        self.relocate_code(code, start, group).map_err(explain)?;
        let table = code.exceptions.as_ref().map(|table| self.exception_table(table, group));
        table.transpose().map_err(explain)
    }

    /// A function that IR only numbers has that number as its name.
    pub(super) fn name_of(&self, code: &'m Code) -> Cow<'m, str> {
        let spelled = spell(&code.name);
        let is_known = |name| self.globals.find(name).is_some();
        if !is_known(&spelled) && is_known(&code.name) { (&*code.name).into() } else { spelled }
    }

    fn append_code(&mut self, name: &str, code: &'m Code) -> Outcome<Place> {
        let global = self.globals.get(name);
        let wanted = match global.map(|global| global.as_function()) {
            Some(None) => return Err("has code, and is no function".into()),
            known => known.flatten().map_or(0, |attributes| attributes.alignment_log2),
        };
        let alignment = 1u64.checked_shl(wanted.max(code.alignment_log2).into()).unwrap_or(0);
        let group = global.and_then(|it| it.comdat.as_deref());
        let section =
            self.section_in(group, global.and_then(|it| it.section.as_deref()), Contents::Code)?;
        let end = Place { section, offset: self.image.sections[section.index()].size };
        let size = code.bytes.len() as u64;
        let start = self.reserve(section, size, alignment)?;
        let mut padding = Vec::new();
        self.encoder.pad((start.offset - end.offset) as usize, &mut padding);
        self.store(end, &padding);
        self.store(start, &code.bytes);
        self.blocks.extend(code.labels.iter().map(|(label, offset)| (label, start.plus(*offset))));
        self.define(name, Entry { place: Some(start), size, is_code: true, symbol: None })?;
        Ok(start)
    }

    fn relocate_code(
        &mut self,
        code: &'m Code,
        start: Place,
        group: Option<&'m str>,
    ) -> Outcome<()> {
        let constants = code.constants.iter().map(|constant| self.constant(constant));
        let constants = constants.collect::<Outcome<Vec<_>>>()?;
        let tables = code.jump_tables.iter().map(|table| self.jump_table(table, start, group));
        let tables = tables.collect::<Outcome<Vec<_>>>()?;
        for relocation in &code.relocations {
            let shortcut = match relocation.kind {
                RelocationKind::Direct(_) => Shortcut::IfLocal,
                RelocationKind::Symbolic(_) => Shortcut::None,
            };
            let (symbol, offset) = match relocation.referent {
                Referent::Symbol(at) => self.refer(&code.symbols[at as usize], shortcut)?,
                Referent::Code(offset) => self.refer_to_place(start.plus(offset), shortcut),
                Referent::Constant(at) => self.refer_to_place(constants[at as usize], shortcut),
                Referent::JumpTable(at) => self.refer_to_place(tables[at as usize], shortcut),
            };
            let to = (symbol, offset.wrapping_add(relocation.addend));
            self.relocate(start.plus(relocation.offset), relocation.kind, to);
        }
        Ok(())
    }

    /// Functions share those that are equal.
    fn constant(&mut self, constant: &'m PoolConstant) -> Outcome<Place> {
        if let Some(&place) = self.constants.get(constant) {
            return Ok(place);
        }
        let section = self.section(None, Contents::Constants)?;
        let place = self.reserve(section, constant.bytes.len() as u64, constant.alignment)?;
        self.store(place, &constant.bytes);
        self.constants.insert(constant, place);
        Ok(place)
    }

    fn jump_table(
        &mut self,
        table: &JumpTable,
        function: Place,
        group: Option<&'m str>,
    ) -> Outcome<Place> {
        let is_relative = matches!(table.entry, Pointer::Relative(_));
        let contents = if is_relative { Contents::Constants } else { Contents::Addresses };
        let (section, size) =
            (self.section_in(group, None, contents)?, u64::from(table.entry.size()));
        let start = self.reserve(section, size * table.destinations.len() as u64, size)?;
        for (number, &destination) in (0..).zip(&table.destinations) {
            // The relocation counts from the entry, and the code from the table.
            let to = function.plus(destination).plus(if is_relative { number * size } else { 0 });
            let to = self.refer_to_place(to, Shortcut::IfLocal);
            self.relocate_data(start.plus(number * size), table.entry, to)?;
        }
        Ok(start)
    }
}
