//! Which register a value gets, and which value gives one up.

use super::Assigner;
use crate::scan::code::{Origin, Time, UNDEFINED, ValueId};
use crate::scan::pregs::{KindId, NO_PREG, PReg, PRegSet, bit, each, first, prefer};

/// A value wants a register that calls preserve if it crosses this many for each time that it is placed.
const OFTEN_CROSSING: f32 = 0.2;
/// So many crossings for each call of the function pay for saving a register in the prologue.
const WORTH_SAVING: f32 = 0.3;
/// Making a constant again costs so much less than a store and a reload.
const CONSTANT_DISCOUNT: f32 = 1.0 / 16.0;
/// So many affinities in a row have a say.
const LONGEST_AFFINITY_CHAIN: usize = 8;
/// A value is only put out of a preserved register for one that is needed this much sooner.
const MUCH_SOONER: Time = 128;

#[derive(Clone, Copy)]
pub(super) struct Preference {
    pub(super) kind: KindId,
    pub(super) crossings: f32,
    /// The register in which it is expected later.
    pub(super) expected: PReg,
    pub(super) avoid: PRegSet,
    /// Registers that would save a copy: one that is made now, and one later.
    pub(super) source: PRegSet,
    pub(super) hint: PReg,
}

impl Assigner<'_> {
    /// What a value prefers, together with the values that will take over its register.
    #[inline(always)]
    pub(super) fn preference(&self, value: ValueId) -> Preference {
        self.preference_expecting(value, self.code[value].usual)
    }

    #[inline(always)]
    pub(super) fn preference_expecting(&self, value: ValueId, expected: PReg) -> Preference {
        let own = &self.code[value];
        let (kind, avoid, hint) = (own.kind, own.avoid, own.hint);
        let crossings = own.crossings * if own.is_constant() { CONSTANT_DISCOUNT } else { 1.0 };
        let mut preference = Preference { kind, crossings, expected, avoid, source: 0, hint };
        let mut affinity = own.affinity;
        for _ in 0..LONGEST_AFFINITY_CHAIN {
            if affinity == UNDEFINED || affinity == value || preference.expected != NO_PREG {
                break;
            }
            let next = &self.code[affinity];
            (preference.expected, preference.hint, affinity) =
                (next.usual, next.hint, next.affinity);
            if next.usual != NO_PREG {
                preference.crossings = crossings;
            } else {
                preference.crossings = preference.crossings.max(next.crossings);
                preference.avoid |= next.avoid;
            }
        }
        preference
    }

    /// Tells the first PHI among its affinities, so that the PHI's other inputs go there too.
    #[inline(always)]
    pub(super) fn announce(&mut self, value: ValueId, preg: PReg) {
        self.code[value].usual = preg;
        let mut affinity = self.code[value].affinity;
        for _ in 0..LONGEST_AFFINITY_CHAIN {
            let next = &mut self.code[affinity];
            if affinity == UNDEFINED || next.usual != NO_PREG {
                return;
            } else if next.origin == Origin::Phi {
                next.usual = preg;
                return;
            }
            affinity = next.affinity;
        }
    }

    /// The preserved registers that are worth their price for so many crossings.
    #[inline(always)]
    pub(super) fn preserved_pregs(&self, kind: KindId, crossings: f32) -> PRegSet {
        self.file[kind].preserved & if crossings >= WORTH_SAVING { !0 } else { self.paid }
    }

    /// The best of the `free` registers, if there is one.
    #[inline(always)]
    pub(super) fn choose(&self, mut free: PRegSet, preference: &Preference) -> PReg {
        let mut preserved_pregs = 0;
        if preference.crossings > 0.0 {
            preserved_pregs = self.preserved_pregs(preference.kind, preference.crossings);
            if preference.crossings >= OFTEN_CROSSING * self.frequency {
                free = prefer(free, preserved_pregs);
            }
        }
        if free & bit(preference.expected) != 0 {
            return preference.expected;
        }
        free = prefer(free, self.paid);
        free = prefer(free, preference.source);
        free = prefer(free, !preference.avoid);
        free = prefer(free, bit(preference.hint));
        free = prefer(free, !self.reserved);
        first(prefer(free, preserved_pregs))
    }

    /// The registers that an edit before the step may write, for a value that is to survive it.
    #[inline(always)]
    pub(super) fn vacancies(&self) -> PRegSet {
        !(self.occupied | self.read | self.fixed | self.barred)
    }

    /// When the value in a register is needed, taken as later if it is cheap to let go.
    #[inline(always)]
    pub(super) fn next_use_distance(&self, preg: PReg, now: Time) -> Time {
        let value = &self.code[self.holder(preg)];
        let distance = value.next_use.saturating_sub(now);
        match value.origin {
            Origin::CheapConstant => distance.saturating_mul(2).saturating_add(64),
            _ if self.clean & bit(preg) != 0 => distance.saturating_add(distance / 2 + 8),
            _ => distance,
        }
    }

    pub(super) fn farthest(&self, pregs: PRegSet, now: Time) -> Option<PReg> {
        each(pregs & self.occupied).max_by_key(|&preg| self.next_use_distance(preg, now))
    }

    /// One of the `allowed` registers, which is emptied if need be.
    #[inline(always)]
    pub(super) fn claim(
        &mut self,
        allowed: PRegSet,
        preference: &Preference,
        now: Time,
    ) -> Option<PReg> {
        if allowed & !self.occupied != 0 {
            return Some(self.choose(allowed & !self.occupied, preference));
        }
        let preg = self.farthest(allowed, now)?;
        self.displace(preg, now);
        Some(preg)
    }

    /// Moves a value to another register, or else to memory.
    pub(super) fn displace(&mut self, preg: PReg, now: Time) {
        let value = self.holder(preg);
        let (own, mut preference) = (&self.code[value], self.preference(value));
        let mut free = self.file[own.kind].pregs & self.vacancies();
        if own.is_constant() {
            free = 0;
        } else if own.next_use > self.next_call {
            // A reload costs little more than a copy.
            let is_clean = self.clean & bit(preg) != 0;
            preference.crossings *= if is_clean { 0.25 } else { 1.0 };
            let preserved_pregs = self.preserved_pregs(own.kind, preference.crossings);
            free &= preserved_pregs;
            let others = preserved_pregs & !(self.reserved | self.read | self.barred);
            if free == 0
                && let Some(other) = self.farthest(others, now)
                && self.next_use_distance(other, now)
                    > self.next_use_distance(preg, now).saturating_add(MUCH_SOONER)
            {
                self.spill(other);
                free = bit(other);
            }
        }
        match self.choose(free, &preference) {
            NO_PREG => self.spill(preg),
            to => self.relocate(preg, to),
        }
    }
}
