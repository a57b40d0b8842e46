//! Predecessors, and the order in which forward analyses visit blocks.

use super::Predecessors;
use crate::{BlockId, Function};

/// The control-flow graph, seen from the side that blocks do not record.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Predecessors,
    order: Vec<BlockId>,
    /// By block.
    pub(super) places: Vec<Places>,
    /// The reachable blocks as the search first met them, each with its parent's place here.
    pub(super) preorder: Vec<(BlockId, u32)>,
    /// Whether control can come back to a block.
    pub(super) has_cycles: bool,
}

/// Where a block is in the two orders, or else [`NOWHERE`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Places {
    pub(super) preorder: u32,
    rank: u32,
}

pub(super) const NOWHERE: u32 = u32::MAX;

impl Cfg {
    /// Reads the successors of the blocks in the layout.
    pub fn new(function: &Function) -> Cfg {
        let count = function.block_count();
        let (mut order, mut preorder) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut places = vec![Places { preorder: NOWHERE, rank: NOWHERE }; count];
        let (mut path, mut has_cycles) = (Vec::new(), false);
        if let Some(&entry) = function.layout().first() {
            places[entry.index()].preorder = 0;
            preorder.push((entry, 0));
            let (mut place, mut edges) = (0, function[entry].successors.iter());
            loop {
                let Some(to) = edges.next().map(|edge| edge.block) else {
                    let block = preorder[place as usize].0;
                    places[block.index()].rank = 0;
                    order.push(block);
                    let Some(parent) = path.pop() else { break };
                    (place, edges) = parent;
                    continue;
                };
                let own = &mut places[to.index()];
                if own.preorder != NOWHERE {
                    has_cycles |= own.rank == NOWHERE;
                    continue;
                }
                own.preorder = preorder.len() as u32;
                preorder.push((to, place));
                if path.capacity() == 0 {
                    path = Vec::with_capacity(count);
                }
                path.push((place, edges));
                (place, edges) = (own.preorder, function[to].successors.iter());
            }
        }
        order.reverse();
        for (block, rank) in order.iter().zip(0..) {
            places[block.index()].rank = rank;
        }
        Cfg { predecessors: Predecessors::new(function), order, places, preorder, has_cycles }
    }

    /// The blocks that list `block` as a successor, in layout order.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each before its successors unless the edge closes a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// The place of `block` in [`Cfg::reverse_postorder`], unless it is unreachable.
    #[inline]
    pub fn rank(&self, block: BlockId) -> Option<u32> {
        Some(self.places[block.index()].rank).filter(|&rank| rank != NOWHERE)
    }

    /// Whether control can get from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank(block).is_some()
    }

    pub(super) fn block_count(&self) -> usize {
        self.places.len()
    }
}
