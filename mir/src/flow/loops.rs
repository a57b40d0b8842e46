//! Natural loops and their nesting.

use super::{Cfg, Dominators};
use crate::BlockId;

/// The natural loops of a function. A loop is known by its header, which dominates all of it; a
/// cycle with several entries is no loop.
#[derive(Clone, Debug)]
pub struct Loops {
    /// For each block, the innermost loop around it that it does not head itself.
    enclosing: Vec<Option<BlockId>>,
    is_header: Vec<bool>,
    depths: Vec<u32>,
}

impl Loops {
    /// Finds the loops among the reachable blocks.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let count = cfg.block_count();
        let (mut enclosing, mut is_header) = (vec![None; count], vec![false; count]);
        // Leads from each block to the outermost loop found around it so far.
        let mut outward: Vec<_> = (0..count).map(BlockId::from_index).collect();
        let reaching = |block| cfg.predecessors(block).iter().filter(|&&b| cfg.is_reachable(b));
        let mut pending = Vec::new();
        for &header in cfg.reverse_postorder().iter().rev() {
            pending.extend(reaching(header).filter(|&&from| dominators.dominates(header, from)));
            is_header[header.index()] = !pending.is_empty();
            while let Some(block) = pending.pop() {
                let mut block: BlockId = block;
                while outward[block.index()] != block {
                    outward[block.index()] = outward[outward[block.index()].index()];
                    block = outward[block.index()];
                }
                if block != header {
                    outward[block.index()] = header;
                    enclosing[block.index()] = Some(header);
                    pending.extend(reaching(block));
                }
            }
        }
        let mut depths = vec![0; count];
        for block in cfg.reverse_postorder().iter().map(|block| block.index()) {
            let around = enclosing[block].map_or(0, |header: BlockId| depths[header.index()]);
            depths[block] = around + u32::from(is_header[block]);
        }
        Loops { enclosing, is_header, depths }
    }

    /// Whether `block` heads a loop.
    #[inline]
    pub fn is_header(&self, block: BlockId) -> bool {
        self.is_header[block.index()]
    }

    /// The loop around the one that `header` heads.
    #[inline]
    pub fn parent(&self, header: BlockId) -> Option<BlockId> {
        self.enclosing[header.index()]
    }

    /// The number of loops that hold `block`.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.depths[block.index()]
    }
}
