//! The dominator tree, by Georgiadis's Semi-NCA.

use super::Cfg;
use crate::BlockId;

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
}

/// A subtree takes up the numbers from `first`, and an unreachable block none.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<BlockId>,
    first: u32,
    size: u32,
}

impl Dominators {
    /// Finds the dominators of every reachable block.
    pub fn new(cfg: &Cfg) -> Dominators {
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1; parents.len()];
        for place in (1..parents.len()).rev() {
            sizes[parents[place]] += sizes[place];
        }
        let mut nodes = vec![Node::default(); cfg.block_count()];
        let mut next_free = vec![0; parents.len()];
        for (place, &parent) in parents.iter().enumerate() {
            let first = next_free[parent];
            next_free[parent] += sizes[place];
            next_free[place] = first + 1;
            let parent = (place > 0).then_some(cfg.preorder[parent].0);
            nodes[cfg.preorder[place].0.index()] = Node { parent, first, size: sizes[place] };
        }
        Dominators { nodes }
    }

    /// The nearest block, other than itself, that dominates a reachable `block`.
    #[inline]
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block.index()].parent
    }

    /// Whether every path from the entry to `lower` meets `upper`. That holds for a block and
    /// itself, and for any `lower` that is unreachable.
    #[inline(always)]
    pub fn dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        let (upper, lower) = (self.nodes[upper.index()], self.nodes[lower.index()]);
        lower.size == 0 || lower.first.wrapping_sub(upper.first) < upper.size
    }
}

/// Blocks are known here by their places in the preorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let mut places = vec![None; cfg.block_count()];
    for (place, (block, _)) in cfg.preorder.iter().enumerate() {
        places[block.index()] = Some(place);
    }
    let mut parents: Vec<_> = cfg.preorder.iter().map(|&(_, parent)| parent as usize).collect();
    let mut semi: Vec<_> = (0..parents.len()).collect();
    // A forest of the finished blocks, with the least semi-dominator along each shortcut.
    let (mut shortcuts, mut least, mut path) = (parents.clone(), semi.clone(), Vec::new());
    for place in (1..parents.len()).rev() {
        let predecessors = cfg.predecessors(cfg.preorder[place].0);
        // Most blocks have only their parent.
        if predecessors.len() == 1 {
            (semi[place], least[place]) = (parents[place], parents[place]);
            continue;
        }
        for from in predecessors.iter().filter_map(|from| places[from.index()]) {
            let mut top = from;
            while top > place && shortcuts[top] > place {
                path.push(top);
                top = shortcuts[top];
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                shortcuts[below] = shortcuts[top];
                top = below;
            }
            semi[place] = semi[place].min(least[from]);
        }
        least[place] = semi[place];
    }
    for place in 1..parents.len() {
        while parents[place] > semi[place] {
            parents[place] = parents[parents[place]];
        }
    }
    parents
}
