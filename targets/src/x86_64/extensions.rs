//! The extension that a write to a 32-bit register has done already.

use dagmir_dag::{Extension, Extensions, Graph, NodeId, ValueId};

use super::MOV32rr;
use crate::selected::Selected;

pub(super) struct HighBits;

impl Extensions for HighBits {
    fn extension(&self, graph: &Graph, node: NodeId) -> Option<(ValueId, Extension)> {
        let it = Selected::new(graph, node).filter(|it| it.opcode == MOV32rr)?;
        Some((it.value(0)?, Extension::Zero(32)))
    }
}
