//! Sends branches past the blocks that only go somewhere else.

use std::cmp::Reverse;
use std::mem::take;

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Block, BlockId, Cfg, Function, InstrId, Operand, Position, Probability};

use super::Continuations;
use super::branches::last_condition;

/// Whether control can reach a block in a way that cannot be redirected.
pub(crate) fn is_pinned(block: &Block) -> bool {
    !block.flags.is_empty() || block.ir_address_taken.is_some()
}

/// The bypassed blocks stay in the layout, with no edge to them.
pub(super) fn bypass_empty_blocks(function: &mut Function, continuations: &mut Continuations) {
    let destinations = destinations(function, continuations);
    let new = |block: BlockId| destinations[block.index()];
    keep_debug_values(function, continuations, &destinations);
    function.jump_tables.tables.iter_mut().flatten().for_each(|entry| *entry = new(*entry));
    let mut places = vec![0; function.block_count()];
    for place in 0..function.layout().len() {
        let block = function.layout()[place];
        if function[block].successors.iter().any(|edge| new(edge.block) != edge.block) {
            function.retarget_terminators(block, new);
            redirect_edges(&mut function[block], new, &mut places);
        }
        let continuation = &mut continuations[block.index()];
        *continuation = continuation.map(new);
        while let Some((id, taken)) = last_condition(function, block)
            && Some(taken) == *continuation
            && only_branches(function, id)
        {
            function.remove(id);
        }
    }
}

/// A variable that a bypassed block sets must not seem to keep its old value. What the block says
/// goes to its destination, where it still holds only if control has no other way there.
fn keep_debug_values(
    function: &mut Function,
    continuations: &Continuations,
    destinations: &[BlockId],
) {
    let is_described = |&block: &BlockId| {
        destinations[block.index()] != block
            && function.instrs(block).any(|id| function[id].is_debug())
    };
    let mut bypassed = Vec::from_iter(function.layout().iter().copied().filter(is_described));
    if bypassed.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    bypassed.sort_by_key(|&block| Reverse(cfg.rank(block)));
    for block in bypassed {
        let to = destinations[block.index()];
        let is_only_way = continuations[block.index()] == Some(to)
            && cfg.predecessors(to) == [block]
            && cfg.rank(block) < cfg.rank(to);
        let notes = function.instrs_backwards(block).filter(|&id| function[id].is_debug());
        for id in notes.collect::<Vec<_>>() {
            function.place(id, Position::Start(to));
            if !is_only_way {
                function.forget_debug_value(id);
            }
        }
    }
}

/// For each block, the first block from there on that does something.
fn destinations(function: &Function, continuations: &Continuations) -> Vec<BlockId> {
    let mut destinations: Vec<_> = (0..function.block_count()).map(BlockId::from_index).collect();
    let (mut is_seen, mut path) = (vec![false; function.block_count()], Vec::new());
    is_seen[function.layout()[0].index()] = true;
    for mut block in function.layout().iter().copied() {
        // In a cycle of empty blocks, the one that is met again stays.
        while !std::mem::replace(&mut is_seen[block.index()], true)
            && let Some(next) = continuations[block.index()]
            && is_empty(function, block)
        {
            path.push(block);
            block = next;
        }
        let end = destinations[block.index()];
        path.drain(..).for_each(|block| destinations[block.index()] = end);
    }
    destinations
}

fn is_empty(function: &Function, block: BlockId) -> bool {
    let does_nothing = |id: InstrId| {
        function[id].is_debug()
            || matches!(function[id].opcode, Opcode::KILL | Opcode::IMPLICIT_DEF)
    };
    function.instrs(block).all(does_nothing)
        && function[block].successors.len() == 1
        && !is_pinned(&function[block])
}

/// Edges that come to lead to one block are merged. `places` may hold anything.
fn redirect_edges(block: &mut Block, new: impl Fn(BlockId) -> BlockId, places: &mut [usize]) {
    for mut edge in take(&mut block.successors) {
        edge.block = new(edge.block);
        let place = &mut places[edge.block.index()];
        match block.successors.get_mut(*place).filter(|same| same.block == edge.block) {
            Some(same) => {
                let both = same.probability.zip(edge.probability);
                let sum = both.map(|(a, b)| Probability(a.0.saturating_add(b.0)));
                same.probability = sum.map(|sum| sum.min(Probability::CERTAIN));
            }
            None => {
                *place = block.successors.len();
                block.successors.push(edge);
            }
        }
    }
}

/// Some branches also count down a register.
fn only_branches(function: &Function, id: InstrId) -> bool {
    !function.descriptor(id).flags().intersects(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::MAY_STORE)
        && !function.operands(id).iter().filter_map(Operand::as_reg).any(|it| it.is_def())
}
