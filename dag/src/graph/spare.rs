//! Keeps a frozen graph's memory for the next one that its thread builds.

use std::cell::Cell;
use std::mem::swap;

use super::{BlockState, Graph, Link, ValueState};
use crate::function::Origin;
use crate::{Node, Operand, ValueInfo};

/// The memory for more, which is about 6 MB, goes back to the allocator.
const MOST_NODES: usize = 1 << 15;

#[derive(Default)]
struct Spare {
    nodes: Vec<Node>,
    origins: Vec<Origin>,
    operands: Vec<Operand>,
    results: Vec<ValueInfo>,
    links: Vec<Link>,
    values: Vec<ValueState>,
    blocks: Vec<BlockState>,
}

thread_local! {
    static SPARE: Cell<Spare> = Cell::default();
}

impl Graph {
    /// Gives an empty graph the memory that its thread has kept.
    pub(super) fn reuse_memory(&mut self) {
        self.swap_memory(&mut SPARE.try_with(Cell::take).unwrap_or_default());
    }

    /// Leaves it with no node and no block.
    pub(super) fn give_up_memory(&mut self) {
        if self.links.capacity() > MOST_NODES {
            return;
        }
        let mut spare = Spare::default();
        self.swap_memory(&mut spare);
        let Spare { nodes, origins, operands, results, links, values, blocks } = &mut spare;
        nodes.clear();
        origins.clear();
        operands.clear();
        results.clear();
        links.clear();
        values.clear();
        blocks.clear();
        // A thread that is ending has no use for it.
        _ = SPARE.try_with(|own| own.set(spare));
    }

    fn swap_memory(&mut self, spare: &mut Spare) {
        let pools = &mut self.store.pools;
        swap(&mut pools.nodes, &mut spare.nodes);
        swap(&mut pools.origins, &mut spare.origins);
        swap(&mut pools.operands, &mut spare.operands);
        swap(&mut pools.values, &mut spare.results);
        swap(&mut self.links, &mut spare.links);
        swap(&mut self.values, &mut spare.values);
        swap(&mut self.blocks, &mut spare.blocks);
    }
}
