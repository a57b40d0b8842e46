//! Makes each constant that a `PHI` takes on its own edge, so that the other edges do not pay for it.

use dagmir_mir::machine::{Opcode as G, OpcodeFlags};
use dagmir_mir::{self as mir, BlockId, Successor};
use rustc_hash::FxHashMap;

use crate::graph::{Effect, Graph};
use crate::{Node, NodeId, Op, Operand};

/// A constant that a `PHI` takes, with the positions of that `PHI` and of its input.
struct Fed {
    from: BlockId,
    to: BlockId,
    at: (usize, usize),
}

/// An edge, and the block that has been put on it.
struct Split {
    from: BlockId,
    new: BlockId,
    to: BlockId,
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
        let (tables, mut splits) = (self.own_tables(), Vec::new());
        for own in all.chunk_by(|a, b| a.from == b.from) {
            let (from, first) = (own[0].from, splits.len());
            let table = tables.get(from.index()).copied().flatten();
            let last = self.blocks[from.index()].last;
            let Some(last) = last.filter(|&last| table.is_some() || self.is_two_way(last)) else {
                continue;
            };
            let goes_back = |to: BlockId| places[to.index()] <= places[from.index()];
            let is_unlikely = table.is_some()
                || self.shell()[from].successors.iter().any(|edge| goes_back(edge.block));
            for fed in own.chunk_by(|a, b| a.to == b.to) {
                // A block of its own may cost the edge a jump.
                let (to, returns) = (fed[0].to, self.shell()[fed[0].to].successors.is_empty());
                if (table.is_some() || !goes_back(to)) && (is_unlikely || returns || fed.len() > 1)
                {
                    splits.push(Split { from, new: self.block_on_edge(fed, last), to });
                }
            }
            self.redirect(last, table, &splits[first..]);
        }
        let with_new = |blocks: &[BlockId]| {
            let mut all = Vec::with_capacity(blocks.len() + splits.len());
            for &block in blocks.iter().filter(|block| block.index() < places.len()) {
                let rest = &splits[splits.partition_point(|it| it.from.index() < block.index())..];
                all.push(block);
                all.extend(rest.iter().take_while(|it| it.from == block).map(|it| it.new));
            }
            all
        };
        if !splits.is_empty() {
            let by_edge: FxHashMap<_, _> =
                splits.iter().map(|it| ((it.from, it.to), it.new)).collect();
            for position in 0..self.phis.len() {
                let to = self.home_of(self.phis[position].result);
                for input in &mut self.phis[position].inputs {
                    input.from = by_edge.get(&(input.from, to)).copied().unwrap_or(input.from);
                }
            }
            let layout = with_new(self.shell().layout());
            self.order = with_new(&self.order);
            self.shell_mut().set_layout(layout);
        }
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

    /// By block, the jump table that it goes through. There are none if any may be shared.
    fn own_tables(&self) -> Vec<Option<usize>> {
        let mut is_taken = vec![false; self.shell().jump_tables.tables.len()];
        let named = |operand| match operand {
            Operand::Leaf(mir::Operand::JumpTable(table, _)) => Some(table.index()),
            _ => None,
        };
        let count = if is_taken.is_empty() { 0 } else { self.blocks.len() };
        let table_of = |block: BlockId| {
            let flags = |id: NodeId| self.store[id].op.flags(self.store.machine());
            let last = self.blocks[block.index()].last;
            if !last.is_some_and(|id| flags(id).contains(OpcodeFlags::INDIRECT_BRANCH)) {
                return Some(None);
            }
            let table = self.nodes(block).flat_map(|id| self.operands(id)).find_map(named)?;
            let is_shared = std::mem::replace(is_taken.get_mut(table)?, true);
            (!is_shared).then(|| Some(table).filter(|_| self.ends_alone(block)))
        };
        let all: Option<Vec<_>> = (0..count).map(BlockId::from_index).map(table_of).collect();
        all.unwrap_or_default()
    }

    /// Whether only a block's last node can leave it.
    fn ends_alone(&self, block: BlockId) -> bool {
        self.shell().landing_pads(block).next().is_none()
            && self.nodes(block).flat_map(|id| self.operands(id)).all(|it| it.as_block().is_none())
    }

    /// Whether this is a `G_BR` after a `G_BRCOND`, and their block has no other way out.
    fn is_two_way(&self, last: NodeId) -> bool {
        let is = |id: NodeId, opcode| self.store[id].op == Op::Instr(opcode);
        let before = |id: NodeId| self.links[id.index()].previous;
        let names_block = |id| self.operands(id).any(|it| it.as_block().is_some());
        let block = self.block_of(last);
        is(last, G::G_BR)
            && before(last)
                .is_some_and(|it| is(it, G::G_BRCOND) && !before(it).is_some_and(names_block))
            && self.shell()[block].successors.len() == 2
            && self.shell().landing_pads(block).next().is_none()
    }

    /// A new block that makes these constants, and goes on to their `PHI`s.
    fn block_on_edge(&mut self, all: &[Fed], last: NodeId) -> BlockId {
        let (block, to) = (self.add_block(), all[0].to);
        for &Fed { at: (phi, index), .. } in all {
            let old = self.resolve(self.phis[phi].inputs[index].value);
            let (node, ty) = (self.store[old].node, self.store[old].ty);
            let (op, operands) = (self.store[node].op, Vec::from_iter(self.operands(node)));
            let new = self.insert_for(last, block, Node::new(op), Effect::None, &[ty], &operands);
            self.phis[phi].inputs[index].value = self.store[new].result(0).unwrap_or(old);
        }
        let destination = [Operand::Leaf(mir::Operand::Block(to, Default::default()))];
        self.insert_for(
            last,
            block,
            Node::new(Op::Instr(G::G_BR)),
            Effect::Writes,
            &[],
            &destination,
        );
        self.shell_mut()[block].successors.push(Successor { block: to, probability: None });
        block
    }

    /// Has the block that ends in `last` go to the new blocks.
    fn redirect(&mut self, last: NodeId, table: Option<usize>, splits: &[Split]) {
        let Some(&Split { from, .. }) = splits.first() else { return };
        let new = |old: BlockId| {
            let found = splits.binary_search_by_key(&old.index(), |it| it.to.index());
            found.map_or(old, |at| splits[at].new)
        };
        let shell = self.shell_mut();
        shell[from].successors.iter_mut().for_each(|edge| edge.block = new(edge.block));
        if let Some(table) = table {
            return shell.jump_tables.tables[table].iter_mut().for_each(|it| *it = new(*it));
        }
        for id in self.links[last.index()].previous.into_iter().chain([last]) {
            let operands = Vec::from_iter(self.operands(id).map(|operand| match operand {
                Operand::Leaf(mir::Operand::Block(to, flags)) => {
                    Operand::Leaf(mir::Operand::Block(new(to), flags))
                }
                other => other,
            }));
            self.store.pools.set_operands(id, operands);
        }
    }
}
