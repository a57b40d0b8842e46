//! Computes once what nearby nodes would each compute: the address of a symbol, or a quotient.

use std::iter::successors;

use dagmir_mir::machine::Opcode as G;

use crate::graph::{Effect, Graph};
use crate::{Node, NodeId, Op, Operand};

/// So many addresses are kept in registers for later readers.
const MOST_ADDRESSES: usize = 8;
/// How far from a remainder its quotient is looked for.
const WINDOW: usize = 16;

impl Graph {
    /// Across a call, an address would take a callee-saved register, so it is made again.
    pub(super) fn share_addresses(&mut self, old_nodes: usize, opcodes: &[G]) {
        let mut known = Vec::<NodeId>::new();
        for place in 0..self.order.len() {
            let block = self.order[place];
            let mut next = self.blocks[block.index()].first;
            while let Some(id) = next {
                next = self.links[id.index()].next;
                if self.effect(id) != Effect::None {
                    if !known.is_empty() && self.is_call(id) {
                        known.clear();
                    }
                    continue;
                }
                let node = &self.store[id];
                if !matches!(node.op, Op::Instr(opcode) if opcodes.contains(&opcode))
                    || id.index() < old_nodes
                    || !self.is_free(id)
                {
                    continue;
                }
                let serves = |&old: &NodeId| {
                    self.store[old].op == node.op
                        && self.operands(old).eq(self.operands(id))
                        && (self.block_of(old) == block
                            || self.store.dominators().dominates(self.block_of(old), block))
                };
                let kept = known.iter().position(serves).map_or(id, |at| known.remove(at));
                if kept != id {
                    let results = self.store[id].results().zip(self.store[kept].results());
                    results.for_each(|(own, old)| self.replace_uses(own, old));
                    self.remove(id);
                }
                if known.len() == MOST_ADDRESSES {
                    known.remove(0);
                }
                known.push(kept);
            }
            // What follows a call that throws has not run when its landing pad does.
            if !known.is_empty() && self.shell().landing_pads(block).next().is_some() {
                known.clear();
            }
        }
    }

    /// Makes a remainder from the quotient of the same operands, which spares a division.
    pub(super) fn share_quotients(&mut self) {
        let is_remainder = |it: &Node| matches!(it.op, Op::Instr(G::G_SREM | G::G_UREM));
        let mut start = 0;
        while let Some(at) = self.store.nodes()[start..].iter().position(is_remainder) {
            self.share_quotient(NodeId::from_index(start + at));
            start += at + 1;
        }
    }

    fn share_quotient(&mut self, id: NodeId) -> Option<()> {
        let remainder = self.store[id].result(0).filter(|_| self.is_linked(id))?;
        let (opcode, &[a, b]) = self.definition(remainder)? else { return None };
        let (wanted, ty) =
            (if opcode == G::G_SREM { G::G_SDIV } else { G::G_UDIV }, self.store[remainder].ty);
        let divides = |&other: &NodeId| {
            self.store[other].op == Op::Instr(wanted)
                && self.is_free(other)
                && self.operands(other).eq(self.operands(id))
        };
        let earlier = successors(Some(id), |id| self.links[id.index()].previous);
        let division = match earlier.take(WINDOW).find(divides) {
            Some(earlier) => earlier,
            None => {
                let later = self.nodes_from(Some(id)).take(WINDOW).find(divides)?;
                self.move_beside(later, id);
                later
            }
        };
        let quotient = self.store[division].result(0)?;
        let product = self.compute_before(id, G::G_MUL, ty, &[Operand::Value(quotient), b]);
        let rest = self.compute_before(id, G::G_SUB, ty, &[a, Operand::Value(product)]);
        self.replace_uses(remainder, rest);
        self.remove(id);
        Some(())
    }
}
