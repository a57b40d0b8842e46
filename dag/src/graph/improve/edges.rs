//! Puts blocks on edges. Each is opened, its edge is redirected, and then all are closed at once.

use dagmir_mir::machine::{Opcode as G, OpcodeFlags};
use dagmir_mir::{self as mir, BlockId, Successor};
use rustc_hash::FxHashMap;

use crate::graph::{Effect, Graph};
use crate::{Node, NodeId, Op, Operand};

/// An edge, and the block that has been put on it.
#[derive(Clone, Copy)]
pub(super) struct Split {
    from: BlockId,
    pub(super) new: BlockId,
    to: BlockId,
}

/// How a block names its successors.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// In its last two nodes.
    Branch,
    /// In a jump table that is only its own.
    Table(usize),
    /// By their addresses, which no other block jumps to.
    Address,
}

impl Graph {
    /// By block, how it makes its computed jump. There are none if two may share destinations.
    pub(super) fn computed_ways(&self) -> Vec<Option<Way>> {
        let (shell, tables) = (self.shell(), self.shell().jump_tables.tables.len());
        if tables == 0 && shell.layout().iter().all(|&it| shell[it].ir_address_taken.is_none()) {
            return Vec::new();
        }
        // One for each table, and the last for the addresses.
        let mut is_taken = vec![false; tables + 1];
        let named = |operand| match operand {
            Operand::Leaf(mir::Operand::JumpTable(table, _)) => Some(table.index()),
            _ => None,
        };
        let is_labelled = |edge: &Successor| self.shell()[edge.block].ir_address_taken.is_some();
        let way_of = |block: BlockId| {
            let flags = |id: NodeId| self.store[id].op.flags(self.store.machine());
            let last = self.blocks[block.index()].last;
            if !last.is_some_and(|id| flags(id).contains(OpcodeFlags::INDIRECT_BRANCH)) {
                return Some(None);
            }
            let table = self.nodes(block).flat_map(|id| self.operands(id)).find_map(named);
            if table.is_none() && !self.shell()[block].successors.iter().all(is_labelled) {
                return None;
            }
            let place = table.unwrap_or(tables);
            let is_shared = std::mem::replace(is_taken.get_mut(place)?, true);
            let way = table.map_or(Way::Address, Way::Table);
            (!is_shared).then(|| Some(way).filter(|_| self.ends_alone(block)))
        };
        let all = (0..self.blocks.len()).map(BlockId::from_index).map(way_of);
        let all = all.collect::<Option<_>>();
        // A table that no block names could be behind what looks like a jump to an address.
        all.filter(|_| !is_taken[tables] || !is_taken.contains(&false)).unwrap_or_default()
    }

    /// Whether only a block's last node can leave it.
    fn ends_alone(&self, block: BlockId) -> bool {
        self.shell().landing_pads(block).next().is_none()
            && self.nodes(block).flat_map(|id| self.operands(id)).all(|it| it.as_block().is_none())
    }

    /// Whether a block ends in a `G_BRCOND` and a `G_BR`, and has no other way out.
    pub(super) fn is_two_way(&self, block: BlockId) -> bool {
        let is = |id: &NodeId, opcode| self.store[*id].op == Op::Instr(opcode);
        let before = |id: NodeId| self.links[id.index()].previous;
        let names_block = |id| self.operands(id).any(|it| it.as_block().is_some());
        let jump = self.blocks[block.index()].last.filter(|it| is(it, G::G_BR));
        jump.and_then(before)
            .is_some_and(|it| is(&it, G::G_BRCOND) && !before(it).is_some_and(names_block))
            && self.shell()[block].successors.len() == 2
            && self.shell().landing_pads(block).next().is_none()
    }

    /// A new block that nothing reaches yet, and its jump to `to`.
    pub(super) fn open_split(&mut self, from: BlockId, to: BlockId) -> Option<(Split, NodeId)> {
        let (last, new) = (self.blocks[from.index()].last?, self.add_block());
        let destination = [Operand::Leaf(mir::Operand::Block(to, Default::default()))];
        let jump = Node::new(Op::Instr(G::G_BR));
        let jump = self.insert_for(last, new, jump, Effect::Writes, &[], &destination);
        self.shell_mut()[new].successors.push(Successor { block: to, probability: None });
        Some((Split { from, new, to }, jump))
    }

    /// Has one block go to its new ones, which are in the order of their destinations.
    pub(super) fn redirect(&mut self, way: Way, splits: &[Split]) {
        let Some(&Split { from, .. }) = splits.first() else { return };
        let new = |old: BlockId| {
            let found = splits.binary_search_by_key(&old.index(), |it| it.to.index());
            found.map_or(old, |at| splits[at].new)
        };
        let shell = self.shell_mut();
        shell[from].successors.iter_mut().for_each(|edge| edge.block = new(edge.block));
        match way {
            Way::Table(at) => shell.jump_tables.tables[at].iter_mut().for_each(|it| *it = new(*it)),
            Way::Address => {
                for split in splits {
                    shell[split.new].ir_address_taken = shell[split.to].ir_address_taken.take();
                }
            }
            Way::Branch => {
                let last = self.blocks[from.index()].last;
                let branch = last.and_then(|it| self.links[it.index()].previous);
                for id in branch.into_iter().chain(last) {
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
    }

    /// Tells the `PHI`s and the layout of all new blocks, among which those of one source are together.
    pub(super) fn close_splits(&mut self, splits: &[Split]) {
        let Some(first) = splits.first() else { return };
        let mut by_source = vec![&splits[..0]; first.new.index()];
        splits.chunk_by(|a, b| a.from == b.from).for_each(|it| by_source[it[0].from.index()] = it);
        let with_new = |blocks: &[BlockId]| {
            let mut all = Vec::with_capacity(blocks.len() + splits.len());
            for &block in blocks {
                if let Some(own) = by_source.get(block.index()) {
                    all.push(block);
                    own.iter().for_each(|it| all.push(it.new));
                }
            }
            all
        };
        let by_edge: FxHashMap<_, _> = splits.iter().map(|it| ((it.from, it.to), it.new)).collect();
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
