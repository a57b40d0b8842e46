//! Chooses the order of blocks, after Pettis and Hansen: the edges that run most often become
//! fall-throughs. That is done for each loop, innermost first, whose chains are then joined into
//! one. Cold blocks take no part in hot chains, and come last.

use std::cmp::Reverse;

use dagmir_mir::{BlockFlags, BlockId, Cfg, Function, Loops};

use super::Continuations;
use super::branches::last_condition;
use super::chains::Chains;
use super::threading::is_pinned;
use crate::block_frequencies;

/// An edge is cold if another from its block is this many times as likely.
const COLD_ODDS: u32 = 256;
/// What a jump costs, where a taken branch costs 1. With 3, the arm of an `if` stays in line unless
/// it runs less than a quarter of the time.
const JUMP_COST: f32 = 3.0;
/// An innermost loop is aligned if it goes round this often for each call.
const ALIGNED_FREQUENCY: f32 = 4.0;

/// An edge that could fall through.
struct Edge {
    /// The rank of the header of the innermost loop that holds both ends.
    level: Option<u32>,
    gain: f32,
    from: BlockId,
    to: BlockId,
}

struct Shape {
    cfg: Cfg,
    loops: Loops,
    frequencies: Vec<f32>,
    is_hot: Vec<bool>,
}

/// Blocks that nothing can reach are left out.
pub(super) fn reorder(function: &mut Function, continuations: &Continuations, alignment_log2: u8) {
    let cfg = Cfg::new(function);
    let loops = Loops::of(&cfg);
    let frequencies = block_frequencies(function, &cfg, &loops);
    let shape = Shape { cfg, loops, frequencies, is_hot: hot_blocks(function) };
    let entry = function.layout()[0];

    let mut edges = shape.edges(function, continuations);
    edges.sort_by(|a, b| b.level.cmp(&a.level).then(b.gain.total_cmp(&a.gain)));
    // Each block under the loop that it runs in, where an inner loop is only its header.
    let reachable = function.layout().iter().copied().filter(|&it| shape.cfg.is_reachable(it));
    let mut members: Vec<_> =
        reachable.map(|it| (shape.level(shape.loops.parent(it)), it)).collect();
    members.sort_by_key(|&(level, _)| Reverse(level));

    let mut chains = Chains::new(function.block_count());
    let (mut edges, mut members) = (edges.iter().peekable(), &members[..]);
    let headers =
        shape.cfg.reverse_postorder().iter().rev().filter(|&&it| shape.loops.is_header(it));
    for header in headers.copied().map(Some).chain([None]) {
        let level = shape.level(header);
        while let Some(edge) = edges.next_if(|edge| edge.level == level) {
            chains.link(edge.from, edge.to);
        }
        let inside;
        (inside, members) = members.split_at(members.iter().take_while(|it| it.0 == level).count());
        let leader = header.unwrap_or(entry);
        let alike = inside.iter().map(|it| it.1).filter(|&it| shape.are_alike(it, leader));
        join(&mut chains, leader, alike, leader == entry);
        if header.is_some()
            && leader != entry
            && !inside.iter().any(|it| shape.loops.is_header(it.1))
            && shape.is_hot[leader.index()]
            && shape.frequencies[leader.index()] >= ALIGNED_FREQUENCY
        {
            let top = &mut function[chains.first(leader)];
            top.alignment_log2 = top.alignment_log2.max(alignment_log2);
        }
    }
    let is_kept = kept_blocks(function, &shape.cfg);
    function
        .layout()
        .iter()
        .filter(|it| is_kept[it.index()])
        .for_each(|&it| chains.append(entry, it));
    function.set_layout(chains.from(entry).collect());
}

/// Makes one chain of a loop. If it has been rotated, the header's chain has its exit, and is last.
fn join(
    chains: &mut Chains,
    header: BlockId,
    members: impl Iterator<Item = BlockId>,
    is_entry: bool,
) {
    let own = chains.first(header);
    let mut joined = (own == header || is_entry).then_some(own);
    for member in members {
        if chains.first(member) != own {
            chains.append(*joined.get_or_insert(member), member);
        }
    }
    chains.append(joined.unwrap_or(own), own);
}

impl Shape {
    fn level(&self, header: Option<BlockId>) -> Option<u32> {
        self.cfg.rank(header?)
    }

    fn are_alike(&self, a: BlockId, b: BlockId) -> bool {
        self.is_hot[a.index()] == self.is_hot[b.index()]
    }

    fn edges(&self, function: &Function, continuations: &Continuations) -> Vec<Edge> {
        let (entry, mut edges) =
            (function.layout()[0], Vec::with_capacity(2 * continuations.len()));
        for &from in function.layout().iter().filter(|&&block| self.cfg.is_reachable(block)) {
            let Some(next) = continuations[from.index()] else { continue };
            let taken = last_condition(function, from).map(|(_, to)| to);
            for (to, chance) in function[from].probabilities() {
                let goes_back =
                    self.loops.is_header(to) && self.cfg.rank(to) <= self.cfg.rank(from);
                // Rotating pays if the loop is tested at its top, and not at its bottom.
                if to != next && Some(to) != taken
                    || to == entry
                    || !self.are_alike(from, to)
                    || goes_back && (taken.is_some() || !self.leaves_loop(function, to))
                {
                    continue;
                }
                let level = self.level(if goes_back { Some(to) } else { self.loops.parent(to) });
                let cost = if taken.is_some() { 1.0 } else { JUMP_COST };
                let gain = cost * chance.as_f32() * self.frequencies[from.index()];
                edges.push(Edge { level, gain, from, to });
            }
        }
        edges
    }

    fn leaves_loop(&self, function: &Function, header: BlockId) -> bool {
        let is_exit = |to| to != header && self.loops.parent(to) != Some(header);
        matches!(*function[header].successors, [a, b] if is_exit(a.block) || is_exit(b.block))
    }
}

/// The blocks that control reaches without a cold edge.
fn hot_blocks(function: &Function) -> Vec<bool> {
    let (mut is_hot, mut pending) =
        (vec![false; function.block_count()], vec![function.layout()[0]]);
    is_hot[pending[0].index()] = true;
    while let Some(block) = pending.pop() {
        let best = function[block].probabilities().map(|(_, chance)| chance.0).fold(0, u32::max);
        for (to, chance) in function[block].probabilities() {
            if chance.0 >= best / COLD_ODDS
                && !function[to].flags.contains(BlockFlags::LANDING_PAD)
                && !std::mem::replace(&mut is_hot[to.index()], true)
            {
                pending.push(to);
            }
        }
    }
    is_hot
}

/// The blocks that control reaches, or that something names.
fn kept_blocks(function: &Function, cfg: &Cfg) -> Vec<bool> {
    let all = (0..function.block_count()).map(BlockId::from_index);
    let mut is_kept: Vec<_> = all.map(|block| cfg.is_reachable(block)).collect();
    let pinned = function.layout().iter().filter(|&&block| is_pinned(&function[block]));
    let named = pinned.chain(function.jump_tables.tables.iter().flatten()).copied();
    let mut pending: Vec<_> = named.filter(|block| !is_kept[block.index()]).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_kept[block.index()], true) {
            pending.extend(function[block].successors.iter().map(|edge| edge.block));
        }
    }
    is_kept
}
