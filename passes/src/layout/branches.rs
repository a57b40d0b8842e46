//! Takes the jumps out of a function, and puts in those that its layout needs.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId, Function, Instr, InstrId, Operand, Position};

use super::{Branches, Continuations, tails};
use crate::Template;

/// The most edges that copies of computed jumps may add to a function.
const MOST_NEW_EDGES: usize = 1 << 17;

pub(super) fn last_real(function: &Function, block: BlockId) -> Option<InstrId> {
    function.instrs_backwards(block).find(|&id| !function[id].is_debug())
}

/// The one block that a direct branch names, if it is of this kind: `BARRIER`, or conditional.
pub(super) fn destination(function: &Function, id: InstrId, kind: OpcodeFlags) -> Option<BlockId> {
    let telling = OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH | OpcodeFlags::BARRIER;
    if function.descriptor(id).flags() & telling != OpcodeFlags::BRANCH | kind {
        return None;
    }
    let mut named = function.operands(id).iter().filter_map(Operand::as_block);
    named.next().filter(|_| named.next().is_none())
}

/// The conditional branch that ends a block, and where it goes.
pub(super) fn last_condition(function: &Function, block: BlockId) -> Option<(InstrId, BlockId)> {
    let id = last_real(function, block)?;
    Some((id, destination(function, id, OpcodeFlags::empty())?))
}

pub(super) fn remove_jumps(function: &mut Function) -> Continuations {
    let mut continuations = vec![None; function.block_count()];
    for place in 0..function.layout().len() {
        let (block, next) = (function.layout()[place], function.layout().get(place + 1).copied());
        let is_barrier =
            |&id: &InstrId| function.descriptor(id).flags().contains(OpcodeFlags::BARRIER);
        continuations[block.index()] = match last_real(function, block).filter(is_barrier) {
            Some(id) => {
                destination(function, id, OpcodeFlags::BARRIER).inspect(|_| function.remove(id))
            }
            None => next.filter(|&next| {
                function[block].has_successor(next)
                    && !function[next].flags.contains(BlockFlags::LANDING_PAD)
            }),
        };
    }
    continuations
}

pub(super) fn insert_jumps(
    function: &mut Function,
    continuations: &Continuations,
    target: &dyn Branches,
    jump: &dyn Fn(BlockId) -> Option<Template>,
) {
    let mut spare_edges = MOST_NEW_EDGES;
    for place in 0..function.layout().len() {
        let (block, next) = (function.layout()[place], function.layout().get(place + 1).copied());
        let Some(mut to) = continuations[block.index()].filter(|&to| Some(to) != next) else {
            continue;
        };
        // If neither way falls through, the likelier should take one branch and not two.
        if let Some((id, taken)) = last_condition(function, block)
            && (Some(taken) == next || is_likelier(function, block, to, taken))
            && target.invert(function, id)
        {
            function.retarget(id, |_| to);
            to = taken;
        }
        let edges = function[to].successors.len();
        if Some(to) == next {
        } else if edges <= spare_edges && tails::can_take_dispatch(function, block, to) {
            spare_edges -= edges;
            tails::copy(function, block, to);
        } else if let Some(jump) = jump(to) {
            let location = last_real(function, block).and_then(|id| function[id].debug_location);
            jump.insert(function, Position::End(block), Instr::at(jump.opcode(), location));
        }
    }
}

fn is_likelier(function: &Function, from: BlockId, one: BlockId, other: BlockId) -> bool {
    let chance = |to| function[from].probabilities().find(|edge| edge.0 == to).map(|edge| edge.1);
    chance(one) > chance(other)
}
