//! Lets a flood cross a [corridor](crate::corridors) without visiting its blocks.
//!
//! Another flood may still visit them, and finds there what the gate ends with.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use dagmir_mir::{BlockId, Function};

use super::SlotIndex;
use super::build::Context;
use crate::corridors::Corridors;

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
    /// The gate of a corridor to the block that starts at `end`, from after the write at `floor`.
    pub(super) fn leap(
        &mut self,
        context: Context<'_>,
        end: SlotIndex,
        floor: Option<SlotIndex>,
    ) -> Option<BlockId> {
        let Context { function, flow, indexes } = context;
        let corridors = self
            .corridors
            .get_or_insert_with(|| Corridors::new(function, &flow.cfg, indexes.layout()));
        let place = |index| indexes.place_at(index) as u32;
        let gate = indexes.layout()[corridors.gate(place(end), floor.map_or(0, place))? as usize];
        let (mut first, mut last) = ((indexes.of_block(gate).end, gate), end);
        while let Some((&end, &other)) = self.crossed.range(first.0..).next()
            && other.0 <= last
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

    #[inline]
    pub(super) fn clear(&mut self) {
        if !self.crossed.is_empty() {
            self.crossed.clear();
        }
    }
}
