//! Liveness, as the distance from each point to a value's next use, and what each value prefers.
//!
//! Where paths part, the distances are averaged as *urgencies*: 1 for a use right here, halved for
//! every 64 instructions before it, and weighted by the chance to get there.

use super::code::*;
use super::pregs::PRegSet;

const ONE: u32 = 1f32.to_bits();
/// The exponent of a float is its logarithm, and the bits below that interpolate.
const HALVING: u32 = 23 - 6;
const FARTHEST: Time = 100 * 64;

#[inline(always)]
pub(super) fn urgency(distance: Time) -> f32 {
    f32::from_bits(ONE - (distance.min(FARTHEST) << HALVING))
}

#[inline(always)]
fn distance(urgency: f32) -> Time {
    (ONE.saturating_sub(urgency.to_bits()) >> HALVING).min(FARTHEST)
}

/// Lists of live values may be this long for each step and block. The greedy allocator can step
/// over the blocks that thousands of values cross.
const MOST_LISTED: usize = 128;
const MOST_PASSES: usize = 12;
/// So many of the live values learn of each write to a physical register.
const MOST_NOTED: usize = 24;
/// A block that runs less often than this share of another has no say in that one's choices.
const BUSY: f32 = 0.25;

struct Walker<'a> {
    code: &'a mut Code,
    /// In any order. [`Value::place`] leads here, and the number is the calls that had been met.
    live: &'a mut Vec<(ValueId, u32)>,
    budget: usize,
}

pub(super) fn measure(code: &mut Code, live: &mut Vec<(ValueId, u32)>) -> Option<()> {
    let (count, is_irreducible) = (code.blocks.len() as Rank, code.is_irreducible);
    let budget = MOST_LISTED * (code.steps.len() + code.blocks.len());
    let mut walker = Walker { code, live, budget };
    let is_cyclic = |code: &Code, rank| is_irreducible || code.block(rank).header != NO_LOOP;
    let mut has_cycles = false;
    for rank in (0..count).rev() {
        match is_cyclic(walker.code, rank) {
            true => has_cycles = walker.block::<false>(rank).map(|_| true)?,
            false => _ = walker.block::<true>(rank)?,
        }
    }
    if has_cycles {
        walker.carry_into_loops()?;
        // With natural loops only, the headers' lists are now whole.
        let mut is_open = is_irreducible;
        for _ in 0..MOST_PASSES {
            if std::mem::take(&mut is_open) {
                (0..count)
                    .rev()
                    .try_for_each(|it| walker.block::<false>(it).map(|grew| is_open |= grew))?;
            }
        }
        for rank in (0..count).rev() {
            if is_open {
                return None;
            } else if is_cyclic(walker.code, rank) {
                walker.block::<true>(rank)?;
            }
        }
        sum_up_loops(&mut code.blocks);
    }
    code.block(0).live_in.range().is_empty().then_some(())
}

impl Walker<'_> {
    /// What is live into a loop is live into the loops within it.
    fn carry_into_loops(&mut self) -> Option<()> {
        let code = &mut *self.code;
        for rank in 0..code.blocks.len() as Rank {
            let Block { header, outer, live_in, .. } = *code.block(rank);
            if header != rank || outer == NO_LOOP {
                continue;
            }
            let (mark, start) = (code.new_mark(), code.distances.len());
            code.distances.extend_from_within(live_in.range());
            code.distances[start..].iter().for_each(|it| code.values[it.0 as usize].mark = mark);
            for place in code.block(outer).live_in.range() {
                let (value, distance) = code.distances[place];
                if code[value].mark != mark {
                    code.distances.push((value, distance + FARTHEST / 8));
                }
            }
            code.blocks[rank as usize].live_in = Slice::new(start, code.distances.len());
            (code.distances.len() <= self.budget).then_some(())?;
        }
        Some(())
    }

    /// Each block is walked once as `LAST`, to note preferences. Returns whether a list has grown that a
    /// walk has already relied on.
    fn block<const LAST: bool>(&mut self, rank: Rank) -> Option<bool> {
        let Block { frequency, start, end, steps, phis, edges, .. } = *self.code.block(rank);
        self.live.clear();
        edges.range().for_each(|edge| self.follow::<LAST>(edge));
        let (mut demand, mut counts, mut calls) = (Demand::default(), [0u32; 2], 0);
        let (values, ops, live) =
            (&mut self.code.values[..], &mut self.code.ops[..], &mut *self.live);
        for &(value, _) in live.iter() {
            let value = &mut values[value as usize];
            value.next_use = end + distance(value.urgency);
            counts[usize::from(value.bank & 1)] += 1;
        }
        demand.pressure = counts;
        for step in self.code.steps[steps.range()].iter().rev() {
            let ops = &mut ops[step.ops.range()];
            for op in ops.iter_mut() {
                let value = &mut values[op.value as usize];
                op.next_use = value.next_use;
                if op.is_def() && op.next_use != NEVER {
                    let (place, (_, since)) = (value.place, live.swap_remove(value.place as usize));
                    value.next_use = NEVER;
                    if LAST {
                        value.crossings += (calls - since) as f32 * frequency;
                        counts[usize::from(value.bank & 1)] -= 1;
                    }
                    if let Some(&(moved, _)) = live.get(place as usize) {
                        values[moved as usize].place = place;
                    }
                }
            }
            if LAST && step.form == Form::Call {
                calls += 1;
                demand.across_calls = most(demand.across_calls, counts);
            } else if LAST && step.writes != 0 {
                demand.writes |= step.writes;
                note_clobbers(values, live, step.writes, frequency);
            }
            for op in ops.iter().filter(|op| op.is_use()) {
                let value = &mut values[op.value as usize];
                if std::mem::replace(&mut value.next_use, step.time) != NEVER {
                    continue;
                }
                value.place = live.len() as u32;
                live.push((op.value, calls));
                if LAST {
                    counts[usize::from(value.bank & 1)] += 1;
                    match step.form {
                        Form::CopyTo(preg) if frequency >= value.affinity_weight => {
                            (value.hint, value.affinity, value.affinity_weight) =
                                (preg, UNDEFINED, frequency);
                        }
                        _ if op.role == Role::Tied => {
                            note_affinity(value, ops[usize::from(op.tie)].value, frequency);
                        }
                        _ => {}
                    }
                }
            }
            demand.pressure = most(demand.pressure, counts);
        }
        for phi in &mut self.code.phis[phis.range()] {
            let next_use = values[phi.value as usize].next_use;
            phi.distance = if next_use == NEVER { NEVER } else { next_use - start };
        }
        let (distances, first) =
            (&mut self.code.distances, self.code.blocks[rank as usize].live_in);
        let listed = distances.len();
        for &(id, since) in live.iter() {
            let value = &mut values[id as usize];
            let next_use = std::mem::replace(&mut value.next_use, NEVER);
            if LAST {
                value.crossings += (calls - since) as f32 * frequency;
            }
            if value.born != start + 1 || value.origin != Origin::Phi {
                distances.push((id, next_use - start));
            }
        }
        let block = &mut self.code.blocks[rank as usize];
        block.live_in = Slice::new(listed, distances.len());
        block.demand = Demand { calls: calls as f32 * frequency, ..demand };
        let has_grown = block.live_in.range().len() != first.range().len();
        (distances.len() <= self.budget).then_some(has_grown && block.is_reentered)
    }

    /// Adds what is live across an edge.
    #[inline(always)]
    fn follow<const LAST: bool>(&mut self, edge: usize) {
        let mark = self.code.new_mark();
        let Code { values, edges, blocks, distances, phis, inputs, .. } = &mut *self.code;
        let (edge, live) = (&edges[edge], &mut *self.live);
        let mut add = |value: &mut Value, id: ValueId, distance: Time| {
            if std::mem::replace(&mut value.next_use, 0) == NEVER {
                (value.place, value.urgency) = (live.len() as u32, 0.0);
                live.push((id, 0));
            }
            value.urgency += edge.weight * urgency(distance);
        };
        let to = &blocks[edge.to as usize];
        for &(id, distance) in &distances[to.live_in.range()] {
            let value = &mut values[id as usize];
            add(value, id, distance);
            value.mark = mark;
        }
        for (phi, &id) in phis[to.phis.range()].iter().zip(&inputs[edge.inputs as usize..]) {
            // Whether a PHI is dead is not yet known on the way back to it.
            let (value, is_dead) = (&mut values[id as usize], phi.distance == NEVER);
            if id == UNDEFINED
                || value.origin == Origin::CheapConstant
                || is_dead && edge.to > edge.from
            {
                continue;
            }
            add(value, id, if is_dead { 0 } else { phi.distance });
            if LAST && value.mark != mark && id != phi.value {
                note_affinity(value, phi.value, edge.frequency);
            }
        }
    }
}

#[inline(always)]
fn note_affinity(value: &mut Value, affinity: ValueId, frequency: f32) {
    if frequency > value.affinity_weight {
        (value.hint, value.affinity, value.affinity_weight) =
            (super::pregs::NO_PREG, affinity, frequency);
    }
}

#[inline(always)]
fn note_clobbers(values: &mut [Value], live: &[(ValueId, u32)], writes: PRegSet, frequency: f32) {
    for &(value, _) in &live[live.len().saturating_sub(MOST_NOTED)..] {
        let value = &mut values[value as usize];
        value.avoid |= if frequency >= BUSY * value.frequency { writes } else { 0 };
    }
}

#[inline(always)]
fn most(a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
    [a[0].max(b[0]), a[1].max(b[1])]
}

fn sum_up_loops(blocks: &mut [Block]) {
    for rank in (0..blocks.len()).rev() {
        let Block { outer, frequency, demand: own, .. } = blocks[rank];
        let Some(header) = blocks.get_mut(outer as usize) else { continue };
        let all = &mut header.demand;
        all.calls += own.calls;
        if frequency >= BUSY * header.frequency {
            all.pressure = most(all.pressure, own.pressure);
            all.across_calls = most(all.across_calls, own.across_calls);
            all.writes |= own.writes;
        }
    }
}
