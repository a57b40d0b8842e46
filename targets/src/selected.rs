//! Reads the instructions of a selected graph.

use dagmir_dag::{Graph, NodeId, Op, Operand, ValueId};
use dagmir_mir::machine::Opcode;

/// A node that is an instruction. Positions count its operands, without results.
#[derive(Clone, Copy)]
pub(crate) struct Selected<'g> {
    graph: &'g Graph,
    operands: &'g [Operand],
    pub(crate) opcode: Opcode,
}

impl<'g> Selected<'g> {
    #[inline]
    pub(crate) fn new(graph: &'g Graph, node: NodeId) -> Option<Selected<'g>> {
        let (store, node) = (graph.store(), &graph.store()[node]);
        let Op::Instr(opcode) = node.op else { return None };
        Some(Selected { graph, operands: store.operands(node), opcode })
    }

    pub(crate) fn value(self, position: usize) -> Option<ValueId> {
        Some(self.graph.resolve(self.operands.get(position)?.as_value()?))
    }

    #[cfg(any(feature = "aarch64", feature = "riscv64"))]
    pub(crate) fn number(self, position: usize) -> Option<i64> {
        self.operands.get(position)?.as_integer()
    }

    #[cfg(any(feature = "aarch64", feature = "riscv64"))]
    pub(crate) fn register(self, position: usize) -> Option<dagmir_mir::machine::PhysReg> {
        self.operands.get(position)?.as_reg()?.phys()
    }

    #[cfg(feature = "x86_64")]
    pub(crate) fn part(self, position: usize) -> Option<dagmir_mir::machine::SubRegIndex> {
        match *self.operands.get(position)? {
            Operand::Leaf(dagmir_mir::Operand::SubRegIndex(index)) => Some(index),
            _ => None,
        }
    }

    /// The instruction that gives an operand.
    #[cfg(any(feature = "x86_64", feature = "riscv64"))]
    pub(crate) fn source(self, position: usize) -> Option<Selected<'g>> {
        Selected::new(self.graph, self.graph.store()[self.value(position)?].node)
    }
}

/// Whether a node is a copy of a physical register.
#[cfg(any(feature = "aarch64", feature = "riscv64"))]
pub(crate) fn copies(graph: &Graph, node: NodeId, reg: dagmir_mir::machine::PhysReg) -> bool {
    let source = graph.operands(node).next().and_then(|operand| operand.as_reg());
    graph.store()[node].op == Op::CopyFromReg && source == Some(reg.into())
}
