//! What is in which register at the start of a block.
//!
//! Any choice is right, since [the edges](crate::scan::edges) move values to where they are expected.
//! A good one leaves the busiest edge with nothing to do, and keeps reloads out of loops.

use super::Assigner;
use crate::scan::code::*;
use crate::scan::next_use::urgency;
use crate::scan::pregs::{NO_PREG, PReg, PRegSet, bit, each, prefer};

/// A value whose next use is no farther than this is reloaded before a loop.
const NEAR: Time = 5 * 64;
/// Calls in a smaller share of a loop's rounds do not decide on its registers.
const RARE_CALLS: f32 = 1.0 / 64.0;
/// A value that is used less often than this for each call is reloaded at its uses, not after the calls.
const IDLE: f32 = 0.95;
/// What a value gains by a register at a join if that also saves its store, in reloads.
const STORE_SAVED: f32 = 0.25;

/// A value that might have a register at the head of a loop.
#[derive(Clone, Copy)]
pub(in crate::scan) struct Candidate {
    distance: Time,
    value: ValueId,
    /// Where it is before the loop.
    preg: PReg,
    is_clean: bool,
    /// The registers in which it can stay for a whole round.
    safe: PRegSet,
    wants_preserved: bool,
}

impl Assigner<'_> {
    pub(super) fn enter(&mut self, rank: Rank) {
        let block = *self.code.block(rank);
        (self.frequency, self.header, self.fixed) = (block.frequency, block.header, block.fixed);
        (self.written, self.exposed, self.read, self.barred) = (0, 0, 0, 0);
        let header = self.code.blocks.get(block.header as usize);
        (self.reserved, self.next_call) = (header.map_or(0, |header| header.entry_pregs), NEVER);
        let mark = self.code.new_mark();
        for &(value, distance) in &self.code.distances[block.live_in.range()] {
            let value = &mut self.code.values[value as usize];
            (value.mark, value.next_use) = (mark, block.start + distance);
            (value.share, value.is_dirty) = (0.0, false);
        }
        let incoming = self.code.incoming[block.incoming.range()].iter();
        let forward =
            incoming.map(|&edge| &self.code.edges[edge as usize]).filter(|it| it.from < rank);
        let busiest =
            forward.reduce(|best, edge| if edge.frequency > best.frequency { edge } else { best });
        let Some(&busiest) = busiest else { return };
        // The state is still that which the last list shows.
        if busiest.from + 1 != rank || block.is_pad {
            self.release(!0);
            for place in busiest.exit.range() {
                let Resident { value, preg, is_clean } = self.code.residents[place];
                self.occupy(preg, value, is_clean);
            }
        }
        let mut entry = busiest.exit;
        if block.is_join() {
            let total = self.tally(rank, &busiest, mark);
            match block.header == rank {
                true => self.enter_loop(rank, mark),
                false => self.enter_join(&block, total, mark),
            }
            entry = self.list_residents();
        } else {
            self.keep(|value| value.mark == mark);
        }
        let own = &mut self.code.blocks[rank as usize];
        (own.entry, own.entry_pregs) = (entry, self.occupied);
        self.reserved = if block.header == rank { self.occupied } else { self.reserved };
    }

    #[inline(always)]
    fn keep(&mut self, stays: impl Fn(&Value) -> bool) {
        let leaving = each(self.occupied).filter(|&preg| !stays(&self.code[self.holder(preg)]));
        self.release(leaving.fold(self.fixed, |set, preg| set | bit(preg)));
    }

    /// Notes in [`Value::share`] how often a value arrives in a register, and gives each PHI the register of
    /// its input on the `busiest` edge, or of its affinity if that saves more moves. Returns how often
    /// control arrives.
    fn tally(&mut self, rank: Rank, busiest: &Edge, mark: u32) -> f32 {
        let (Block { incoming, phis, is_pad, start, .. }, mut total) =
            (*self.code.block(rank), 0.0);
        for phi in phis.range() {
            let Phi { value, distance, .. } = self.code.phis[phi];
            let (preference, code) = (self.preference_expecting(value, NO_PREG), &mut *self.code);
            let input = &code[code.input(busiest, phi)];
            let is_free = input.mark != mark && input.origin != Origin::CheapConstant;
            let preg = if is_free { input.preg } else { NO_PREG };
            let rival = if preference.expected == NO_PREG && preference.crossings == 0.0 {
                preference.hint
            } else {
                preference.expected
            };
            code.phis[phi] =
                Phi { value, distance, preg, rival, lead: -code[value].affinity_weight };
            (code[value].share, code[value].next_use) = (0.0, start.saturating_add(distance));
        }
        let code = &mut *self.code;
        for place in incoming.range() {
            let (edge, seen) = (code.edges[code.incoming[place] as usize], code.new_mark());
            if edge.from >= rank {
                break;
            }
            let weight = if is_pad { 1.0 } else { edge.frequency };
            total += weight;
            for &Resident { value, preg, is_clean } in &code.residents[edge.exit.range()] {
                let value = &mut code.values[value as usize];
                value.share += if is_pad && preg != value.preg { 0.0 } else { weight };
                (value.is_dirty, value.seen, value.seen_in) =
                    (value.is_dirty || !is_clean, seen, preg);
            }
            for phi in phis.range() {
                let (input, value) = (code.input(&edge, phi), code.phis[phi].value);
                if input == UNDEFINED || code[input].is_constant() || code[input].seen == seen {
                    code[value].share += weight;
                }
                let (input, phi) = (&code.values[input as usize], &mut code.phis[phi]);
                if input.seen == seen {
                    let is_in = |preg| f32::from(input.seen_in == preg);
                    phi.lead += weight * (is_in(phi.preg) - is_in(phi.rival));
                }
            }
        }
        total
    }

    fn enter_join(&mut self, block: &Block, total: f32, mark: u32) {
        // No value can change registers on the way to a landing pad.
        let is_worth_reloads = |value: &Value| {
            let saved = urgency(value.next_use - block.start)
                + if value.is_dirty { STORE_SAVED } else { 0.0 };
            value.share >= total * if block.is_pad { 1.0 } else { 1.0 - saved }
        };
        self.keep(|value| value.mark == mark && is_worth_reloads(value));
        for preg in each(self.occupied) {
            if self.code[self.holder(preg)].is_dirty {
                self.clean &= !bit(preg);
            }
        }
        for is_first_round in [true, false] {
            for place in block.phis.range() {
                let Phi { value, distance, mut preg, rival, lead } = self.code.phis[place];
                if self.code[value].preg != NO_PREG {
                    continue;
                }
                let is_wanted = distance != NEVER && !block.is_pad;
                let free = self.file[self.code[value].kind].pregs & !self.occupied;
                if !is_wanted
                    || self.code[value].share < total * (1.0 - urgency(distance).max(STORE_SAVED))
                {
                    preg = NO_PREG;
                } else if lead < 0.0 && free & bit(rival) != 0 {
                    preg = rival;
                } else if free & bit(preg) == 0 {
                    if is_first_round {
                        continue;
                    }
                    preg = self.preg_for_phi(value, distance, block.start);
                }
                self.code.phis[place].preg = preg;
                if preg != NO_PREG {
                    self.occupy(preg, value, false);
                    self.announce(value, preg);
                }
            }
        }
    }

    fn preg_for_phi(&mut self, value: ValueId, distance: Time, now: Time) -> PReg {
        let pregs = self.file[self.code[value].kind].pregs;
        let is_taken_by_phi = |&preg: &PReg| self.code[self.holder(preg)].born == now + 1;
        let others =
            each(self.occupied).filter(is_taken_by_phi).fold(pregs, |set, preg| set & !bit(preg));
        if pregs & !self.occupied == 0
            && let Some(other) = self.farthest(others, now)
            && self.next_use_distance(other, now) > distance
        {
            self.release(bit(other));
        }
        self.choose(pregs & !self.occupied, &self.preference(value))
    }

    fn enter_loop(&mut self, rank: Rank, mark: u32) {
        let block = *self.code.block(rank);
        let mut candidates = std::mem::take(self.candidates);
        let counts = self.list_candidates(&block, mark, &mut candidates);
        self.release(!0);
        self.admit(&block, counts, &mut candidates);
        // Those that can stay where they are go first, and then those with the fewest choices.
        for round in 0..3 {
            for &Candidate { value, preg, is_clean, safe, wants_preserved, .. } in &candidates {
                if self.code[value].preg != NO_PREG || round == 1 && !wants_preserved {
                    continue;
                }
                let mut free = self.file[self.code[value].kind].pregs & !self.occupied;
                let chosen = if round == 0 {
                    if free & safe & bit(preg) != 0 { preg } else { NO_PREG }
                } else {
                    let mut preference = self.preference(value);
                    (preference.crossings, preference.source) = (0.0, bit(preg));
                    free = prefer(free, safe);
                    self.choose(free, &preference)
                };
                if chosen != NO_PREG {
                    self.occupy(chosen, value, is_clean);
                    (self.code[value].usual, self.code[value].anchor) = (chosen, rank);
                }
            }
        }
        for phi in &mut self.code.phis[block.phis.range()] {
            let value = &mut self.code.values[phi.value as usize];
            (phi.preg, value.usual) = (value.preg, value.preg);
        }
        *self.candidates = candidates;
    }

    /// Returns how many values of each bank are live, candidates or not.
    fn list_candidates(
        &self,
        block: &Block,
        mark: u32,
        candidates: &mut Vec<Candidate>,
    ) -> [u32; 2] {
        let mut counts = [0; 2];
        candidates.clear();
        let mut add = |value: ValueId, preg, distance: Time| {
            let own = &self.code[value];
            counts[usize::from(own.bank)] += 1;
            // A PHI in memory costs a store too, and a constant not even a load.
            let (distance, is_clean) = match own.origin {
                _ if own.mark != mark => (distance / 2, false),
                Origin::CheapConstant => (2 * distance + 64, true),
                _ => (distance, !own.is_dirty),
            };
            if preg != NO_PREG || distance <= NEAR || own.mark != mark {
                candidates.push(Candidate {
                    distance,
                    value,
                    preg,
                    is_clean,
                    safe: 0,
                    wants_preserved: false,
                });
            }
        };
        for &(value, distance) in &self.code.distances[block.live_in.range()] {
            add(value, self.code[value].preg, distance);
        }
        let phis = self.code.phis[block.phis.range()].iter().filter(|phi| phi.distance != NEVER);
        phis.for_each(|phi| add(phi.value, phi.preg, phi.distance));
        counts
    }

    /// Keeps the most urgent candidates that leave the loop's own values enough registers.
    fn admit(&self, block: &Block, counts: [u32; 2], candidates: &mut Vec<Candidate>) {
        let Demand { pressure, across_calls, calls, writes } = block.demand;
        let call_share = (calls / block.frequency).min(1.0);
        let room = |size: u32, own: u32| size.saturating_sub(own).max(size / 3);
        let (mut admitted, mut in_preserved) = ([0; 2], [0; 2]);
        candidates.sort_unstable_by_key(|candidate| (candidate.distance, candidate.value));
        candidates.retain_mut(|candidate| {
            let value = &self.code[candidate.value];
            let (bank, is_phi) = (usize::from(value.bank), value.born == block.start + 1);
            let own = |all: [u32; 2]| all[bank].saturating_sub(counts[bank]);
            let (pregs, preserved) = (self.file[value.kind].pregs, self.file[value.kind].preserved);
            let expected = if is_phi { NO_PREG } else { value.usual };
            let preference = self.preference_expecting(candidate.value, expected);
            let preserved_pregs = self.preserved_pregs(value.kind, preference.crossings);
            // A PHI may be dead where the loop writes a register by name.
            let writes = if is_phi { writes & preference.avoid } else { writes };
            let crosses = calls > 0.0 && preference.crossings > 0.0;
            let is_idle = !is_phi && urgency(candidate.distance) < call_share * IDLE;
            candidate.wants_preserved = crosses
                && (call_share > RARE_CALLS || preserved_pregs & bit(candidate.preg) != 0)
                && !(value.is_constant() && urgency(candidate.distance) < call_share / 2.0)
                && in_preserved[bank] < room(preserved_pregs.count_ones(), own(across_calls));
            if admitted[bank] >= room(self.file.banks[bank].count_ones(), own(pressure))
                || crosses && is_idle && !candidate.wants_preserved
            {
                return false;
            }
            admitted[bank] += 1;
            in_preserved[bank] += u32::from(candidate.wants_preserved);
            candidate.safe = match candidate.wants_preserved {
                true => prefer(preserved_pregs, !writes),
                false if call_share > RARE_CALLS => prefer(pregs & !preserved, !writes),
                false => prefer(pregs, !writes),
            };
            true
        });
    }
}
