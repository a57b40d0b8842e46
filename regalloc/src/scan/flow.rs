//! Fills in the blocks and edges, with how often each runs.

use dagmir_mir::{BlockFlags, BlockId, Cfg, Function, Loops};
use dagmir_passes::block_frequencies;

use super::code::{Block, Code, Demand, Edge, NO_LOOP, Slice};

/// A use after a loop gives way to nearly any within it.
const EXIT_WEIGHT: f32 = 1.0 / 64.0;
const LEAST_PROBABILITY: f32 = 1e-6;

pub(super) fn outline(code: &mut Code, function: &Function, cfg: &Cfg) -> Option<()> {
    let loops = Loops::of(cfg);
    code.is_irreducible = loops.is_irreducible();
    let frequencies = block_frequencies(function, cfg, &loops);
    let rank_of = |block: Option<BlockId>| block.and_then(|it| cfg.rank(it)).unwrap_or(NO_LOOP);
    for (&id, from) in cfg.reverse_postorder().iter().zip(0..) {
        let (block, frequency, first) = (&function[id], frequencies[id.index()], code.edges.len());
        if !(block.flags - BlockFlags::LANDING_PAD).is_empty() {
            return None;
        }
        for (next, probability) in block.probabilities() {
            let to = rank_of(Some(next));
            let chance = probability.as_f32().max(LEAST_PROBABILITY);
            let enters = to > from && loops.is_header(next);
            let leaves = loops.depth(next) - u32::from(enters) < loops.depth(id);
            let weight = if leaves { chance * EXIT_WEIGHT } else { chance };
            code.edges.push(Edge {
                from,
                to,
                frequency: frequency * chance,
                weight,
                ..Edge::default()
            });
        }
        let outer = rank_of(loops.parent(id));
        code.blocks.push(Block {
            id,
            frequency,
            header: if loops.is_header(id) { from } else { outer },
            outer,
            is_pad: block.flags.contains(BlockFlags::LANDING_PAD),
            is_reentered: false,
            start: 0,
            end: 0,
            steps: Slice::default(),
            phis: Slice::default(),
            edges: Slice::new(first, code.edges.len()),
            incoming: Slice::default(),
            invoke: None,
            terminator: None,
            fixed: 0,
            live_in: Slice::default(),
            demand: Demand::default(),
            entry: Slice::default(),
            entry_pregs: 0,
            edits: Slice::default(),
            exposed: 0,
            needed: 0,
        });
    }
    list_incoming(code)
}

/// Each block's edges come in the order of their sources, and so those that lead back come last.
fn list_incoming(code: &mut Code) -> Option<()> {
    let Code { blocks, edges, incoming, .. } = code;
    for edge in edges.iter() {
        let list = &mut blocks[edge.to as usize].incoming;
        *list = Slice::new(0, list.range().end + 1);
    }
    let mut total = 0;
    for block in blocks.iter_mut() {
        total += std::mem::replace(&mut block.incoming, Slice::new(total, total)).range().end;
    }
    incoming.resize(total, 0);
    for (edge, id) in edges.iter().zip(0..) {
        if edge.to <= edge.from {
            blocks[edge.to as usize].is_reentered = true;
        }
        let block = &mut blocks[edge.to as usize];
        let known = block.incoming.range();
        let last = incoming[known.clone()].last();
        let is_repeated = last.is_some_and(|&last| edges[last as usize].from == edge.from);
        if is_repeated || block.is_reentered && (block.is_pad || edge.to == 0) {
            return None;
        }
        incoming[known.end] = id;
        block.incoming = Slice::new(known.start, known.end + 1);
    }
    Some(())
}
