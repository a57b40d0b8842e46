//! Takes the jumps out of a function, and puts in those that its layout needs.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId, Function, Instr, InstrId, Operand, Position};

use super::{Branches, Continuations};
use crate::Template;
use crate::cursor::Operands;

/// The most instructions that are copied to give a block its own computed jump.
const LONGEST_DISPATCH: usize = 10;
/// The most edges that such copies may add to a function.
const MOST_NEW_EDGES: usize = 1 << 17;

pub(super) fn last_real(function: &Function, block: BlockId) -> Option<InstrId> {
    function.instrs_backwards(block).find(|&id| !function[id].is_debug())
}

/// The one block that a direct branch names, if it is of this kind: `BARRIER`, or conditional.
fn destination(function: &Function, id: InstrId, kind: OpcodeFlags) -> Option<BlockId> {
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
        } else if edges <= spare_edges && can_take_dispatch(function, block, to) {
            spare_edges -= edges;
            copy_dispatch(function, block, to);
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

/// Whether `to` is a short block that ends in a computed jump, and `block` goes nowhere else. An
/// interpreter whose handlers each have their own jump takes one branch for each, and not two.
fn can_take_dispatch(function: &Function, block: BlockId, to: BlockId) -> bool {
    let flags = |id| function.descriptor(id).flags();
    let real = || function.instrs(to).filter(|&id| !function[id].is_debug());
    let dispatch = OpcodeFlags::INDIRECT_BRANCH | OpcodeFlags::BARRIER;
    function[block].successors.len() == 1
        && last_real(function, to).is_some_and(|id| flags(id).contains(dispatch))
        && function.first_terminator(block).is_none()
        && real().nth(LONGEST_DISPATCH).is_none()
        && real().all(|id| is_copyable(function, id))
}

pub(super) fn is_copyable(function: &Function, id: InstrId) -> bool {
    function[id].is_debug()
        || !function
            .descriptor(id)
            .flags()
            .intersects(OpcodeFlags::NOT_DUPLICABLE | OpcodeFlags::CALL)
            && function.attachments(id).is_none()
            && !function[id].is_inline_asm()
}

fn copy_dispatch(function: &mut Function, block: BlockId, from: BlockId) {
    let mut next = function[from].first();
    while let Some(id) = next {
        let mut instr = function[id];
        (next, instr.number) = (instr.next(), None);
        let operands = Operands::from_slice(function.operands(id));
        function.append(block, instr, &operands);
    }
    function[block].successors = function[from].successors.clone();
}
