//! Makes a live range out of writes and reads.
//!
//! A read that its own block does not satisfy searches the graph backwards, up to the blocks whose
//! last value is known. If the search meets one value, all its blocks hold that. Otherwise each
//! inherits from its immediate dominator, unless a predecessor brings a value that was made after
//! the dominator's: there, a PHI value starts. Nothing becomes a segment until all reads are done.
//!
//! Values are numbered in the order of the writes given, and then as searches find them. With the
//! orders that [`super::interval`] chooses, the numbers are LLVM's, until the function proves so
//! dense that searches begin to [bypass regions](super::bypassed).

use dagmir_mir::{BlockId, Function};
use rustc_hash::FxHashMap;

use super::bypassed::{Bypassed, ordinary_visits};
use super::{
    Flow, InstrPosition, LiveRange, Segment, SlotIndex, SlotIndexes, ValueDef, ValueNumber,
};

/// What a register holds somewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Reaching {
    /// No search has come here.
    #[default]
    Unasked,
    /// The current search has, and has no answer yet.
    Pending,
    /// No write reaches here.
    Nothing,
    /// A def of other lanes has declared these undefined.
    Erased,
    Value(ValueNumber),
}

#[derive(Clone, Copy, Debug)]
struct Write {
    at: SlotIndex,
    end: SlotIndex,
    block: BlockId,
    held: Reaching,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockState {
    last_write: Option<u32>,
    entry: Reaching,
    /// How far what it holds on entry is needed.
    entry_end: SlotIndex,
    is_needed_at_end: bool,
    /// The search has taken a bypass to this block, which then counts as the only predecessor.
    head: Option<BlockId>,
}

/// The work space, which is left clean after each range.
#[derive(Clone, Debug, Default)]
pub(super) struct Builder {
    states: Vec<BlockState>,
    writes: Vec<Write>,
    /// The block in which each value starts.
    homes: Vec<BlockId>,
    /// The blocks of all searches, those of the current one last.
    visited: Vec<BlockId>,
    pending: Vec<BlockId>,
    segments: Vec<Segment>,
    bypassed: Bypassed,
    /// How many blocks have been visited for all ranges so far.
    pub(super) visits: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) function: &'a Function,
    pub(super) flow: &'a Flow,
    pub(super) indexes: &'a SlotIndexes,
}

pub(super) type Place = (SlotIndex, BlockId);

impl Builder {
    pub(super) fn build(
        &mut self,
        context: Context<'_>,
        defs: impl Iterator<Item = Place>,
        erasures: impl Iterator<Item = Place>,
        reads: impl Iterator<Item = Place>,
    ) -> LiveRange {
        self.states.resize(context.function.block_count(), BlockState::default());
        let mut range = LiveRange::default();
        self.note_writes(defs, erasures, &mut range);
        for (at, block) in reads {
            let before = self.writes.partition_point(|write| write.at < at).checked_sub(1);
            match before.map(|last| &mut self.writes[last]).filter(|write| write.block == block) {
                Some(write) => write.end = write.end.max(at),
                None => self.search(context, block, at, &mut range),
            }
        }
        self.collect_segments(context, &mut range);
        range
    }

    fn note_writes(
        &mut self,
        defs: impl Iterator<Item = Place>,
        erasures: impl Iterator<Item = Place>,
        range: &mut LiveRange,
    ) {
        let write =
            |(at, block): Place, held| Write { at, end: at.at(InstrPosition::Dead), block, held };
        for def in defs {
            // The defs of one instruction are one value, which starts with the earliest.
            if let Some(last) =
                self.writes.last_mut().filter(|last| last.end == def.0.at(InstrPosition::Dead))
            {
                last.at = last.at.min(def.0);
                range.values.pop();
                range.values.push(ValueDef::defined_at(last.at));
                continue;
            }
            self.writes.push(write(def, Reaching::Value(range.values.len() as u32)));
            self.homes.push(def.1);
            range.values.push(ValueDef::defined_at(def.0));
        }
        self.writes.extend(erasures.map(|place| write(place, Reaching::Erased)));
        if self.writes.len() > 1 {
            self.writes.sort_unstable_by_key(|write| (write.end, write.held == Reaching::Erased));
            self.writes.dedup_by_key(|write| write.end);
        }
        for (write, position) in self.writes.iter().zip(0..) {
            self.states[write.block.index()].last_write = Some(position);
        }
    }

    #[inline]
    fn at_end(&self, block: BlockId) -> Reaching {
        let state = &self.states[block.index()];
        state.last_write.map_or(state.entry, |write| self.writes[write as usize].held)
    }

    #[inline]
    fn need_entry(&mut self, block: BlockId, until: SlotIndex) {
        let state = &mut self.states[block.index()];
        state.entry_end = state.entry_end.max(until);
        if state.entry == Reaching::Unasked {
            state.entry = Reaching::Pending;
            self.visited.push(block);
        }
    }

    fn search(
        &mut self,
        context: Context<'_>,
        start: BlockId,
        at: SlotIndex,
        range: &mut LiveRange,
    ) {
        let first = self.visited.len();
        self.need_entry(start, at);
        let (mut met, mut is_mixed, mut has_gap) = (None, false, false);
        let (mut next, may_bypass) = (first, self.visits > ordinary_visits(context.function));
        while let Some(&block) = self.visited.get(next) {
            next += 1;
            let head = may_bypass.then(|| self.bypass(context, block)).flatten();
            let predecessors = sources(context.flow, block, &head);
            has_gap |= predecessors.is_empty();
            for &from in predecessors {
                let state = &mut self.states[from.index()];
                if !std::mem::replace(&mut state.is_needed_at_end, true) {
                    let end = context.indexes.of_block(from).end;
                    match state.last_write {
                        Some(write) => self.writes[write as usize].end = end,
                        None => self.need_entry(from, end),
                    }
                }
                match self.at_end(from) {
                    Reaching::Value(value) => is_mixed |= *met.get_or_insert(value) != value,
                    held => has_gap |= held != Reaching::Pending,
                }
            }
        }
        if met.is_none() || !(is_mixed || has_gap) {
            let held = met.map_or(Reaching::Nothing, Reaching::Value);
            self.visited[first..].iter().for_each(|block| self.states[block.index()].entry = held);
            return;
        }
        // LLVM takes a small search in the order found, and a larger one in that of the layout.
        const SMALL_SEARCH: usize = 4;
        if self.visited.len() - first > SMALL_SEARCH {
            self.visited[first..].sort_unstable_by_key(|&b| context.indexes.of_block(b).start);
        }
        if has_gap {
            self.drop_unreached(context, first);
        }
        self.settle(context, first, range);
    }

    fn bypass(&mut self, context: Context<'_>, block: BlockId) -> Option<BlockId> {
        let writes = &self.writes;
        let last_write =
            |end| Some(writes[..writes.partition_point(|write| write.at < end)].last()?.at);
        let head = self.bypassed.bypass(context, block, last_write);
        self.states[block.index()].head = head;
        head
    }

    /// Leaves only those blocks of the search pending that some value flows into.
    fn drop_unreached(&mut self, context: Context<'_>, first: usize) {
        let search = self.visited.split_off(first);
        let (mut reached, mut followers) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for &block in &search {
            for &from in sources(context.flow, block, &self.states[block.index()].head) {
                match self.at_end(from) {
                    Reaching::Value(_) => reached.push(block),
                    Reaching::Pending => followers.entry(from).or_default().push(block),
                    _ => {}
                }
            }
        }
        search.iter().for_each(|block| self.states[block.index()].entry = Reaching::Unasked);
        while let Some(block) = reached.pop() {
            self.states[block.index()].entry = Reaching::Pending;
            reached.extend(followers.remove(&block).unwrap_or_default());
        }
        for block in &search {
            let entry = &mut self.states[block.index()].entry;
            *entry =
                if *entry == Reaching::Pending { Reaching::Pending } else { Reaching::Nothing };
        }
        self.visited.extend(search);
    }

    fn settle(&mut self, context: Context<'_>, first: usize, range: &mut LiveRange) {
        let mut open = std::mem::take(&mut self.pending);
        let is_pending = |block: &&BlockId| self.states[block.index()].entry == Reaching::Pending;
        open.extend(self.visited[first..].iter().filter(is_pending));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            open.retain(|&block| {
                let inherited = self.inherited(context, block);
                let held = inherited.unwrap_or_else(|| {
                    range.values.push(ValueDef::Phi(context.indexes.of_block(block).start));
                    self.homes.push(block);
                    Reaching::Value(range.values.len() as u32 - 1)
                });
                has_changed |=
                    std::mem::replace(&mut self.states[block.index()].entry, held) != held;
                inherited.is_some()
            });
        }
        open.clear();
        self.pending = open;
    }

    /// What the immediate dominator ends with, unless `block` needs a PHI value.
    fn inherited(&self, context: Context<'_>, block: BlockId) -> Option<Reaching> {
        let (flow, head) = (context.flow, self.states[block.index()].head);
        let dominator = match head.or_else(|| flow.dominators.immediate(block))? {
            above if self.states[above.index()].is_needed_at_end => above,
            above => self.bypassed.head_over(context.indexes.of_block(above).start)?,
        };
        let held = self.at_end(dominator);
        let home = match held {
            Reaching::Value(value) => Some(self.homes[value as usize]),
            Reaching::Pending => None,
            _ => return None,
        };
        let differs = |&from: &BlockId| match self.at_end(from) {
            other if other == held => false,
            Reaching::Value(other) => {
                home.is_some_and(|home| flow.dominators.dominates(home, self.homes[other as usize]))
            }
            other => other == Reaching::Erased,
        };
        (!sources(flow, block, &head).iter().any(differs)).then_some(held)
    }

    fn collect_segments(&mut self, context: Context<'_>, range: &mut LiveRange) {
        self.visits += self.visited.len();
        while let Some((crossed, head)) = self.bypassed.pop() {
            if let Reaching::Value(value) = self.at_end(head) {
                self.segments.push(Segment { start: crossed.start, end: crossed.end, value });
            }
        }
        let segments = &mut self.segments;
        for block in self.visited.drain(..) {
            let state = std::mem::take(&mut self.states[block.index()]);
            if let Reaching::Value(value) = state.entry {
                let start = context.indexes.of_block(block).start;
                segments.push(Segment { start, end: state.entry_end, value });
            }
        }
        for Write { at, end, block, held } in self.writes.drain(..) {
            self.states[block.index()] = BlockState::default();
            if let Reaching::Value(value) = held {
                segments.push(Segment { start: at, end, value });
            }
        }
        self.homes.clear();
        if segments.len() > 1 {
            segments.sort_unstable_by_key(|segment| segment.start);
            segments.dedup_by(|next, kept| {
                let joins = kept.end >= next.start && kept.value == next.value;
                kept.end = if joins { kept.end.max(next.end) } else { kept.end };
                joins
            });
        }
        range.segments = segments[..].into();
        segments.clear();
    }
}

/// The blocks from which a visited block gets its value.
#[inline]
fn sources<'a>(flow: &'a Flow, block: BlockId, head: &'a Option<BlockId>) -> &'a [BlockId] {
    head.as_ref().map_or_else(|| flow.cfg.predecessors(block), std::slice::from_ref)
}
