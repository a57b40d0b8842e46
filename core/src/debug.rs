//! What a debugger is told about source files, functions and variables.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::{CType, Signature};

crate::dense_id! {
    /// A node of [`DebugInfo`]. Its index is its number as IR metadata.
    pub DebugId
}

/// A place in the source. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u16,
    /// The subprogram that it lies in.
    pub scope: DebugId,
}

/// One thing that a debugger is told about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DebugNode {
    /// The source file with this path.
    File(String),
    /// A compilation unit, with its main file.
    Unit(DebugId),
    /// A type.
    Type(CType),
    /// A function.
    Subprogram(Subprogram),
    /// A local variable or a parameter.
    Variable(Variable),
}

/// A function, as a debugger sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subprogram {
    /// Its name.
    pub name: String,
    /// Its file.
    pub file: DebugId,
    /// Its first line, or zero.
    pub line: u32,
    /// Its unit.
    pub unit: DebugId,
    /// The type of its result, if it has one, and then those of its parameters.
    pub types: Vec<Option<DebugId>>,
    /// Whether other units can name it.
    pub is_exported: bool,
    /// Its variables.
    pub variables: Vec<DebugId>,
}

/// A local variable or a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its position among the parameters, if it is one.
    pub parameter: Option<usize>,
    /// Its subprogram.
    pub scope: DebugId,
    /// The file that declares it.
    pub file: DebugId,
    /// The line that declares it.
    pub line: u32,
    /// Its type.
    pub ty: DebugId,
}

/// The debug information of a module.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    nodes: Vec<DebugNode>,
    shared: FxHashMap<DebugNode, DebugId>,
}

impl DebugInfo {
    /// Its nodes, indexed by [`DebugId`].
    pub fn nodes(&self) -> &[DebugNode] {
        &self.nodes
    }

    /// Adds a node of its own.
    pub fn add(&mut self, node: DebugNode) -> DebugId {
        self.nodes.push(node);
        DebugId::from_index(self.nodes.len() - 1)
    }

    /// Adds a node that any number of others may name, unless it is there.
    pub fn share(&mut self, node: DebugNode) -> DebugId {
        let id = self.shared.get(&node).copied().unwrap_or_else(|| self.add(node.clone()));
        self.shared.insert(node, id);
        id
    }

    /// The nodes for [`Subprogram::types`].
    pub fn types_of(&mut self, signature: &Signature) -> Vec<Option<DebugId>> {
        let all = [signature.results().first()]
            .into_iter()
            .chain(signature.parameters().iter().map(Some));
        all.map(|of| Some(self.share(DebugNode::Type(of?.as_c()?)))).collect()
    }

    /// Forgets this node and all later ones.
    pub fn forget_from(&mut self, first: DebugId) {
        self.nodes.truncate(first.index());
        self.shared.retain(|_, id| *id < first);
    }
}

impl Index<DebugId> for DebugInfo {
    type Output = DebugNode;

    fn index(&self, id: DebugId) -> &DebugNode {
        &self.nodes[id.index()]
    }
}

impl IndexMut<DebugId> for DebugInfo {
    fn index_mut(&mut self, id: DebugId) -> &mut DebugNode {
        &mut self.nodes[id.index()]
    }
}
