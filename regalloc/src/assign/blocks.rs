//! The blocks as the allocator sees them.
//!
//! A *bundle* is a set of edges that is closed under sharing a source or a destination. A move at
//! the end of a block serves all its successors, and one at the start all its predecessors, so a
//! value that is in one place on all edges of each bundle needs no move on an edge.

use dagmir_mir::{BlockId, Function, InstrId, Loops};
use dagmir_passes::block_frequencies;

use crate::SlotIndexes;
use crate::liveness::Flow;
use crate::lower::{is_side_entry, last_of_preamble, side_exit};
use crate::point::{Point, Span, gap_after, gap_before, number_of, point};
use crate::union_find::UnionFind;

pub(crate) struct Block {
    pub(crate) id: BlockId,
    pub(crate) span: Span,
    /// The first gap that can take a move.
    pub(crate) head: Point,
    /// The last, which is before the terminators.
    pub(crate) tail: Point,
    /// The gap before the call that may unwind, or the inline assembly that may jump.
    pub(crate) side_exit: Option<Point>,
    pub(crate) is_side_entry: bool,
    /// The price of one more instruction here.
    pub(crate) cost: f32,
    pub(crate) bundle_in: u32,
    pub(crate) bundle_out: u32,
}

/// The blocks in layout order. Bundles are numbered below twice the function's block count.
pub(super) fn blocks(function: &Function, flow: &Flow, indexes: &SlotIndexes) -> Vec<Block> {
    let frequencies =
        block_frequencies(function, &flow.cfg, &Loops::new(&flow.cfg, &flow.dominators));
    // An instruction costs as much for being there at all as for running in the median block.
    let mut ranked = frequencies.clone();
    ranked.sort_unstable_by(f32::total_cmp);
    let size_cost = ranked.get(ranked.len() / 2).copied().unwrap_or_default();
    let mut bundles = UnionFind::new(2 * function.block_count());
    for &block in function.layout() {
        for edge in &function[block].successors {
            bundles.join(2 * block.index() + 1, 2 * edge.block.index());
        }
    }
    let number = |id: Option<InstrId>| Some(indexes.of(id?)?.number());
    let describe = |&id: &BlockId| {
        let range = indexes.of_block(id);
        let span = Span::new(point(range.start), point(range.end));
        let is_side_entry = is_side_entry(function, id);
        let label = is_side_entry.then(|| last_of_preamble(function, id)).flatten();
        Block {
            id,
            span,
            head: gap_after(number(label).unwrap_or(number_of(span.start))),
            tail: gap_before(number(function.first_terminator(id)).unwrap_or(number_of(span.end))),
            side_exit: number(side_exit(function, id)).map(gap_before),
            is_side_entry,
            cost: frequencies[id.index()] + size_cost,
            bundle_in: bundles.find(2 * id.index()) as u32,
            bundle_out: bundles.find(2 * id.index() + 1) as u32,
        }
    };
    function.layout().iter().map(describe).collect()
}
