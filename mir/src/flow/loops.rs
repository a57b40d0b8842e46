//! Natural loops and their nesting.

use super::{Cfg, Dominators};
use crate::BlockId;

/// The natural loops of a function. A loop is known by its header, which dominates all of it; a
/// cycle with several entries is no loop.
#[derive(Clone, Debug)]
pub struct Loops {
    /// By block.
    nests: Vec<Nest>,
    is_irreducible: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Nest {
    /// The innermost loop around the block that it does not head itself.
    enclosing: Option<BlockId>,
    /// Leads towards the outermost loop that has been found around it so far.
    outward: Option<BlockId>,
    depth: u32,
    is_header: bool,
}

impl Loops {
    /// Finds the loops among the reachable blocks, and their dominators only if that takes them.
    pub fn of(cfg: &Cfg) -> Loops {
        match cfg.has_cycles {
            true => Loops::new(cfg, &Dominators::new(cfg)),
            false => {
                Loops { nests: vec![Nest::default(); cfg.block_count()], is_irreducible: false }
            }
        }
    }

    /// The same with dominators that are at hand.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut nests = vec![Nest::default(); cfg.block_count()];
        let order = if cfg.has_cycles { cfg.reverse_postorder() } else { &[] };
        let (mut pending, mut is_irreducible) = (Vec::new(), false);
        for (rank, &header) in order.iter().enumerate().rev() {
            for &from in cfg.predecessors(header) {
                if cfg.rank(from) < Some(rank as u32) {
                    continue;
                }
                if dominators.dominates(header, from) {
                    pending.push(from);
                    nests[header.index()].is_header = true;
                } else {
                    is_irreducible = true;
                }
            }
            while let Some(mut block) = pending.pop() {
                while let Some(outer) = nests[block.index()].outward {
                    let further = nests[outer.index()].outward.unwrap_or(outer);
                    nests[block.index()].outward = Some(further);
                    block = further;
                }
                if block != header {
                    let nest = &mut nests[block.index()];
                    (nest.outward, nest.enclosing) = (Some(header), Some(header));
                    pending
                        .extend(cfg.predecessors(block).iter().filter(|&&it| cfg.is_reachable(it)));
                }
            }
        }
        for block in order {
            let Nest { enclosing, is_header, .. } = nests[block.index()];
            let around = enclosing.map_or(0, |header| nests[header.index()].depth);
            nests[block.index()].depth = around + u32::from(is_header);
        }
        Loops { nests, is_irreducible }
    }

    /// Whether some cycle has several entries.
    pub fn is_irreducible(&self) -> bool {
        self.is_irreducible
    }

    /// Whether `block` heads a loop.
    #[inline]
    pub fn is_header(&self, block: BlockId) -> bool {
        self.nests[block.index()].is_header
    }

    /// The loop around the one that `header` heads.
    #[inline]
    pub fn parent(&self, header: BlockId) -> Option<BlockId> {
        self.nests[header.index()].enclosing
    }

    /// The number of loops that hold `block`.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.nests[block.index()].depth
    }
}
