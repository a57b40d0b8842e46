//! Round-robin arbitration among a unit's pipes, or among a group's units.
//!
//! The behaviour is llvm-mca's, since the choice of a pipe shows in the cycles:
//!
//! - Candidates have their turns lap after lap, from the highest number down.
//! - A request goes to the first free candidate that has a turn in this lap or the next. The turns
//!   before that one are lost. If there is no such candidate, the laps start over.
//! - A candidate that is used up, at whoever's request, pays with the turn that it has within one
//!   lap's length of the front. If it has lost that turn already, it pays nothing.

const LAP: u32 = u64::BITS;

/// The turns of two laps as a queue of bits, with its front at the highest one that is set.
pub(super) struct RoundRobin {
    candidates: u64,
    /// This lap is the upper half, and is never empty.
    queue: u128,
}

/// The turns that these candidates have in two whole laps.
#[inline]
fn turns_of(candidates: u64) -> u128 {
    u128::from(candidates) << LAP | u128::from(candidates)
}

impl RoundRobin {
    pub(super) fn new(candidates: u64) -> RoundRobin {
        RoundRobin { candidates, queue: turns_of(candidates) }
    }

    #[inline]
    pub(super) fn has_choice(&self) -> bool {
        !self.candidates.is_power_of_two()
    }

    /// The number of the candidate that serves a request. `free` must not be empty. The winner
    /// stays at the front until it is charged.
    #[inline]
    pub(super) fn grant(&mut self, free: u64) -> usize {
        let usable = turns_of(free);
        if self.queue & usable == 0 {
            self.queue = turns_of(self.candidates);
        }
        let turn = (self.queue & usable).ilog2();
        self.keep(u128::MAX >> (u128::BITS - 1 - turn));
        (turn % LAP) as usize
    }

    /// Makes a candidate pay for being used up.
    #[inline]
    pub(super) fn charge(&mut self, candidate: usize) {
        let front = self.queue.ilog2();
        let distance = (front - candidate as u32) % LAP;
        self.keep(!(1 << (front - distance)));
    }

    /// Drops all other turns, and queues another lap if that ends this one.
    #[inline]
    fn keep(&mut self, turns: u128) {
        self.queue &= turns;
        if self.queue >> LAP == 0 {
            self.queue = self.queue << LAP | u128::from(self.candidates);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RoundRobin;

    /// The winners of requests that each find these candidates free, and use the winner up.
    fn winners<const N: usize>(arbiter: &mut RoundRobin, requests: [u64; N]) -> [usize; N] {
        requests.map(|free| {
            let winner = arbiter.grant(free);
            arbiter.charge(winner);
            winner
        })
    }

    #[test]
    fn turns_go_from_the_highest_down() {
        let all = 1 << 63 | 0b101;
        assert_eq!(winners(&mut RoundRobin::new(all), [all; 4]), [63, 2, 0, 63]);
    }

    #[test]
    fn a_busy_candidate_loses_its_turn() {
        assert_eq!(winners(&mut RoundRobin::new(0b111), [0b011, 0b111, 0b111]), [1, 0, 2]);
    }

    #[test]
    fn use_by_others_costs_one_turn() {
        let mut arbiter = RoundRobin::new(0b111);
        assert_eq!(winners(&mut arbiter, [0b111]), [2]);
        [2, 2, 0, 0].into_iter().for_each(|candidate| arbiter.charge(candidate));
        assert_eq!(winners(&mut arbiter, [0b111; 4]), [1, 1, 0, 2]);
    }

    #[test]
    fn the_laps_start_over_for_a_candidate_without_a_turn() {
        let mut arbiter = RoundRobin::new(0b111);
        assert_eq!(winners(&mut arbiter, [0b111]), [2]);
        arbiter.charge(2);
        assert_eq!(winners(&mut arbiter, [0b100, 0b111, 0b111, 0b111]), [2, 1, 0, 2]);
    }
}
