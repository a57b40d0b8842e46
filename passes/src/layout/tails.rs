//! Tail duplication: a copy of a short block takes the place of a jump to it.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockId, Function, InstrId};

use super::branches::{destination, last_real};
use crate::cursor::Operands;

/// The most instructions that are copied to give a block its own computed jump.
const LONGEST_DISPATCH: usize = 10;
/// The same for a return. So many are hardly longer than the jump.
const LONGEST_RETURN: usize = 2;

/// Whether `to` is a short block that ends in a computed jump, and `block` goes nowhere else. An
/// interpreter whose handlers each have their own jump takes one branch for each, and not two.
pub(super) fn can_take_dispatch(function: &Function, block: BlockId, to: BlockId) -> bool {
    function[block].successors.len() == 1
        && is_short(function, to, OpcodeFlags::INDIRECT_BRANCH, LONGEST_DISPATCH)
        && function.first_terminator(block).is_none()
}

/// For a function that is laid out and has no frame, so that the same unwind rules hold throughout.
pub(crate) fn duplicate_returns(function: &mut Function) {
    for place in 0..function.layout().len() {
        let block = function.layout()[place];
        if function[block].successors.len() == 1
            && let Some(jump) = function.first_terminator(block)
            && last_real(function, block) == Some(jump)
            && let Some(to) = destination(function, jump, OpcodeFlags::BARRIER)
            && is_short(function, to, OpcodeFlags::RETURN, LONGEST_RETURN)
        {
            function.remove(jump);
            copy(function, block, to);
        }
    }
}

/// Whether a block can be copied, and control leaves it only in the way that `end` names.
fn is_short(function: &Function, block: BlockId, end: OpcodeFlags, longest: usize) -> bool {
    let real = || function.instrs(block).filter(|&id| !function[id].is_debug());
    let ends = |id| function.descriptor(id).flags().contains(end | OpcodeFlags::BARRIER);
    last_real(function, block).is_some_and(ends)
        && real().nth(longest).is_none()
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

pub(super) fn copy(function: &mut Function, block: BlockId, from: BlockId) {
    let mut next = function[from].first();
    while let Some(id) = next {
        let mut instr = function[id];
        (next, instr.number) = (instr.next(), None);
        let operands = Operands::from_slice(function.operands(id));
        function.append(block, instr, &operands);
    }
    function[block].successors = function[from].successors.clone();
}
