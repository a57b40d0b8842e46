//! Guesses how often branches are taken, where the frontend has not said.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{Block, BlockFlags, BlockId, Cfg, Function, Loops, Probability};

/// The weights of an edge that leads only to a dead end, one that leaves a loop, and any other.
const TO_DEAD_END: u64 = 1;
const OUT_OF_LOOP: u64 = 1 << 12;
const USUAL: u64 = 15 << 12;

/// Gives probabilities to the edges of each block that states none: loops go round, and paths that
/// end without returning are hardly ever taken.
pub fn estimate_probabilities(function: &mut Function) {
    if !function.layout().iter().any(|&block| lacks_probabilities(&function[block])) {
        return;
    }
    let cfg = Cfg::new(function);
    let loops = Loops::of(&cfg);
    let mut is_dead_end = vec![false; function.block_count()];
    for &block in cfg.reverse_postorder().iter().rev() {
        let mut successors = function[block].successors.iter();
        is_dead_end[block.index()] = function[block].flags.contains(BlockFlags::LANDING_PAD)
            || successors.all(|to| is_dead_end[to.block.index()]) && !returns(function, block);
    }
    for &block in cfg.reverse_postorder() {
        if !lacks_probabilities(&function[block]) {
            continue;
        }
        let weight = |to: BlockId| {
            let enters = loops.is_header(to) && cfg.rank(to) > cfg.rank(block);
            match loops.depth(to) - u32::from(enters) < loops.depth(block) {
                _ if is_dead_end[to.index()] => TO_DEAD_END,
                true => OUT_OF_LOOP,
                false => USUAL,
            }
        };
        let total: u64 = function[block].successors.iter().map(|to| weight(to.block)).sum();
        for edge in &mut function[block].successors {
            let share = weight(edge.block) * u64::from(Probability::CERTAIN.0) / total;
            edge.probability = Some(Probability(share as u32));
        }
    }
}

fn lacks_probabilities(block: &Block) -> bool {
    block.successors.len() > 1 && block.successors.iter().all(|edge| edge.probability.is_none())
}

fn returns(function: &Function, block: BlockId) -> bool {
    let last = function.instrs_backwards(block).find(|&id| !function[id].is_debug());
    last.is_some_and(|id| function.descriptor(id).flags().contains(OpcodeFlags::RETURN))
}
