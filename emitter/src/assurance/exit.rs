//! How a block ends.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId, Function, InstrId, Operand};
use rustc_hash::FxHashSet;

/// What the terminators of one block have shown so far.
#[derive(Default)]
pub(super) struct Exit {
    /// The block's first two successors. Only computed branches have more in real programs.
    listed: [Option<BlockId>; 2],
    /// For each of those, whether control goes there.
    is_reached: [bool; 2],
    last: Option<InstrId>,
    stops: bool,
    /// Whether a terminator is other than a direct branch, so that any successor may be reached.
    is_open: bool,
}

impl Exit {
    #[inline(always)]
    pub(super) fn new(function: &Function, block: BlockId) -> Exit {
        let successors = &*function[block].successors;
        Exit {
            listed: [0, 1].map(|at| successors.get(at).map(|edge| edge.block)),
            ..Exit::default()
        }
    }

    /// Says whether a terminator may stand where it does, and goes only to successors.
    #[inline(always)]
    pub(super) fn add(&mut self, function: &Function, id: InstrId, flags: OpcodeFlags) -> bool {
        let mut is_sound =
            !self.stops & (self.last.is_none() | (self.last == function[id].previous()));
        let mut has_target = false;
        for operand in function.operands(id) {
            if let &Operand::Block(block, _) = operand {
                has_target = true;
                is_sound &= self.reach(block);
            }
        }
        let kind = flags & (OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH);
        self.is_open |= !has_target | (kind != OpcodeFlags::BRANCH);
        (self.last, self.stops) = (Some(id), flags.contains(OpcodeFlags::BARRIER));
        is_sound
    }

    /// Says whether the terminators end the block, and agree with its successors.
    #[inline(always)]
    pub(super) fn close(
        &mut self,
        function: &Function,
        id: BlockId,
        next: Option<BlockId>,
    ) -> bool {
        let successors = &*function[id].successors;
        let mut is_sound = self.last.is_none() | (self.last == function[id].last());
        is_sound &= self.listed[1].is_none() | (self.listed[0] != self.listed[1]);
        if successors.len() > 2 {
            let distinct: FxHashSet<BlockId> = successors.iter().map(|edge| edge.block).collect();
            return is_sound && self.is_open && distinct.len() == successors.len();
        }
        if !(self.stops | self.is_open) {
            // Without a branch, a block may also end in a call that does not return.
            is_sound &= next.is_some_and(|next| self.reach(next)) || self.last.is_none();
        }
        let is_side_entry = |to: BlockId| function[to].flags.intersects(BlockFlags::SIDE_ENTRY);
        let is_explained = |at: usize| {
            (self.is_open | self.is_reached[at] | self.listed[at].is_none())
                || self.listed[at].is_some_and(is_side_entry)
        };
        is_sound && is_explained(0) && is_explained(1)
    }

    #[inline(always)]
    fn reach(&mut self, block: BlockId) -> bool {
        let [first, second] = [self.listed[0] == Some(block), self.listed[1] == Some(block)];
        self.is_reached = [self.is_reached[0] | first, self.is_reached[1] | second];
        first | second
    }
}
