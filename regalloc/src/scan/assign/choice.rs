//! Which home a value gets, and which value gives one up.

use super::Assigner;
use crate::scan::code::{Origin, Time, UNDEFINED, ValueId};
use crate::scan::homes::{Home, HomeSet, KindId, NO_HOME, bit, each, first, prefer};

/// A value wants a home that calls preserve if it crosses this many for each time that it is placed.
const OFTEN_CROSSING: f32 = 0.2;
/// So many crossings for each call of the function pay for saving a register in the prologue.
const WORTH_SAVING: f32 = 0.3;
/// Making a constant again costs so much less than a store and a reload.
const CONSTANT_DISCOUNT: f32 = 1.0 / 16.0;
/// So many heirs in a row have a say.
const MOST_HEIRS: usize = 8;
/// A value is only put out of a preserved home for one that is needed this much sooner.
const MUCH_SOONER: Time = 128;

#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub(super) kind: KindId,
    pub(super) crossings: f32,
    /// The home in which it is expected later.
    pub(super) expected: Home,
    pub(super) avoid: HomeSet,
    /// Homes that would save a copy: one that is made now, and one later.
    pub(super) source: HomeSet,
    pub(super) hint: Home,
}

impl Assigner<'_> {
    /// What a value wishes for, together with the values that will take over its home.
    #[inline(always)]
    pub(super) fn wish(&self, value: ValueId) -> Wish {
        self.wish_expecting(value, self.code[value].usual)
    }

    #[inline(always)]
    pub(super) fn wish_expecting(&self, value: ValueId, expected: Home) -> Wish {
        let own = &self.code[value];
        let (kind, avoid, hint) = (own.kind, own.avoid, own.hint);
        let crossings = own.crossings * if own.is_constant() { CONSTANT_DISCOUNT } else { 1.0 };
        let mut wish = Wish { kind, crossings, expected, avoid, source: 0, hint };
        let mut heir = own.heir;
        for _ in 0..MOST_HEIRS {
            if heir == UNDEFINED || wish.expected != NO_HOME {
                break;
            }
            let next = &self.code[heir];
            (wish.expected, wish.hint, heir) = (next.usual, next.hint, next.heir);
            if next.usual != NO_HOME {
                wish.crossings = crossings;
            } else {
                wish.crossings = wish.crossings.max(next.crossings);
                wish.avoid |= next.avoid;
            }
        }
        wish
    }

    /// Tells the first PHI among its heirs, so that the PHI's other inputs go there too.
    #[inline(always)]
    pub(super) fn announce(&mut self, value: ValueId, home: Home) {
        self.code[value].usual = home;
        let mut heir = self.code[value].heir;
        for _ in 0..MOST_HEIRS {
            let next = &mut self.code[heir];
            if heir == UNDEFINED || next.usual != NO_HOME {
                return;
            } else if next.origin == Origin::Phi {
                next.usual = home;
                return;
            }
            heir = next.heir;
        }
    }

    /// The preserved homes that are worth their price for so many crossings.
    #[inline(always)]
    pub(super) fn havens(&self, kind: KindId, crossings: f32) -> HomeSet {
        self.homes[kind].preserved & if crossings >= WORTH_SAVING { !0 } else { self.paid }
    }

    /// The best of the `free` homes, if there is one.
    #[inline(always)]
    pub(super) fn choose(&self, mut free: HomeSet, wish: &Wish) -> Home {
        let mut havens = 0;
        if wish.crossings > 0.0 {
            havens = self.havens(wish.kind, wish.crossings);
            if wish.crossings >= OFTEN_CROSSING * self.frequency {
                free = prefer(free, havens);
            }
        }
        if free & bit(wish.expected) != 0 {
            return wish.expected;
        }
        free = prefer(free, self.paid);
        free = prefer(free, wish.source);
        free = prefer(free, !wish.avoid);
        free = prefer(free, bit(wish.hint));
        free = prefer(free, !self.reserved);
        first(prefer(free, havens))
    }

    /// The homes that an edit before the step may write, for a value that is to survive it.
    #[inline(always)]
    pub(super) fn vacancies(&self) -> HomeSet {
        !(self.occupied | self.read | self.fixed | self.barred)
    }

    /// When the value in a home is needed, taken as later if it is cheap to let go.
    #[inline(always)]
    pub(super) fn remoteness(&self, home: Home, now: Time) -> Time {
        let value = &self.code[self.holder(home)];
        let distance = value.next_use.saturating_sub(now);
        match value.origin {
            Origin::CheapConstant => distance.saturating_mul(2).saturating_add(64),
            _ if self.clean & bit(home) != 0 => distance.saturating_add(distance / 2 + 8),
            _ => distance,
        }
    }

    pub(super) fn remotest(&self, homes: HomeSet, now: Time) -> Option<Home> {
        each(homes & self.occupied).max_by_key(|&home| self.remoteness(home, now))
    }

    /// One of the `allowed` homes, which is emptied if need be.
    #[inline(always)]
    pub(super) fn claim(&mut self, allowed: HomeSet, wish: &Wish, now: Time) -> Option<Home> {
        if allowed & !self.occupied != 0 {
            return Some(self.choose(allowed & !self.occupied, wish));
        }
        let home = self.remotest(allowed, now)?;
        self.displace(home, now);
        Some(home)
    }

    /// Moves a value to another home, or else to memory.
    pub(super) fn displace(&mut self, home: Home, now: Time) {
        let value = self.holder(home);
        let (own, mut wish) = (&self.code[value], self.wish(value));
        let mut free = self.homes[own.kind].homes & self.vacancies();
        if own.is_constant() {
            free = 0;
        } else if own.next_use > self.next_call {
            // A reload costs little more than a copy.
            let is_clean = self.clean & bit(home) != 0;
            wish.crossings *= if is_clean { 0.25 } else { 1.0 };
            let havens = self.havens(own.kind, wish.crossings);
            free &= havens;
            let others = havens & !(self.reserved | self.read | self.barred);
            if free == 0
                && let Some(other) = self.remotest(others, now)
                && self.remoteness(other, now)
                    > self.remoteness(home, now).saturating_add(MUCH_SOONER)
            {
                self.spill(other);
                free = bit(other);
            }
        }
        match self.choose(free, &wish) {
            NO_HOME => self.spill(home),
            to => self.relocate(home, to),
        }
    }
}
