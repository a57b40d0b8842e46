//! How a block ends.

use std::hint::select_unpredictable;

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId, Function, InstrId};
use slotmap::Key;

use super::edges::Neighbours;

/// What the terminators of one block have shown so far.
#[derive(Default)]
pub(super) struct Exit {
    listed: [Option<BlockId>; 2],
    next: Option<BlockId>,
    /// A bit for each of the listed successors that control is not yet known to go to, and a third
    /// for all others.
    unreached: u8,
    /// The first and last terminators. A null key, unlike an `Option`, takes no branch to compare.
    first: InstrId,
    last: InstrId,
    stops: bool,
    /// Whether a terminator is other than a direct branch, so that any successor may be reached.
    is_open: bool,
}

impl Exit {
    #[inline(always)]
    pub(super) fn new(&Neighbours { listed, next, successor_bits, .. }: &Neighbours) -> Exit {
        Exit { listed, next, unreached: successor_bits, ..Exit::default() }
    }

    /// Says whether a terminator may stand after `previous`, and its target is a successor.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        previous: Option<InstrId>,
        target: Option<BlockId>,
        flags: OpcodeFlags,
    ) -> bool {
        let is_in_place = !self.stops & self.ends_with(previous);
        let kind = flags & (OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH);
        self.is_open |= target.is_none() | (kind != OpcodeFlags::BRANCH);
        self.stops = flags.contains(OpcodeFlags::BARRIER);
        is_in_place & (self.reach(target) | target.is_none())
    }

    /// Notes the instruction that the terminator has become.
    #[inline(always)]
    pub(super) fn end_with(&mut self, instr: InstrId) {
        self.first = select_unpredictable(self.first.is_null(), instr, self.first);
        self.last = instr;
    }

    pub(super) fn first(&self) -> Option<InstrId> {
        Some(self.first).filter(|first| !first.is_null())
    }

    /// Says whether the terminators end the block, and agree with its successors.
    #[inline(always)]
    pub(super) fn close(&mut self, function: &Function, block: BlockId) -> bool {
        let falls_through = !(self.stops | self.is_open);
        let has_next = self.reach(select_unpredictable(falls_through, self.next, None));
        // Without a branch, a block may also end in a call that does not return.
        self.ends_with(function[block].last())
            & (!falls_through | has_next | self.last.is_null())
            & (self.is_open | (self.unreached == 0)
                || self.only_side_entries_are_unreached(function))
    }

    /// Whether `instr` is the last terminator, or there is none.
    #[inline(always)]
    fn ends_with(&self, instr: Option<InstrId>) -> bool {
        self.last.is_null() | (self.last == instr.unwrap_or_default())
    }

    #[inline(never)]
    fn only_side_entries_are_unreached(&self, function: &Function) -> bool {
        let is_side_entry = |to: BlockId| function[to].flags.intersects(BlockFlags::SIDE_ENTRY);
        let listed = self.listed.into_iter().chain([None]).enumerate();
        listed
            .filter(|(at, _)| self.unreached >> at & 1 != 0)
            .all(|(_, to)| to.is_some_and(is_side_entry))
    }

    /// Says whether it is a block that is known to be a successor.
    #[inline(always)]
    pub(super) fn reach(&mut self, block: Option<BlockId>) -> bool {
        let number = |block: Option<BlockId>| block.map_or(0, |block| block.index() as u32 + 1);
        let [first, second] = self.listed.map(|listed| u8::from(number(listed) == number(block)));
        self.unreached &= !(first | second << 1);
        (first | second != 0) & block.is_some()
    }
}
