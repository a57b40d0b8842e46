//! Takes out the branches whose conditions are constants.

use dagmir_mir::BlockId;
use dagmir_mir::machine::Opcode;

use super::Graph;
use crate::{NodeId, Op};

impl Graph {
    /// Has each `G_BRCOND` on a constant, with the `G_BR` after it, go straight to its destination.
    /// The blocks that nothing reaches then stay in the layout.
    pub fn fold_branches(&mut self) {
        let mut lost_edges = Vec::new();
        for position in 0..self.order.len() {
            let block = self.order[position];
            let Some(([branch, jump], [kept, lost])) = self.constant_branch(block) else {
                continue;
            };
            let operands = self.store.operands(&self.store[branch]);
            let (node, effect, to) = (self.store[jump], self.effect(jump), operands[1]);
            if to.as_block() == Some(kept) {
                self.insert_before(branch, node, effect, &[], &[to]);
                self.remove(jump);
            }
            self.remove(branch);
            if kept != lost {
                let edges = &mut self.shell_mut()[block].successors;
                edges.retain(|edge| edge.block != lost);
                edges.iter_mut().for_each(|edge| edge.probability = None);
                lost_edges.resize(self.blocks.len(), None);
                lost_edges[block.index()] = Some(lost);
            }
        }
        if !lost_edges.is_empty() {
            let mut phis = std::mem::take(&mut self.phis);
            for phi in &mut phis {
                let home = self.home_of(phi.result);
                phi.inputs.retain(|input| lost_edges[input.from.index()] != Some(home));
            }
            self.phis = phis;
        }
    }

    /// The block's only two terminators, with the destination that they choose and the other one.
    fn constant_branch(&self, block: BlockId) -> Option<([NodeId; 2], [BlockId; 2])> {
        let with = |opcode| move |&id: &NodeId| self.store[id].op == Op::Instr(opcode);
        let before = |id: NodeId| self.links[id.index()].previous;
        let jump = self.blocks[block.index()].last.filter(with(Opcode::G_BR))?;
        let branch = before(jump).filter(with(Opcode::G_BRCOND))?;
        let mut operands = self.operands(branch);
        let constant = Some(self.store[operands.next()?.as_value()?].node);
        let number =
            self.operands(constant.filter(with(Opcode::G_CONSTANT))?).next()?.as_integer()?;
        let (then, otherwise) =
            (operands.next()?.as_block()?, self.operands(jump).next()?.as_block()?);
        let mut earlier = before(branch).into_iter().flat_map(|id| self.operands(id));
        let destinations = match number {
            0 => [otherwise, then],
            -1 | 1 => [then, otherwise],
            _ => return None,
        };
        earlier.all(|it| it.as_block().is_none()).then_some(([branch, jump], destinations))
    }
}
