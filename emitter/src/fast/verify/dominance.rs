//! Which blocks dominate which, without the dominator tree where a function is small.
//!
//! If blocks come after their predecessors, but for the ends of loops, one pass finds each block's
//! dominators as a set of bits. On Lua, that saves a tenth of the time of emission.

use dagmir_dag::{self as dag, Item};
use dagmir_mir::{BlockId, Dominators};

const WORDS: usize = 4;

/// The last bit is no block's. It stays set until a block is reached.
const UNREACHED: usize = WORDS * u64::BITS as usize - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::fast) struct BlockSet([u64; WORDS]);

pub(in crate::fast) enum Dominance<'a> {
    /// By block. All can be reached, and none goes to the entry.
    Sets(Vec<BlockSet>),
    Tree(&'a Dominators),
}

impl<'a> Dominance<'a> {
    /// `sets` is memory to use.
    #[inline(never)]
    pub(in crate::fast) fn of(
        dag: &'a dag::Function,
        entry: BlockId,
        sets: &mut Vec<BlockSet>,
    ) -> Self {
        match fill(sets, dag, entry) {
            true => Dominance::Sets(std::mem::take(sets)),
            false => Dominance::Tree(dag.dominators()),
        }
    }

    #[inline(always)]
    pub(super) fn dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        match self {
            Dominance::Sets(sets) => sets[lower.index()].has(upper.index()),
            Dominance::Tree(tree) => tree.dominates(upper, lower),
        }
    }
}

/// Says whether one pass was enough: no edge has changed a block that was done.
fn fill(sets: &mut Vec<BlockSet>, dag: &dag::Function, entry: BlockId) -> bool {
    let (shell, mut done, mut is_final) = (dag.shell(), BlockSet([0; WORDS]), true);
    if shell.block_count() > UNREACHED {
        return false;
    }
    sets.clear();
    sets.resize(shell.block_count(), BlockSet([u64::MAX; WORDS]));
    sets[entry.index()] = done.with(entry.index());
    for block in dag.items().iter().map(Item::block) {
        let own = sets[block.index()];
        is_final &= !own.has(UNREACHED);
        done = done.with(block.index());
        for next in shell[block].successors.iter().map(|edge| edge.block) {
            let (old, through) = (sets[next.index()], own.with(next.index()));
            let new = BlockSet(std::array::from_fn(|word| old.0[word] & through.0[word]));
            is_final &= (next != entry) & (!done.has(next.index()) | (new == old));
            sets[next.index()] = new;
        }
    }
    is_final && done.0.iter().map(|word| word.count_ones() as usize).sum::<usize>() == sets.len()
}

impl BlockSet {
    #[inline(always)]
    fn has(&self, index: usize) -> bool {
        self.0[index / 64 % WORDS] >> (index % 64) & 1 != 0
    }

    /// It writes every word, so that the next read of the whole set need not wait for a part.
    #[inline(always)]
    fn with(self, index: usize) -> BlockSet {
        BlockSet(std::array::from_fn(|word| {
            self.0[word] | u64::from(word == index / 64) << (index % 64)
        }))
    }
}
