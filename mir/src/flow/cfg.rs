//! Predecessors, and the order in which forward analyses visit blocks.

use super::Predecessors;
use crate::{BlockId, Function};

/// The control-flow graph, seen from the side that blocks do not record.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Predecessors,
    order: Vec<BlockId>,
    /// For each block, its place in `order`.
    ranks: Vec<Option<u32>>,
    /// The reachable blocks as the search first met them, each with its parent's place here.
    pub(super) preorder: Vec<(BlockId, u32)>,
}

impl Cfg {
    /// Reads the successors of the blocks in the layout.
    pub fn new(function: &Function) -> Cfg {
        let count = function.block_count();
        let (order, preorder) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut cfg = Cfg {
            predecessors: Predecessors::new(function),
            order,
            ranks: vec![None; count],
            preorder,
        };
        cfg.search(function);
        cfg
    }

    fn search(&mut self, function: &Function) {
        let Some(&entry) = function.layout().first() else { return };
        self.ranks[entry.index()] = Some(0);
        self.preorder.push((entry, 0));
        let mut path = Vec::with_capacity(self.ranks.len());
        path.push((0, function[entry].successors.iter()));
        while let Some((place, successors)) = path.last_mut() {
            let place = *place;
            if let Some(next) = successors.find(|next| self.ranks[next.block.index()].is_none()) {
                self.ranks[next.block.index()] = Some(0);
                path.push((self.preorder.len() as u32, function[next.block].successors.iter()));
                self.preorder.push((next.block, place));
            } else {
                self.order.push(self.preorder[place as usize].0);
                path.pop();
            }
        }
        self.order.reverse();
        for (block, rank) in self.order.iter().zip(0..) {
            self.ranks[block.index()] = Some(rank);
        }
    }

    /// The blocks that list `block` as a successor, in layout order.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each before its successors unless the edge closes a cycle.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// The place of `block` in [`Cfg::reverse_postorder`], unless it is unreachable.
    #[inline]
    pub fn rank(&self, block: BlockId) -> Option<u32> {
        self.ranks[block.index()]
    }

    /// Whether control can get from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank(block).is_some()
    }

    pub(super) fn block_count(&self) -> usize {
        self.ranks.len()
    }
}
