//! Which pipes are busy, and which one an operation gets.

use smallvec::SmallVec;

use super::Cycle;
use super::round_robin::RoundRobin;
use crate::ResourceUse;
use crate::model::{Usage, members};
use crate::program::Program;

/// Sets of resources, and of one unit's pipes, are words.
pub(super) struct Pipes {
    resources: Vec<State>,
    /// The units that have a free pipe.
    open: u64,
    /// The groups that some operation has shut others out of.
    reserved: u64,
    holds: Vec<Hold>,
    next_release: Cycle,
    pipe_count: usize,
    /// For each step and pipe, the cycles for which the one has held the other.
    pub(super) pressure: Vec<u64>,
}

struct State {
    free: u64,
    /// The groups in the program that the unit is a member of.
    groups: u64,
    first_pipe: usize,
    /// Over a unit's pipes, or over a group's members.
    arbiter: RoundRobin,
}

struct Hold {
    until: Cycle,
    resource: usize,
    /// None of them, for a group that is reserved.
    pipe: u64,
}

impl Pipes {
    pub(super) fn new(program: &Program) -> Pipes {
        let model = program.model;
        let states = model.resources.values().map(|resource| {
            let free = if resource.members == 0 { (1 << resource.count) - 1 } else { 0 };
            let arbiter = RoundRobin::new(free | resource.members);
            State { free, groups: 0, first_pipe: resource.first_pipe, arbiter }
        });
        let mut resources: Vec<State> = states.collect();
        for used in program.usages.iter().flat_map(|usage| &usage.uses) {
            members(used.members).for_each(|unit| resources[unit].groups |= 1 << used.resource);
        }
        let pipe_count = model.pipe_count();
        Pipes {
            resources,
            open: u64::MAX,
            reserved: 0,
            holds: Vec::new(),
            next_release: Cycle::MAX,
            pipe_count,
            pressure: vec![0; program.steps.len() * pipe_count],
        }
    }

    /// The next cycle in which something becomes free, or `Cycle::MAX`.
    #[inline]
    pub(super) fn next_release(&self) -> Cycle {
        self.next_release
    }

    #[inline]
    pub(super) fn advance_to(&mut self, now: Cycle) {
        if now < self.next_release {
            return;
        }
        self.next_release = Cycle::MAX;
        self.holds.retain(|hold| {
            if hold.until > now {
                self.next_release = self.next_release.min(hold.until);
                return true;
            }
            self.resources[hold.resource].free |= hold.pipe;
            self.open |= 1 << hold.resource;
            self.reserved &= !(1 << hold.resource);
            false
        });
    }

    #[inline]
    pub(super) fn can_issue(&self, usage: &Usage) -> bool {
        let has_room = |used: &ResourceUse| {
            let open = used.members & self.open;
            used.members == 0 || used.is_reserved || has_at_least(open, used.needed)
        };
        usage.units & !self.open == 0
            && usage.groups & self.reserved == 0
            && usage.uses.iter().all(has_room)
            && (!usage.has_rival_groups || self.rivals_fit(usage))
    }

    /// Whether every use gets a pipe if each in turn takes the highest unit that has one left.
    fn rivals_fit(&self, usage: &Usage) -> bool {
        let mut taken = [0u8; 64];
        let mut open = self.open;
        usage.uses.iter().filter(|used| !used.is_reserved).all(|used| {
            let Some(unit) = (used.units() & open).checked_ilog2() else { return false };
            let unit = unit as usize;
            taken[unit] += 1;
            if !has_at_least(self.resources[unit].free, u32::from(taken[unit]) + 1) {
                open &= !(1 << unit);
            }
            true
        })
    }

    #[inline]
    pub(super) fn issue(&mut self, usage: &Usage, step: usize, now: Cycle) {
        if usage.has_rival_groups {
            self.issue_rivals(usage, step, now);
        } else {
            usage.uses.iter().for_each(|used| self.take(used, step, now));
        }
    }

    /// Serves the uses that have no choice first, and then always the one with the least.
    fn issue_rivals(&mut self, usage: &Usage, step: usize, now: Cycle) {
        let mut undecided = SmallVec::<[&ResourceUse; 8]>::new();
        for used in &usage.uses {
            if !used.is_reserved && has_at_least(used.members & self.open, 2) {
                undecided.push(used);
            } else {
                self.take(used, step, now);
            }
        }
        while !undecided.is_empty() {
            undecided
                .sort_unstable_by_key(|it| ((it.members & self.open).count_ones(), it.resource));
            let mut is_first = true;
            undecided.retain(|used| {
                let waits =
                    !std::mem::take(&mut is_first) && has_at_least(used.members & self.open, 2);
                if !waits {
                    self.take(used, step, now);
                }
                waits
            });
        }
    }

    #[inline(always)]
    fn take(&mut self, used: &ResourceUse, step: usize, now: Cycle) {
        let until = now + Cycle::from(used.cycles);
        let open = used.units() & self.open;
        let (resource, pipe) = match used.members {
            _ if used.is_reserved => {
                self.reserved |= 1 << used.resource;
                (used.resource, 0)
            }
            // Rival groups have taken all there was.
            _ if open == 0 => return,
            0 => (used.resource, self.take_pipe(used.resource)),
            _ => {
                let unit = self.resources[used.resource].arbiter.grant(open);
                (unit, self.take_pipe(unit))
            }
        };
        if pipe != 0 {
            let column = self.resources[resource].first_pipe + pipe.trailing_zeros() as usize;
            self.pressure[step * self.pipe_count + column] += u64::from(used.cycles);
        }
        self.holds.push(Hold { until, resource, pipe });
        self.next_release = self.next_release.min(until);
    }

    #[inline(always)]
    fn take_pipe(&mut self, unit: usize) -> u64 {
        let state = &mut self.resources[unit];
        let mut pipe = 1;
        if state.arbiter.has_choice() {
            let winner = state.arbiter.grant(state.free);
            state.arbiter.charge(winner);
            pipe <<= winner;
        }
        state.free &= !pipe;
        if state.free == 0 {
            self.open &= !(1 << unit);
            members(state.groups).for_each(|group| self.resources[group].arbiter.charge(unit));
        }
        pipe
    }
}

/// Counts are tiny, and not every host has an instruction that counts bits.
#[inline]
fn has_at_least(set: u64, count: u32) -> bool {
    (1..count).fold(set, |rest, _| rest & rest.wrapping_sub(1)) != 0
}
