//! Finds the dead nodes, and on the same walk the values that leave their blocks.

use super::{Effect, Graph};
use crate::{Abi, NodeId, Op, Operand, ValueId};

const NEEDED: u8 = 1;
const PASSED: u8 = 2;

/// Nodes, each with a value that it reads, and that neither an earlier node of its block gives nor
/// that block starts with. They are in the order of emission.
pub(crate) type DistantReads = Vec<(NodeId, ValueId)>;

impl Graph {
    /// Removes the nodes that no effect and no `PHI` depends on. Arguments stay until they are
    /// lowered, since each has its place in the frame.
    pub fn remove_dead_nodes(&mut self) {
        self.sweep();
    }

    /// The same, and gives the distant reads of the nodes that stay.
    pub(crate) fn sweep(&mut self) -> DistantReads {
        let (store, links) = (&self.store, &self.links[..]);
        let mut marks = vec![0; links.len()];
        self.phi_inputs().for_each(|value| marks[store[value].node.index()] = NEEDED);
        let mut reads = Vec::with_capacity(if self.order.len() > 1 { links.len() / 4 } else { 0 });
        // Going backwards, nearly every node is known to be needed by the time that it is passed.
        let (mut unneeded, mut late) = (Vec::new(), Vec::new());
        for &block in self.order.iter().rev() {
            let mut next = self.blocks[block.index()].last;
            while let Some(id) = next {
                let (link, node) = (&links[id.index()], &store[id]);
                next = link.previous;
                let is_needed = (marks[id.index()] != 0)
                    | (link.effect == Effect::Writes)
                    | matches!(node.op, Op::Abi(Abi::Argument));
                let need = u8::from(is_needed) * NEEDED;
                marks[id.index()] = PASSED | need;
                if !is_needed {
                    unneeded.push(id);
                }
                let mut mark = |producer: NodeId| {
                    let old = marks[producer.index()];
                    marks[producer.index()] = old | need;
                    if old == PASSED && is_needed {
                        late.push(producer);
                    }
                    old
                };
                for operand in store.operands(node).iter().rev() {
                    let &Operand::Value(value) = operand else { continue };
                    let value = self.resolve(value);
                    let producer = store[value].node;
                    if (mark(producer) & PASSED != 0) | (links[producer.index()].block != block) {
                        reads.push((id, value));
                    }
                }
                node.glue.map(mark);
            }
        }
        while let Some(id) = late.pop() {
            let values = self.operands(id).filter_map(|operand| operand.as_value());
            let producers = values.map(|value| store[value].node).chain(store[id].glue);
            let is_new = |it: &NodeId| std::mem::replace(&mut marks[it.index()], NEEDED) == PASSED;
            late.extend(producers.filter(is_new));
        }
        if !unneeded.is_empty() {
            unneeded
                .into_iter()
                .filter(|id| marks[id.index()] == PASSED)
                .for_each(|id| self.remove(id));
            reads.retain(|read| marks[read.0.index()] != PASSED);
        }
        reads.reverse();
        reads
    }
}
