//! The lines of a function, and its entries.

use dagmir_core::debug::{DebugId, DebugNode, SourceLocation, Subprogram};
use gimli::write::{Address, Expression, FileId, Location, LocationList, Range, RangeList};

use super::scopes::{Scope, scopes};
use super::{Entry, Value, Writer};
use crate::Code;
use crate::dwarf::Description;
use crate::dwarf::locations::List;

impl Writer<'_> {
    pub(super) fn function(&mut self, id: DebugId, code: &Code, start: Address) {
        let DebugNode::Subprogram(subprogram) = self.info.get(id) else { return };
        let (description, size) = (&code.description, code.bytes.len() as u32);
        let line = Some(subprogram.body_line).filter(|&line| line > 0);
        let line = line.unwrap_or(subprogram.declared.line);
        let opening = SourceLocation { line, column: 0, scope: id, inlined_at: None };
        self.lines(opening, description, start, size);

        let (scopes, mut entries) = (scopes(self.info, id, description, size), Vec::new());
        for scope in &scopes {
            let entry = match entries.get(scope.parent) {
                None => self.definition(id, subprogram),
                Some(&parent) => self.inner_scope(parent, scope),
            };
            if entries.get(scope.parent) != Some(&entry) {
                self.set_code(entry, start, &scope.code);
            }
            let is_inlined = scope.instance.inlined_at.is_some();
            self.locals.extend((!is_inlined).then_some((scope.instance.node, entry)));
            for &(id, list) in &scope.variables {
                let variable = self.variable(entry, id, list, start, size);
                self.locals.extend(variable.filter(|_| !is_inlined).map(|entry| (id, entry)));
            }
            entries.push(entry);
        }
    }

    fn lines(&mut self, opening: SourceLocation, of: &Description, start: Address, size: u32) {
        self.dwarf.unit.line_program.begin_sequence(Some(start));
        let has_prologue = of.rows.first().is_none_or(|row| row.offset > 0);
        let body = of.rows.iter().enumerate().map(|(at, row)| (row.offset, row.location, at == 0));
        let mut last = None;
        for (offset, at, is_first) in
            has_prologue.then_some((0, opening, false)).into_iter().chain(body)
        {
            let file = self.file_of(at.scope);
            let lines = &mut self.dwarf.unit.line_program;
            let row = lines.row();
            (row.address_offset, row.line, row.column) =
                (offset.into(), at.line.into(), at.column.into());
            (row.file, row.prologue_end) = (file.unwrap_or(row.file), is_first);
            // A debugger stops where a line starts, and not at each of its columns.
            let line = Some((file, at.line, at.inlined_at));
            row.is_statement =
                at.line > 0 && (std::mem::replace(&mut last, line) != line || is_first);
            lines.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(size.into());
    }

    fn file_of(&mut self, scope: DebugId) -> Option<FileId> {
        self.file(match self.info.get(scope) {
            DebugNode::Block(block) => block.file,
            other => other.declaration()?.file,
        })
    }

    fn definition(&mut self, id: DebugId, subprogram: &Subprogram) -> Entry {
        let parent = self.container(self.scope_of(id));
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_subprogram);
        self.name_subprogram(entry, subprogram);
        let mut base = Expression::new();
        base.op(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, Value::Exprloc(base));
        entry
    }

    pub(super) fn name_subprogram(&mut self, entry: Entry, it: &Subprogram) {
        let is_declaration = |&id: &DebugId| matches!(self.info.get(id), DebugNode::Subprogram(other) if !other.is_definition);
        match it.specification.filter(is_declaration).and_then(|id| self.entry(id)) {
            Some(declaration) => {
                self.set(entry, gimli::DW_AT_specification, Value::UnitRef(declaration));
            }
            None => {
                self.set_declaration(entry, &it.declared);
                self.set_flag(entry, gimli::DW_AT_external, it.is_exported);
                self.set_flag(entry, gimli::DW_AT_prototyped, true);
            }
        }
        self.set_text(entry, gimli::DW_AT_linkage_name, &it.linkage_name);
        if let DebugNode::Function(ty) = self.info.get(it.ty) {
            self.set_type(entry, ty.result);
        }
    }

    /// A block with no variable needs no entry, and gives its parent's.
    fn inner_scope(&mut self, parent: Entry, scope: &Scope<'_>) -> Entry {
        let is_call = matches!(self.info.get(scope.instance.node), DebugNode::Subprogram(_));
        let call = scope.instance.inlined_at.and_then(|call| self.info.location(call));
        let Some(call) = call.filter(|_| is_call) else {
            return match scope.variables.is_empty() {
                true => parent,
                false => self.dwarf.unit.add(parent, gimli::DW_TAG_lexical_block),
            };
        };
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
        let (origin, file) = (self.entry(scope.instance.node), self.file_of(call.scope));
        self.set(entry, gimli::DW_AT_abstract_origin, origin.map(Value::UnitRef));
        self.set(entry, gimli::DW_AT_call_file, file.map(|file| Value::FileIndex(Some(file))));
        self.set(entry, gimli::DW_AT_call_line, file.map(|_| Value::Udata(call.line.into())));
        self.set(entry, gimli::DW_AT_call_column, Value::Udata(call.column.into()));
        entry
    }

    fn set_code(&mut self, entry: Entry, start: Address, code: &[std::ops::Range<u32>]) {
        if let ([only], Address::Symbol { symbol, .. }) = (code, start) {
            let low = Address::Symbol { symbol, addend: only.start.into() };
            self.set(entry, gimli::DW_AT_low_pc, Value::Address(low));
            return self.set(entry, gimli::DW_AT_high_pc, Value::Udata(only.len() as u64));
        }
        let pairs =
            code.iter().map(|it| Range::OffsetPair { begin: it.start.into(), end: it.end.into() });
        let list = [Range::BaseAddress { address: start }].into_iter().chain(pairs).collect();
        let list = self.dwarf.unit.ranges.add(RangeList(list));
        self.set(entry, gimli::DW_AT_ranges, Value::RangeListRef(list));
    }

    fn variable(
        &mut self,
        scope: Entry,
        id: DebugId,
        list: Option<&List>,
        start: Address,
        size: u32,
    ) -> Option<Entry> {
        let DebugNode::Variable(it) = self.info.get(id) else { return None };
        let tag = it.parameter.map_or(gimli::DW_TAG_variable, |_| gimli::DW_TAG_formal_parameter);
        let entry = self.dwarf.unit.add(scope, tag);
        self.set_declaration(entry, &it.declared);
        self.set_type(entry, it.ty);
        let location = match list.map_or(&[][..], |list| list) {
            [] => None,
            [(code, only)] if *code == (0..size) => Some(Value::Exprloc(only.clone())),
            list => {
                let pairs = list.iter().map(|(code, data)| Location::OffsetPair {
                    begin: code.start.into(),
                    end: code.end.into(),
                    data: data.clone(),
                });
                let list = [Location::BaseAddress { address: start }].into_iter().chain(pairs);
                let list = self.dwarf.unit.locations.add(LocationList(list.collect()));
                Some(Value::LocationListRef(list))
            }
        };
        self.set(entry, gimli::DW_AT_location, location);
        Some(entry)
    }
}
