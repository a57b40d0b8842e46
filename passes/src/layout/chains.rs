//! Runs of blocks that are to lie one after another.

use dagmir_mir::BlockId;

/// Every block is in one chain. A chain is known by its first block.
pub(super) struct Chains {
    /// Leads from each block towards the first of its chain.
    towards_first: Vec<BlockId>,
    /// For the first block of a chain, the last.
    last: Vec<BlockId>,
    next: Vec<Option<BlockId>>,
}

impl Chains {
    pub(super) fn new(count: usize) -> Chains {
        let each: Vec<_> = (0..count).map(BlockId::from_index).collect();
        Chains { towards_first: each.clone(), last: each, next: vec![None; count] }
    }

    pub(super) fn first(&mut self, mut block: BlockId) -> BlockId {
        while self.towards_first[block.index()] != block {
            let further = self.towards_first[self.towards_first[block.index()].index()];
            self.towards_first[block.index()] = further;
            block = further;
        }
        block
    }

    /// Puts `to` directly after `from`, if the one ends a chain and the other starts another.
    pub(super) fn link(&mut self, from: BlockId, to: BlockId) {
        if self.next[from.index()].is_none() && self.towards_first[to.index()] == to {
            self.append(from, to);
        }
    }

    /// Puts the chain of `later` after that of `earlier`, unless they are one.
    pub(super) fn append(&mut self, earlier: BlockId, later: BlockId) {
        let (earlier, later) = (self.first(earlier), self.first(later));
        if earlier != later {
            self.next[self.last[earlier.index()].index()] = Some(later);
            self.last[earlier.index()] = self.last[later.index()];
            self.towards_first[later.index()] = earlier;
        }
    }

    /// A block, and those after it.
    pub(super) fn from(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |block| self.next[block.index()])
    }
}
