//! Where nodes come from and what becomes of them, for those who show a function.

use dagmir_mir::VReg;

use super::Graph;
use crate::{NodeId, ValueId};

/// What [freezing](Graph::freeze_with_counterparts) has made of a graph's nodes and values.
#[derive(Clone, Debug)]
pub struct Counterparts {
    pub(super) nodes: Vec<Option<NodeId>>,
    pub(super) registers: Vec<Option<VReg>>,
}

impl Counterparts {
    /// The node of a DAG that a node of the graph has become, unless nothing needed it.
    pub fn node(&self, node: NodeId) -> Option<NodeId> {
        *self.nodes.get(node.index())?
    }

    /// The register that carries a value of the graph between DAGs, if it leaves its own.
    pub fn register(&self, value: ValueId) -> Option<VReg> {
        *self.registers.get(value.index())?
    }
}

impl Graph {
    /// From here on, remembers each new node's [cause](Graph::cause).
    pub fn record_causes(&mut self) {
        self.causes.get_or_insert_default();
    }

    /// The node that this one was made for, if that is recorded.
    pub fn cause(&self, node: NodeId) -> Option<NodeId> {
        *self.causes.as_ref()?.get(node.index())?
    }
}

#[cold]
pub(super) fn record(causes: &mut Vec<Option<NodeId>>, new: NodeId, cause: NodeId) {
    causes.resize(new.index(), None);
    causes.push(Some(cause));
}
