//! The dominator tree, by Georgiadis's Semi-NCA.

use super::Cfg;
use super::cfg::NOWHERE;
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
        let (mut vertices, mut nodes) = (vertices(cfg), vec![Node::default(); cfg.block_count()]);
        for place in (1..vertices.len()).rev() {
            let Vertex { parent, size, .. } = vertices[place];
            vertices[parent as usize].size += size;
        }
        for (place, &(block, _)) in cfg.preorder.iter().enumerate() {
            let Vertex { parent, size, .. } = vertices[place];
            let next_free = &mut vertices[parent as usize].next_free;
            let first = std::mem::replace(next_free, *next_free + size);
            vertices[place].next_free = first + 1;
            let parent = (place > 0).then_some(cfg.preorder[parent as usize].0);
            nodes[block.index()] = Node { parent, first, size };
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

/// A block, where blocks are known by their places in the preorder.
#[derive(Clone, Copy)]
struct Vertex {
    /// In the search, and in the end among the dominators.
    parent: u32,
    semi: u32,
    /// In a forest of the finished blocks, with the least semi-dominator along it.
    shortcut: u32,
    least: u32,
    size: u32,
    next_free: u32,
}

/// The reachable blocks, each with its immediate dominator.
fn vertices(cfg: &Cfg) -> Vec<Vertex> {
    let new = |(place, &(_, parent)): (usize, &(BlockId, u32))| {
        let (semi, least) = (place as u32, place as u32);
        Vertex { parent, semi, shortcut: parent, least, size: 1, next_free: 0 }
    };
    let mut all: Vec<_> = cfg.preorder.iter().enumerate().map(new).collect();
    let mut path = Vec::new();
    for (place, &(block, parent)) in cfg.preorder.iter().enumerate().skip(1).rev() {
        let (predecessors, mut semi) = (cfg.predecessors(block), parent);
        // Most blocks have only their parent.
        for from in if predecessors.len() == 1 { &[] } else { predecessors } {
            let from = cfg.places[from.index()].preorder;
            if from == NOWHERE {
                continue;
            }
            let mut top = from as usize;
            while top > place && all[top].shortcut as usize > place {
                path.push(top);
                top = all[top].shortcut as usize;
            }
            while let Some(below) = path.pop() {
                let Vertex { least, shortcut, .. } = all[top];
                (all[below].least, all[below].shortcut) = (all[below].least.min(least), shortcut);
                top = below;
            }
            semi = semi.min(all[from as usize].least);
        }
        (all[place].semi, all[place].least) = (semi, semi);
    }
    for place in 1..all.len() {
        let Vertex { mut parent, semi, .. } = all[place];
        while parent > semi {
            parent = all[parent as usize].parent;
        }
        all[place].parent = parent;
    }
    all
}
