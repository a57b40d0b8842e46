//! Which blocks dominate which, without the dominator tree where a function is small.
//!
//! If blocks come after their predecessors, but for the ends of loops, one pass over the edges finds
//! which of 64 blocks dominate each block.

use dagmir_dag as dag;
use dagmir_mir::{BlockId, Dominators};

use super::edges::{Edge, Edges};

const WORD: usize = u64::BITS as usize;

/// With more blocks, the tree is cheaper.
const MOST_BLOCKS: usize = 16 * WORD;

pub(in crate::fast) enum Dominance<'a> {
    /// For each 64 blocks a column, which has a word for every block. All can be reached.
    Sets {
        columns: Vec<u64>,
        block_count: usize,
    },
    Tree(&'a Dominators),
}

impl<'a> Dominance<'a> {
    /// No edge goes to `entry`, and `columns` is memory to use.
    #[inline(never)]
    pub(in crate::fast) fn of(
        dag: &'a dag::Function,
        entry: BlockId,
        edges: &Edges,
        columns: &mut Vec<u64>,
    ) -> Self {
        let block_count = edges.blocks.len();
        match block_count < MOST_BLOCKS && fill(columns, edges, entry) {
            true => Dominance::Sets { columns: std::mem::take(columns), block_count },
            false => Dominance::Tree(dag.dominators()),
        }
    }

    #[inline(always)]
    pub(super) fn dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        match self {
            Dominance::Sets { columns, block_count } => {
                let upper = upper.index();
                columns[upper / WORD * block_count + lower.index()] >> (upper % WORD) & 1 != 0
            }
            Dominance::Tree(tree) => tree.dominates(upper, lower),
        }
    }
}

/// Says whether every block was reached, and one pass was enough: no edge back has changed a set.
fn fill(columns: &mut Vec<u64>, edges: &Edges, entry: BlockId) -> bool {
    let (count, mut is_final) = (edges.blocks.len(), true);
    columns.clear();
    columns.resize((count / WORD + 1) * count, u64::MAX);
    for (number, sets) in columns.chunks_mut(count).enumerate() {
        let bit =
            |block: BlockId| u64::from(block.index() / WORD == number) << (block.index() % WORD);
        sets[entry.index()] = bit(entry);
        for &Edge { from, to, goes_back } in &edges.all {
            let old = sets[to.index()];
            let new = old & (sets[from.index()] | bit(to));
            is_final &= !goes_back | (new == old);
            sets[to.index()] = new;
        }
    }
    // The last bit of the last column is no block's. It stays set until a block is reached.
    let last = &columns[columns.len() - count..];
    is_final && last.iter().fold(0, |all, set| all | set) >> (WORD - 1) == 0
}
