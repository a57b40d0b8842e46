//! How often each block runs for one call, from the probabilities of branches.
//!
//! Each loop is solved on its own, innermost first: one unit enters its header, and the share that
//! comes back says how often it repeats. Its exits then stand for it in the loop around it.

use dagmir_mir::{BlockId, Cfg, Function, Loops};

/// The most that a loop is believed to repeat.
const MOST_REPEATS: f32 = 4096.0;
/// Keeps sums of frequencies finite, and every block worth something.
const RANGE: (f32, f32) = (1e-6, 1e24);

/// A loop passes on so many of its inner loops' exits, which keeps deep nests linear. The blocks
/// behind any others seem to be cold.
const MOST_PASSED_EXITS: usize = 256;

/// For each block, how often it runs for one call of the function.
pub fn block_frequencies(function: &Function, cfg: &Cfg, loops: &Loops) -> Vec<f32> {
    let order = cfg.reverse_postorder();
    let count = function.block_count();
    // Each block under the loop that it runs in, where an inner loop is only its header.
    let mut members: Vec<_> = order.iter().map(|&block| (loops.parent(block), block)).collect();
    members.sort_by_key(|&(header, _)| std::cmp::Reverse(header.map(|header| cfg.rank(header))));
    // For one entry into the loop around a block, how often the block is entered.
    let mut shares = vec![0.0f32; count];
    let mut repeats = vec![1.0f32; count];
    let mut exits: Vec<Option<Vec<(BlockId, f32)>>> = vec![None; count];
    let chances =
        |block: BlockId| function[block].probabilities().map(|(to, chance)| (to, chance.as_f32()));
    let mut groups = members.chunk_by(|a, b| a.0 == b.0).peekable();
    let headers = order.iter().rev().filter(|&&block| loops.is_header(block));
    for header in headers.copied().map(Some).chain([None]) {
        let inside = groups.next_if(|group| group[0].0 == header).unwrap_or_default();
        let (mut back, mut out) = (0.0, Vec::new());
        if let (None, Some(entry)) = (header, order.first()) {
            shares[entry.index()] = 1.0;
        }
        for block in header.into_iter().chain(inside.iter().map(|&(_, block)| block)) {
            let share = if Some(block) == header { 1.0 } else { shares[block.index()] };
            let inner = exits[block.index()].take();
            let most = if inner.is_some() { MOST_PASSED_EXITS } else { usize::MAX };
            let mut send = |(to, chance): (BlockId, f32)| match Some(to) {
                to if to == header => back += share * chance,
                _ if loops.parent(to) == header => shares[to.index()] += share * chance,
                _ if out.len() < most => out.push((to, share * chance)),
                _ => {}
            };
            match inner {
                Some(inner) => inner.into_iter().for_each(&mut send),
                None => chances(block).for_each(&mut send),
            }
        }
        if let Some(header) = header {
            let leaves = (1.0 - back).max(1.0 / MOST_REPEATS);
            repeats[header.index()] = 1.0 / leaves;
            exits[header.index()] =
                Some(out.into_iter().map(|(to, share)| (to, (share / leaves).min(1.0))).collect());
        }
    }
    let mut frequencies = vec![RANGE.0; count];
    for &block in order {
        let around = loops.parent(block).map_or(1.0, |header| frequencies[header.index()]);
        frequencies[block.index()] =
            (around * shares[block.index()] * repeats[block.index()]).clamp(RANGE.0, RANGE.1);
    }
    frequencies
}
