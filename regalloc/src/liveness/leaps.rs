//! Lets a flood cross a [corridor](crate::corridors) without visiting its blocks.
//!
//! Another flood may still visit them, and finds there what the gate ends with.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Range;

use dagmir_mir::{BlockId, Function};

use super::SlotIndex;
use super::build::Context;
use crate::corridors::{Corridors, Leap};

/// How many blocks are flooded before any flood leaps. Ordinary code stays far below this.
#[inline]
pub(super) fn ordinary_visits(function: &Function) -> usize {
    16 * (function.instr_count() + function.block_count())
}

#[derive(Clone, Debug, Default)]
pub(super) struct Leaps {
    corridors: Option<Corridors>,
    /// The stretches that the current range has leapt over, which are disjoint: under the end of
    /// each, its start and its gate.
    crossed: BTreeMap<SlotIndex, (SlotIndex, BlockId)>,
}

impl Leaps {
    /// The gate from which `block` gets its value, if there is a leap to one. `last_write` gives the
    /// last write before an index.
    pub(super) fn leap(
        &mut self,
        context: Context<'_>,
        block: BlockId,
        last_write: impl Fn(SlotIndex) -> Option<SlotIndex>,
    ) -> Option<BlockId> {
        let Context { function, flow, indexes } = context;
        let layout = indexes.layout();
        let corridors =
            self.corridors.get_or_insert_with(|| Corridors::new(function, &flow.cfg, layout));
        let place = |index| indexes.place_at(index) as u32;
        let start = |place: u32| {
            place.checked_sub(1).map_or(SlotIndex::default(), |before| {
                indexes.of_block(layout[before as usize]).end
            })
        };
        let untouched = |end| last_write(start(end)).map_or(0, |write| place(write) + 1);
        let Leap { gate, crossed } =
            corridors.leap(place(indexes.of_block(block).start), untouched)?;
        let gate = layout[gate as usize];
        let (mut first, mut last) = ((start(crossed.start), gate), start(crossed.end));
        // Stretches that overlap hold the same value.
        while let Some((&end, &other)) = self.crossed.range((Excluded(first.0), Unbounded)).next()
            && other.0 < last
        {
            self.crossed.remove(&end);
            (first, last) = (if other.0 < first.0 { other } else { first }, last.max(end));
        }
        self.crossed.insert(last, first);
        Some(gate)
    }

    /// The gate whose value is at `index`, if a flood has leapt over that.
    pub(super) fn gate_over(&self, index: SlotIndex) -> Option<BlockId> {
        let (_, &(start, gate)) = self.crossed.range((Excluded(index), Unbounded)).next()?;
        (start <= index).then_some(gate)
    }

    /// Takes out one of the stretches, with its gate.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Range<SlotIndex>, BlockId)> {
        self.crossed.pop_first().map(|(end, (start, gate))| (start..end, gate))
    }
}
