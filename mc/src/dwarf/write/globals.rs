//! The variables that outlive every call.

use dagmir_core::debug::{DebugId, DebugNode, GlobalValue, GlobalVariable, Unit};
use dagmir_core::{GlobalId, GlobalKind, Globals};
use gimli::write::Expression;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Entry, Target, Value, Writer};

impl Writer<'_> {
    pub(super) fn globals(&mut self, units: &[&Unit], globals: &Globals, has_thread_locals: bool) {
        let stored = globals.iter().enumerate().filter_map(|(index, (_, global))| {
            let has_place = matches!(global.kind, GlobalKind::Data(Some(_)))
                && (has_thread_locals || !global.is_thread_local);
            Some((global.debug.filter(|_| has_place)?, GlobalId::from_index(index)))
        });
        let stored = FxHashMap::from_iter(stored);
        let mut variables = IndexMap::<DebugId, Option<_>>::new();
        for id in units.iter().flat_map(|unit| &unit.globals) {
            let DebugNode::GlobalUse(it) = self.info.get(*id) else { continue };
            let value = match (it.value, stored.get(id)) {
                (GlobalValue::Stored, Some(&global)) => {
                    let mut location = Expression::new();
                    location.op_addr(self.address(Target::Global(global)));
                    if globals[global].is_thread_local {
                        location.op(gimli::DW_OP_form_tls_address);
                    }
                    Some((gimli::DW_AT_location, Value::Exprloc(location)))
                }
                (GlobalValue::Constant(bits), _) => {
                    Some((gimli::DW_AT_const_value, Value::Udata(bits)))
                }
                _ => None,
            };
            let known = variables.entry(it.variable).or_default();
            *known = known.take().or(value);
        }
        for (id, value) in variables {
            // String literals have no name.
            if let DebugNode::Global(it) = self.info.get(id)
                && !it.declared.name.is_empty()
            {
                let entry = self.global(id, it);
                value.into_iter().for_each(|(name, value)| self.set(entry, name, value));
            }
        }
    }

    fn global(&mut self, id: DebugId, it: &GlobalVariable) -> Entry {
        let scope = self.scope_of(id);
        let local = scope.and_then(|scope| self.locals.get(&scope).or(self.entries.get(&scope)));
        let parent = local.copied().unwrap_or_else(|| self.container(scope));
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_variable);
        match it.specification.and_then(|member| self.entry(member)) {
            Some(member) => self.set(entry, gimli::DW_AT_specification, Value::UnitRef(member)),
            None => {
                self.set_declaration(entry, &it.declared);
                self.set_flag(entry, gimli::DW_AT_external, it.is_exported);
            }
        }
        self.set_type(entry, it.ty);
        self.set_text(entry, gimli::DW_AT_linkage_name, &it.linkage_name);
        entry
    }
}
