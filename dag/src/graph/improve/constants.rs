//! Makes each constant that a `PHI` takes on its own edge, so that the other edges do not pay for it.

use dagmir_mir::BlockId;
use dagmir_mir::machine::Opcode as G;

use super::edges::Way;
use crate::graph::Graph;
use crate::{NodeId, Op};

/// A constant that a `PHI` takes, with the positions of that `PHI` and of its input.
struct Fed {
    from: BlockId,
    to: BlockId,
    at: (usize, usize),
}

impl Graph {
    pub(super) fn sink_constants(&mut self) {
        let mut all = self.constants_on_critical_edges();
        if all.is_empty() {
            return;
        }
        all.sort_by_key(|it| (it.from.index(), it.to.index()));
        let mut places = vec![0; self.blocks.len()];
        self.order.iter().zip(0..).for_each(|(block, place)| places[block.index()] = place);
        let (computed, mut splits) = (self.computed_ways(), Vec::new());
        for own in all.chunk_by(|a, b| a.from == b.from) {
            let (from, first) = (own[0].from, splits.len());
            let way = computed.get(from.index()).copied().flatten();
            let Some(way) = way.or(self.is_two_way(from).then_some(Way::Branch)) else { continue };
            let goes_back = |to: BlockId| places[to.index()] <= places[from.index()];
            let is_latch = self.shell()[from].successors.iter().any(|edge| goes_back(edge.block));
            for fed in own.chunk_by(|a, b| a.to == b.to) {
                let (to, inputs) = (fed[0].to, &self.phis[fed[0].at.0].inputs);
                // Such a constant may take a callee-saved register, which an early exit could do without.
                let starts_loop = places[from.index()] == 0
                    && inputs.len() == 2
                    && inputs.iter().any(|it| places[it.from.index()] >= places[to.index()]);
                let returns = self.shell()[to].successors.is_empty();
                let is_worth_it = match way {
                    // A block of its own may cost the edge a jump.
                    Way::Branch => {
                        !goes_back(to) && (is_latch || starts_loop || returns || fed.len() > 1)
                    }
                    Way::Table(_) => true,
                    Way::Address => self.shell()[to].flags.is_empty(),
                };
                if is_worth_it && let Some((split, jump)) = self.open_split(from, to) {
                    fed.iter().for_each(|it| self.remake(it, jump));
                    splits.push(split);
                }
            }
            self.redirect(way, &splits[first..]);
        }
        self.close_splits(&splits);
    }

    fn constants_on_critical_edges(&self) -> Vec<Fed> {
        let mut all = Vec::new();
        for (position, phi) in self.phis.iter().enumerate() {
            for (index, input) in phi.inputs.iter().enumerate() {
                let node = self.store[self.resolve(input.value)].node;
                if let Op::Instr(G::G_CONSTANT | G::G_FCONSTANT | G::G_GLOBAL_VALUE) =
                    self.store[node].op
                    && self.shell()[input.from].successors.len() > 1
                {
                    let to = self.home_of(phi.result);
                    all.push(Fed { from: input.from, to, at: (position, index) });
                }
            }
        }
        all
    }

    fn remake(&mut self, &Fed { at: (phi, index), .. }: &Fed, before: NodeId) {
        let old = self.resolve(self.phis[phi].inputs[index].value);
        let (node, ty) = (self.store[old].node, self.store[old].ty);
        if let Op::Instr(opcode) = self.store[node].op {
            let operands = Vec::from_iter(self.operands(node));
            self.phis[phi].inputs[index].value = self.compute_before(before, opcode, ty, &operands);
        }
    }
}
