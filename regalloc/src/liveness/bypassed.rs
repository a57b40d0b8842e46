//! Lets a search cross a [region](crate::bypass) without visiting its blocks.
//!
//! Another search may still visit them, and finds there what the head ends with.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Range;

use dagmir_mir::{BlockId, Function};

use super::SlotIndex;
use super::build::Context;
use crate::bypass::{Bypass, Regions};

/// How many blocks are visited before any search bypasses one. Ordinary code stays far below this.
#[inline]
pub(super) fn ordinary_visits(function: &Function) -> usize {
    16 * (function.instr_count() + function.block_count())
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bypassed {
    regions: Option<Regions>,
    /// The stretches that the current range has bypassed, which are disjoint: under the end of
    /// each, its start and its head.
    crossed: BTreeMap<SlotIndex, (SlotIndex, BlockId)>,
}

impl Bypassed {
    /// The head from which `block` gets its value, if there is a bypass to one. `last_write` gives
    /// the last write before an index.
    pub(super) fn bypass(
        &mut self,
        context: Context<'_>,
        block: BlockId,
        last_write: impl Fn(SlotIndex) -> Option<SlotIndex>,
    ) -> Option<BlockId> {
        let Context { function, flow, indexes } = context;
        let layout = indexes.layout();
        let regions = self.regions.get_or_insert_with(|| Regions::new(function, &flow.cfg, layout));
        let place = |index| indexes.place_at(index) as u32;
        let start = |place: u32| {
            place.checked_sub(1).map_or(SlotIndex::default(), |before| {
                indexes.of_block(layout[before as usize]).end
            })
        };
        let untouched = |end| last_write(start(end)).map_or(0, |write| place(write) + 1);
        let Bypass { head, crossed } =
            regions.bypass(place(indexes.of_block(block).start), untouched)?;
        let head = layout[head as usize];
        let (mut first, mut last) = ((start(crossed.start), head), start(crossed.end));
        // Stretches that overlap hold the same value.
        while let Some((&end, &other)) = self.crossed.range((Excluded(first.0), Unbounded)).next()
            && other.0 < last
        {
            self.crossed.remove(&end);
            (first, last) = (if other.0 < first.0 { other } else { first }, last.max(end));
        }
        self.crossed.insert(last, first);
        Some(head)
    }

    /// The head whose value is at `index`, if a search has bypassed that.
    pub(super) fn head_over(&self, index: SlotIndex) -> Option<BlockId> {
        let (_, &(start, head)) = self.crossed.range((Excluded(index), Unbounded)).next()?;
        (start <= index).then_some(head)
    }

    /// Takes out one of the stretches, with its head.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Range<SlotIndex>, BlockId)> {
        self.crossed.pop_first().map(|(end, (start, head))| (start..end, head))
    }
}
