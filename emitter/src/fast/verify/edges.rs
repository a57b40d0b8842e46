//! The edges between blocks, read once into flat tables.
//!
//! A loop over one block's successors ends where no processor can foresee. A loop over these does not.

use dagmir_dag::{self as dag, Item, Phi};
use dagmir_mir::{BlockId, Function, Successor};

use crate::small::reset;

/// Asking of more successors whether one is among them could take quadratic time.
const MOST_SEARCHED: usize = 256;

#[derive(Default)]
pub(in crate::fast) struct Edges {
    /// In the order in which their sources are filled.
    pub(super) all: Vec<Edge>,
    /// By block.
    pub(super) blocks: Vec<Neighbours>,
    /// Whether a block lists a successor twice.
    pub(super) has_repeats: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) from: BlockId,
    pub(super) to: BlockId,
    /// Whether the edges from `to` do not all come later.
    pub(super) goes_back: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Neighbours {
    /// The first and last successors. Only computed branches have others in real programs.
    pub(super) listed: [Option<BlockId>; 2],
    /// The block after it in the layout.
    pub(super) next: Option<BlockId>,
    predecessor_count: u32,
    /// The last of its predecessors that has more than two successors.
    last_switch: Option<BlockId>,
    /// The serial number of the last `PHI` that has named it.
    last_phi: u32,
    /// A bit for each of its first three successors.
    pub(super) successor_bits: u8,
    is_read: bool,
    /// Whether emission has come to it.
    pub(super) is_entered: bool,
}

impl Edges {
    #[inline(never)]
    pub(in crate::fast) fn read(&mut self, dag: &dag::Function) {
        let shell = dag.shell();
        reset(&mut self.blocks, shell.block_count());
        self.all.clear();
        self.has_repeats = false;
        dag.items().iter().map(Item::block).for_each(|block| self.read_block(shell, block));
        let mut next = None;
        for &block in shell.layout().iter().rev() {
            let own = &mut self.blocks[block.index()];
            own.next = next.replace(block);
            if !own.is_read {
                std::hint::cold_path();
                self.read_block(shell, block);
            }
        }
    }

    #[inline(always)]
    fn read_block(&mut self, shell: &Function, from: BlockId) {
        let blocks = &mut *self.blocks;
        let (own, successors) = (&mut blocks[from.index()], &*shell[from].successors);
        let was_read = std::mem::replace(&mut own.is_read, true);
        let (false, Some(first), Some(last)) = (was_read, successors.first(), successors.last())
        else {
            return;
        };
        own.listed = [Some(first.block), Some(last.block)];
        if successors.len() > 2 {
            own.successor_bits = 0b111;
            return self.add_many(from, successors);
        }
        let has_two = successors.len() == 2;
        own.successor_bits = 1 | u8::from(has_two) << 1;
        self.has_repeats |= has_two & (first.block == last.block);
        // A lone successor is both first and last, and counts once.
        let mut edge = |to: BlockId, counts: bool| {
            let other = &mut blocks[to.index()];
            other.predecessor_count += u32::from(counts);
            Edge { from, to, goes_back: other.is_read }
        };
        let (both, end) = (
            [edge(first.block, true), edge(last.block, has_two)],
            self.all.len() + successors.len(),
        );
        self.all.extend_from_slice(&both);
        self.all.truncate(end);
    }

    #[cold]
    fn add_many(&mut self, from: BlockId, successors: &[Successor]) {
        for to in successors.iter().map(|successor| successor.block) {
            let other = &mut self.blocks[to.index()];
            other.predecessor_count += 1;
            self.has_repeats |= other.last_switch.replace(from) == Some(from);
            self.all.push(Edge { from, to, goes_back: other.is_read });
        }
    }

    pub(in crate::fast) fn has_predecessors(&self, block: BlockId) -> bool {
        self.blocks[block.index()].predecessor_count > 0
    }

    /// Whether each `PHI` is sure to name exactly the predecessors of its block.
    #[inline(never)]
    pub(in crate::fast) fn agree_with(&mut self, phis: &[Phi], shell: &Function) -> bool {
        let (blocks, mut all_agree) = (&mut *self.blocks, true);
        for (phi, serial) in phis.iter().zip(1..) {
            let mut distinct = 0;
            for &(_, from) in &phi.inputs {
                let own = &mut blocks[from.index()];
                distinct += u32::from(std::mem::replace(&mut own.last_phi, serial) != serial);
                let [first, last] = own.listed.map(|listed| listed == Some(phi.block));
                all_agree &= first | last
                    || shell[from].successors.len() <= MOST_SEARCHED
                        && shell[from].has_successor(phi.block);
            }
            all_agree &= distinct == blocks[phi.block.index()].predecessor_count;
        }
        all_agree
    }
}
