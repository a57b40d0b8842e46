//! How a block ends.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId, Function, InstrId};
use rustc_hash::FxHashSet;

/// What the terminators of one block have shown so far.
#[derive(Default)]
pub(super) struct Exit {
    /// The block's first and last successors. Only computed branches have others in real programs.
    listed: [Option<BlockId>; 2],
    /// A bit for each of those that control is not yet known to go to.
    unreached: u8,
    pub(super) first: Option<InstrId>,
    pub(super) last: Option<InstrId>,
    stops: bool,
    /// Whether a terminator is other than a direct branch, so that any successor may be reached.
    is_open: bool,
}

impl Exit {
    #[inline(always)]
    pub(super) fn new(function: &Function, block: BlockId) -> Exit {
        let successors = &*function[block].successors;
        Exit {
            listed: [successors.first(), successors.last()].map(|edge| Some(edge?.block)),
            unreached: (1 << successors.len().min(3)) - 1,
            ..Exit::default()
        }
    }

    /// Says whether a terminator may stand after `previous`, and its target is a successor.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        previous: Option<InstrId>,
        target: Option<BlockId>,
        flags: OpcodeFlags,
    ) -> bool {
        let is_in_place = !self.stops && self.last.is_none_or(|last| Some(last) == previous);
        let kind = flags & (OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH);
        self.is_open |= target.is_none() | (kind != OpcodeFlags::BRANCH);
        self.stops = flags.contains(OpcodeFlags::BARRIER);
        is_in_place & target.is_none_or(|block| self.reach(block))
    }

    /// Says whether the terminators end the block, and agree with its successors.
    #[inline(always)]
    pub(super) fn close(
        &mut self,
        function: &Function,
        id: BlockId,
        next: Option<BlockId>,
    ) -> bool {
        let (block, is_open) = (&function[id], self.is_open);
        let mut is_sound = self.last.is_none_or(|last| Some(last) == block.last());
        if block.successors.len() > 2 {
            let distinct: FxHashSet<BlockId> =
                block.successors.iter().map(|edge| edge.block).collect();
            return is_sound && is_open && distinct.len() == block.successors.len();
        }
        is_sound &= (block.successors.len() < 2) | (self.listed[0] != self.listed[1]);
        if !(self.stops | is_open) {
            // Without a branch, a block may also end in a call that does not return.
            is_sound &= next.is_some_and(|next| self.reach(next)) | self.last.is_none();
        }
        is_sound
            & (is_open | (self.unreached == 0) || self.only_side_entries_are_unreached(function))
    }

    #[inline(never)]
    fn only_side_entries_are_unreached(&self, function: &Function) -> bool {
        let is_side_entry = |to: BlockId| function[to].flags.intersects(BlockFlags::SIDE_ENTRY);
        (0..2).all(|at| self.unreached >> at & 1 == 0 || self.listed[at].is_some_and(is_side_entry))
    }

    /// Says whether it is known to be a successor.
    #[inline(always)]
    pub(super) fn reach(&mut self, block: BlockId) -> bool {
        let [first, second] = self
            .listed
            .map(|listed| u8::from(listed.map_or(usize::MAX, BlockId::index) == block.index()));
        self.unreached &= !(first | second << 1);
        first | second != 0
    }
}
