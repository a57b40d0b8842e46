//! Dominance frontiers that are searched and never listed, as the lists can be quadratic in size.
//!
//! Blocks are numbered in preorder of the dominator tree, and edges are sorted by their sources, so
//! the edges that leave the blocks below `x` are a range. An edge's key is the number of the previous
//! source of its target, or else of that target's immediate dominator. The frontier of `x` is then
//! the targets of the edges in that range whose keys are less than `x`, which a tree of minima finds.

use std::ops::Range;

use dagmir_mir::BlockId;
use smallvec::{SmallVec, smallvec};

use crate::Function;

const NONE: usize = usize::MAX;
/// So many edges are searched sooner one by one than through the tree.
const FEW_EDGES: usize = 64;

/// Most variables have few writers and few joins.
type List<T> = SmallVec<[T; 32]>;

pub(super) struct Frontiers {
    /// By block, the numbers of those that it dominates. It is empty if control cannot get there.
    below: Vec<Range<usize>>,
    /// By block, its immediate dominator.
    parents: Vec<Option<BlockId>>,
    /// By number, the position of its first edge, and then the count of edges.
    first_edges: Vec<usize>,
    /// By edge.
    targets: Vec<BlockId>,
    /// A binary tree with its root at 1, whose leaves are the keys.
    minima: Vec<usize>,
    /// By block, whether the running search has found it.
    is_found: Vec<bool>,
}

/// For some blocks, the numbers from which on each is the nearest of them that dominates.
pub(super) struct Nearest(List<(usize, Option<BlockId>)>);

impl Frontiers {
    pub(super) fn new(function: &Function) -> Frontiers {
        let (order, count) = (function.cfg().reverse_postorder(), function.shell.block_count());
        let (mut parents, mut sizes) = (vec![None; count], vec![1; count]);
        for &block in order.iter().skip(1).rev() {
            let parent = function.dominators().immediate(block);
            parents[block.index()] = parent;
            parent.into_iter().for_each(|parent| sizes[parent.index()] += sizes[block.index()]);
        }
        // Each range grows as the block's children get their numbers.
        let (mut below, mut preorder) = (vec![0..0; count], order.to_vec());
        for &block in order {
            let siblings = parents[block.index()].map(|parent| &mut below[parent.index()].end);
            let start =
                siblings.map_or(0, |end| std::mem::replace(end, *end + sizes[block.index()]));
            (below[block.index()], preorder[start]) = (start..start + 1, block);
        }

        let number_of = |parent: &Option<BlockId>| parent.map_or(0, |it| below[it.index()].start);
        let mut previous = Vec::from_iter(parents.iter().map(number_of));
        let (mut first_edges, mut targets, mut keys) = (
            Vec::with_capacity(count + 1),
            Vec::with_capacity(2 * count),
            Vec::with_capacity(2 * count),
        );
        first_edges.push(0);
        for (number, &block) in preorder.iter().enumerate() {
            for edge in &function.shell[block].successors {
                targets.push(edge.block);
                keys.push(std::mem::replace(&mut previous[edge.block.index()], number));
            }
            first_edges.push(targets.len());
        }
        let leaves = keys.len().next_power_of_two();
        let mut minima = vec![NONE; 2 * leaves];
        minima[leaves..][..keys.len()].copy_from_slice(&keys);
        (1..leaves).rev().for_each(|at| minima[at] = minima[2 * at].min(minima[2 * at + 1]));
        Frontiers { below, parents, first_edges, targets, minima, is_found: vec![false; count] }
    }

    pub(super) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block.index()]
    }

    /// The iterated frontier of `writers`, but for some blocks whose values get to no reader.
    pub(super) fn joins(
        &mut self,
        writers: &[BlockId],
        readers: impl Iterator<Item = BlockId>,
    ) -> List<BlockId> {
        let range_of =
            |block: BlockId| Some(self.below[block.index()].clone()).filter(|it| !it.is_empty());
        let mut pending = List::from_iter(writers.iter().copied().filter_map(range_of));
        // Nothing outside matters to a variable that is set on the only way into its scope.
        let mut scope =
            pending.iter().min_by_key(|it| it.start).map_or(0..0, |it| it.start + 1..it.end);
        let others = pending.iter().filter(|it| it.start + 1 != scope.start).cloned();
        if !others.chain(readers.filter_map(range_of)).all(|it| scope.contains(&it.start)) {
            scope = 0..NONE;
        }
        pending.retain(|it| scope.contains(&it.start));

        let (mut joins, mut taken, mut found) = (List::new(), Vec::new(), List::new());
        let leaves = self.minima.len() / 2;
        while let Some(below) = pending.pop() {
            let (edges, old) =
                (self.first_edges[below.start]..self.first_edges[below.end], taken.len());
            if edges.len() <= FEW_EDGES {
                let keys = self.minima[leaves..][edges.clone()].iter().zip(edges);
                keys.filter(|it| *it.0 < below.start).for_each(|(_, edge)| found.push(edge));
            } else {
                self.take(1, 0..leaves, &edges, below.start, &mut taken);
                taken[old..].iter().for_each(|&(edge, _)| found.push(edge));
            }
            while let Some(edge) = found.pop() {
                let join = self.targets[edge];
                let range = self.below[join.index()].clone();
                if scope.contains(&range.start)
                    && !std::mem::replace(&mut self.is_found[join.index()], true)
                {
                    joins.push(join);
                    pending.push(range);
                }
            }
        }
        joins.iter().for_each(|join| self.is_found[join.index()] = false);
        for (edge, key) in taken {
            let mut at = leaves + edge;
            while at > 0 && self.minima[at] > key {
                (self.minima[at], at) = (key, at / 2);
            }
        }
        joins
    }

    /// Moves those of `edges` whose keys are less than `bound` out of the subtree `at`, which holds
    /// `held`. One search so meets no edge twice.
    fn take(
        &mut self,
        at: usize,
        held: Range<usize>,
        edges: &Range<usize>,
        bound: usize,
        taken: &mut Vec<(usize, usize)>,
    ) {
        if self.minima[at] >= bound || held.end <= edges.start || edges.end <= held.start {
            return;
        }
        if held.len() == 1 {
            return taken.push((held.start, std::mem::replace(&mut self.minima[at], NONE)));
        }
        let middle = held.start.midpoint(held.end);
        self.take(2 * at, held.start..middle, edges, bound, taken);
        self.take(2 * at + 1, middle..held.end, edges, bound, taken);
        self.minima[at] = self.minima[2 * at].min(self.minima[2 * at + 1]);
    }

    pub(super) fn nearest(&self, blocks: impl Iterator<Item = BlockId>) -> Nearest {
        let below = |block: BlockId| &self.below[block.index()];
        let mut blocks = List::from_iter(blocks.filter(|&block| !below(block).is_empty()));
        blocks.sort_unstable_by_key(|&block| below(block).start);
        let (mut changes, mut open): (List<_>, _) = (smallvec![(0, None)], List::new());
        for next in blocks.iter().copied().map(Some).chain([None]) {
            let start = next.map_or(NONE, |block| below(block).start);
            while let Some(&closed) = open.last().filter(|&&block| below(block).end <= start) {
                open.pop();
                changes.push((below(closed).end, open.last().copied()));
            }
            next.into_iter().for_each(|block| open.push(block));
            changes.push((start, next));
        }
        Nearest(changes)
    }

    /// The nearest of those blocks that dominates `block`, which may be itself.
    pub(super) fn find(&self, among: &Nearest, block: BlockId) -> Option<BlockId> {
        let number = self.below[block.index()].clone().next()?;
        among.0[among.0.partition_point(|change| change.0 <= number) - 1].1
    }
}
