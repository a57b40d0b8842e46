//! The tree of a function's lexical blocks and inlined calls.

use std::ops::Range;

use dagmir_core::debug::{DebugId, DebugInfo, DebugNode};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dwarf::locations::List;
use crate::dwarf::{Description, Instance};

pub(super) struct Scope<'d> {
    pub(super) instance: Instance,
    /// It comes earlier. The function's own is its own.
    pub(super) parent: usize,
    depth: usize,
    pub(super) code: Vec<Range<u32>>,
    /// Parameters come first, and in their order.
    pub(super) variables: Vec<(DebugId, Option<&'d List>)>,
}

struct Tree<'d> {
    info: &'d DebugInfo,
    scopes: Vec<Scope<'d>>,
    positions: FxHashMap<Instance, usize>,
}

/// The scopes that have code, the function's own first.
pub(super) fn scopes<'d>(
    info: &'d DebugInfo,
    subprogram: DebugId,
    description: &'d Description,
    size: u32,
) -> Vec<Scope<'d>> {
    let mut tree = Tree { info, scopes: Vec::new(), positions: FxHashMap::default() };
    tree.add(Instance { node: subprogram, inlined_at: None }, 0, 0);
    tree.scopes[0].code.push(0..size);
    let ends = description.rows.iter().skip(1).map(|row| row.offset).chain([size]);
    for (row, end) in description.rows.iter().zip(ends) {
        let mut at =
            tree.find(Instance { node: row.location.scope, inlined_at: row.location.inlined_at });
        while at > 0 {
            let scope = &mut tree.scopes[at];
            match scope.code.last_mut() {
                Some(last) if last.end == row.offset => last.end = end,
                _ => scope.code.push(row.offset..end),
            }
            at = scope.parent;
        }
    }
    tree.add_variables(description);
    tree.scopes
}

impl<'d> Tree<'d> {
    fn add(&mut self, instance: Instance, parent: usize, depth: usize) -> usize {
        let (code, variables) = Default::default();
        self.scopes.push(Scope { instance, parent, depth, code, variables });
        self.positions.insert(instance, self.scopes.len() - 1);
        self.scopes.len() - 1
    }

    fn around(&self, Instance { node, inlined_at }: Instance) -> Option<Instance> {
        match self.info.get(node) {
            DebugNode::Block(block) => Some(Instance { node: block.scope?, inlined_at }),
            DebugNode::Subprogram(_) => {
                let call = self.info.location(inlined_at?)?;
                Some(Instance { node: call.scope, inlined_at: call.inlined_at })
            }
            _ => None,
        }
    }

    /// What lies in no scope of the function counts as the function's own.
    fn find(&mut self, instance: Instance) -> usize {
        let (mut new, mut next) = (Vec::new(), Some(instance));
        let mut at = loop {
            let Some(instance) = next.filter(|_| new.len() < DebugInfo::DEEPEST) else { return 0 };
            if let Some(&known) = self.positions.get(&instance) {
                break known;
            }
            new.push(instance);
            next = self.around(instance);
        };
        for instance in new.into_iter().rev() {
            let depth = self.scopes[at].depth + 1;
            match self.info.get(instance.node) {
                DebugNode::Block(block) if block.only_names_file => {
                    self.positions.insert(instance, at);
                }
                _ if depth > DebugInfo::DEEPEST => break,
                _ => at = self.add(instance, at, depth),
            }
        }
        at
    }

    fn add_variables(&mut self, description: &'d Description) {
        let info = self.info;
        let located = description.variables.iter().map(|(variable, list)| (*variable, Some(list)));
        let mut all = Vec::from_iter(located);
        for &Scope { instance: Instance { node, inlined_at }, .. } in &self.scopes {
            if let DebugNode::Subprogram(it) = info.get(node) {
                all.extend(it.variables.iter().map(|&node| (Instance { node, inlined_at }, None)));
            }
        }
        let mut seen = FxHashSet::default();
        for (variable, list) in all {
            if let DebugNode::Variable(it) = info.get(variable.node)
                && let Some(node) = it.declared.scope
                && let Some(&at) = self.positions.get(&Instance { node, ..variable })
                && seen.insert(variable)
            {
                self.scopes[at].variables.push((variable.node, list));
            }
        }
        for scope in &mut self.scopes {
            scope.variables.sort_by_key(|&(id, _)| match info.get(id) {
                DebugNode::Variable(it) => {
                    (it.parameter.unwrap_or(usize::MAX), it.declared.line, id)
                }
                _ => (usize::MAX, 0, id),
            });
        }
    }
}
