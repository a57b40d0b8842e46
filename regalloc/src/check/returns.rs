//! The second return of `setjmp` and its like.
//!
//! It brings back the registers of the first, but not the stack. So where a claim about a slot
//! crosses a call, no store to that slot may be able to follow the call. The exception is a store
//! on the last stretch to the same call, with no other call after it: that prepares a new pair of
//! returns.

use std::ops::Range;

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId, Cfg, Function, InstrId, Operand, Properties};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::history::{History, Place, Time};
use super::proof::Flaw;

/// An instruction that may return twice.
#[derive(Clone, Debug)]
struct Call {
    /// When its second return arrives.
    arrival: Time,
    /// The last stretch to it, which ends at its own time.
    approach: Range<Time>,
    /// No earlier event can follow this call or a later one.
    horizon: Time,
}

pub(super) struct Returns<'a> {
    allocated: &'a Function,
    history: &'a History,
    /// In the order of their arrivals.
    calls: Vec<Call>,
    /// For each block by rank, the least rank that can follow it.
    earliest: Vec<Option<usize>>,
    /// For some blocks, all ranks that can follow them.
    followers: FxHashMap<usize, FixedBitSet>,
}

impl<'a> Returns<'a> {
    pub(super) fn new(
        original: &Function,
        allocated: &'a Function,
        cfg: &Cfg,
        history: &'a History,
    ) -> Returns<'a> {
        let (mut calls, mut previous) = (Vec::new(), 0);
        let is_marked = original.properties.contains(Properties::RETURNS_TWICE);
        for &(id, time) in &history.instrs {
            let is_call = allocated.descriptor(id).flags().contains(OpcodeFlags::CALL);
            let resumed = resumption(allocated, id).and_then(|block| history.rank(block));
            let resumed = resumed.map(|rank| history.blocks[rank as usize].start + 1);
            if let Some(arrival) = resumed.or((is_call && is_marked).then_some(time + 1)) {
                let approach = history.blocks[history.rank_at(time)].start.max(previous)..time;
                calls.push(Call { arrival, approach, horizon: time });
            }
            previous = if is_call { time } else { previous };
        }
        calls.sort_by_key(|call| call.arrival);
        let earliest = if calls.is_empty() { Vec::new() } else { earliest_followers(cfg, history) };
        let mut horizon = Time::MAX;
        for call in calls.iter_mut().rev() {
            let round = earliest[history.rank_at(call.approach.end)];
            let round = round.map_or(Time::MAX, |rank| history.blocks[rank].start);
            horizon = horizon.min(call.approach.end).min(round);
            call.horizon = horizon;
        }
        Returns { allocated, history, calls, earliest, followers: FxHashMap::default() }
    }

    /// Fails if a place that is relied on throughout `times` may be lost at a second return there.
    #[inline]
    pub(super) fn cross(&mut self, place: Place, times: Range<Time>) -> Result<(), Flaw> {
        let Place::Slot(slot, _) = place else { return Ok(()) };
        let stores = &self.history.slots[slot.index()];
        let last_store = stores.times().next_back().unwrap_or(0);
        for at in self.calls.partition_point(|call| call.arrival < times.start)..self.calls.len() {
            let Call { arrival, approach, horizon } = self.calls[at].clone();
            if arrival >= times.end || horizon > last_store {
                break;
            }
            let mut others = stores.times().filter(|at| !approach.contains(at));
            if others.any(|store| self.can_follow(approach.end, store)) {
                return Err(Flaw::Overwritten);
            }
        }
        Ok(())
    }

    fn can_follow(&mut self, call: Time, store: Time) -> bool {
        let (function, history) = (self.allocated, self.history);
        let [from, to] = [call, store].map(|time| self.history.rank_at(time));
        let search = || {
            let mut seen = FixedBitSet::with_capacity(history.order.len());
            let mut pending = vec![from];
            while let Some(rank) = pending.pop() {
                let edges = function[history.order[rank]].successors.iter();
                let ranks = edges.filter_map(|edge| Some(history.rank(edge.block)? as usize));
                pending.extend(ranks.filter(|&rank| !seen.put(rank)));
            }
            seen
        };
        from == to && call < store
            || self.earliest[from].is_some_and(|earliest| earliest <= to)
                && self.followers.entry(from).or_insert_with(search).contains(to)
    }
}

/// The block in which `__builtin_setjmp` resumes: a branch that clobbers registers names it.
fn resumption(function: &Function, id: InstrId) -> Option<BlockId> {
    let operands = function.operands(id);
    let is_taken = |&block: &BlockId| function[block].flags.contains(BlockFlags::ADDRESS_TAKEN);
    let block = operands.iter().filter_map(Operand::as_block).find(is_taken);
    let is_branch = function.descriptor(id).flags().contains(OpcodeFlags::TERMINATOR);
    block.filter(|_| is_branch && operands.iter().any(Operand::is_reg_mask))
}

fn earliest_followers(cfg: &Cfg, history: &History) -> Vec<Option<usize>> {
    let mut earliest = vec![None; history.order.len()];
    for (target, &block) in history.order.iter().enumerate() {
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            for &from in cfg.predecessors(block) {
                if let Some(own @ None) =
                    history.rank(from).map(|rank| &mut earliest[rank as usize])
                {
                    *own = Some(target);
                    pending.push(from);
                }
            }
        }
    }
    earliest
}
