//! Which ready unit is placed next.

use super::{Order, Pass, Traits, UnitId};
use crate::{Op, Operand};

const ENDS_BLOCK: u64 = 1 << 63;
const ENDS_LIVE_RANGE: u64 = 1 << 62;
/// Ranks take the 32 bits above these, which break ties.
const TIE_BITS: u32 = 30;

impl Pass<'_> {
    #[inline]
    pub(super) fn priority(&self, id: UnitId) -> u64 {
        let unit = self.state.units[id as usize];
        if unit.traits.contains(Traits::ENDS_BLOCK) {
            return ENDS_BLOCK;
        }
        let ends_live_range = self.state.live.iter().any(|live| live.producer == id);
        let tie = match self.order {
            Order::Source => 0,
            // Finish one expression before starting on the next.
            Order::Pressure => self.state.placed.len() as u64,
        };
        (u64::from(ends_live_range) * ENDS_LIVE_RANGE) | u64::from(unit.rank) << TIE_BITS | tie
    }

    pub(super) fn rank_units(&mut self) {
        let mut has_late_user = false;
        for id in self.units() {
            // A unit with no place in the source stays next to its users.
            let order = self.members(id).map(|(_, node)| node.order).max().unwrap_or(0);
            let unit = &mut self.state.units[id as usize];
            unit.rank = order.wrapping_sub(1);
            has_late_user |= unit.traits.contains(Traits::ENDS_BLOCK) && unit.users_left > 0;
        }
        if self.order == Order::Pressure
            || has_late_user && !self.only_terminators_use_terminators()
        {
            let inputs_first = self.inputs_first();
            self.spread_block_end(&inputs_first);
            if self.order == Order::Pressure {
                self.rank_by_need(&inputs_first);
            }
        }
    }

    fn only_terminators_use_terminators(&mut self) -> bool {
        let mut balance = 0;
        for id in self.units() {
            let unit = self.state.units[id as usize];
            if unit.traits.contains(Traits::ENDS_BLOCK) {
                balance += i64::from(unit.users_left);
                self.for_each_input(id, |pass, input| {
                    balance -= i64::from(
                        pass.state.units[input as usize].traits.contains(Traits::ENDS_BLOCK),
                    );
                });
            }
        }
        balance == 0
    }

    /// The units, each after its inputs. Those on or before a cycle are left out.
    fn inputs_first(&mut self) -> Vec<UnitId> {
        let mut users_left: Vec<u32> =
            self.state.units.iter().map(|unit| unit.users_left).collect();
        let mut found: Vec<UnitId> =
            self.units().filter(|&id| users_left[id as usize] == 0).collect();
        let mut done = 0;
        while let Some(&id) = found.get(done) {
            done += 1;
            self.for_each_input(id, |_, input| {
                users_left[input as usize] -= 1;
                found.extend((users_left[input as usize] == 0).then_some(input));
            });
        }
        found.reverse();
        found
    }

    /// Whatever needs a terminator has to be placed before it can be.
    fn spread_block_end(&mut self, inputs_first: &[UnitId]) {
        for &id in inputs_first {
            self.for_each_input(id, |pass, input| {
                let inherited = pass.state.units[input as usize].traits & Traits::ENDS_BLOCK;
                pass.state.units[id as usize].traits |= inherited;
            });
        }
    }

    /// Ranks by Sethi and Ullman's count of the registers that an expression needs. The operand
    /// that needs the most is computed first, while no other result is waiting.
    fn rank_by_need(&mut self, inputs_first: &[UnitId]) {
        let mut needs = vec![0u32; self.state.units.len()];
        let mut of_operands = Vec::new();
        for &id in inputs_first {
            let (mut has_used_result, mut is_instruction) = (false, false);
            of_operands.clear();
            for (_, node) in self.members(id) {
                is_instruction |= matches!(node.op, Op::Instr(_));
                has_used_result |=
                    node.results().any(|value| self.pools.values[value.index()].use_count() > 0);
                let values = self.pools.operands_of(node).iter().filter_map(Operand::as_value);
                let inputs =
                    values.map(|value| self.unit_of(self.pools.values[value.index()].node));
                of_operands.extend(
                    inputs.filter(|&input| input != id).map(|input| (needs[input as usize], input)),
                );
            }
            of_operands.sort_unstable();
            of_operands.dedup();
            let while_others_wait =
                of_operands.iter().rev().zip(0..).map(|((need, _), waiting)| need + waiting);
            let need = while_others_wait.max().unwrap_or(1);
            needs[id as usize] = need;
            self.state.units[id as usize].rank = match (of_operands.is_empty(), has_used_result) {
                // It starts a live range and ends none, so it goes just before its user.
                (true, _) => u32::MAX,
                _ if !is_instruction => u32::MAX,
                // It ends live ranges and starts none, so it goes just after its operands.
                (false, false) => 0,
                (false, true) => u32::MAX - need,
            };
        }
    }
}
