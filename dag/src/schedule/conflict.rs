//! Makes room when every ready unit would overwrite a live register.
//!
//! Best is to move the unit after the register's readers. Failing that, the value is computed again
//! for them, and failing that it is saved in a register of another class and restored.

use dagmir_mir::machine::OpcodeFlags;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::registers::Live;
use super::{Pass, Traits, UnitId};
use crate::pools::Flaw;
use crate::{ErrorKind, Marks, Op, Step};

/// The most placements that are taken back at once.
const LONGEST_RETREAT: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Repairs {
    /// Edges that the DAG does not have: for a unit, those that must come before it.
    inputs: FxHashMap<UnitId, SmallVec<[UnitId; 2]>>,
    /// The saves that must directly follow a unit.
    saves: FxHashMap<UnitId, SmallVec<[Step; 1]>>,
    /// Placements before this one are final: they hold the end of a live range, which a clone, a
    /// restore or its producer has closed.
    pub(super) final_placements: usize,
    /// How many more may be taken back, which keeps scheduling linear.
    retreats_left: usize,
}

impl Repairs {
    #[inline]
    pub(super) fn reset(&mut self, nodes: usize) {
        if !self.inputs.is_empty() || !self.saves.is_empty() {
            *self = Repairs::default();
        }
        self.final_placements = 0;
        self.retreats_left = 4 * nodes + LONGEST_RETREAT;
    }

    pub(super) fn added_inputs(&self, unit: UnitId) -> SmallVec<[UnitId; 2]> {
        self.inputs.get(&unit).cloned().unwrap_or_default()
    }
}

impl Pass<'_> {
    #[cold]
    pub(super) fn resolve_conflict(&mut self) -> Result<(), Flaw> {
        let waiting = self.state.set_aside.iter();
        let conflicts = waiting.filter_map(|&(_, unit)| Some((unit, self.conflict_of(unit)?)));
        let conflicts: Vec<(UnitId, usize)> = conflicts.collect();
        let Some(&(_, first)) = conflicts.first() else { return Err(self.glue_cycle()) };
        if !conflicts
            .iter()
            .any(|&(unit, live)| self.move_after_readers(unit, self.state.live[live]))
        {
            let live = self.state.live.remove(first);
            if !self.recompute(live) {
                self.restore(live)?;
            }
            self.state.repairs.final_placements = self.state.placed.len();
        }
        self.reconsider_set_aside();
        Ok(())
    }

    /// Takes back everything since `live`'s last reader, and makes that wait for `unit`.
    fn move_after_readers(&mut self, unit: UnitId, live: Live) -> bool {
        let retreat = self.state.placed[live.since..].len();
        let repairs = &self.state.repairs;
        if retreat > LONGEST_RETREAT.min(repairs.retreats_left)
            || live.since < repairs.final_placements
        {
            return false;
        }
        let window = self.state.placed[live.since..].to_vec();
        // The frame count and other live ranges are not worth winding back.
        let is_fixed = Traits::OPENS_FRAME | Traits::CLOSES_FRAME | Traits::ENDS_BLOCK;
        let is_stuck = |&id: &UnitId| {
            self.state.units[id as usize].traits.intersects(is_fixed)
                || self.state.repairs.saves.contains_key(&id)
        };
        if window.iter().any(is_stuck) || self.state.live.len() > 1 || self.is_input(unit, &window)
        {
            return false;
        }

        self.state.repairs.retreats_left -= retreat;
        self.state.placed.truncate(live.since);
        self.state.live.clear();
        for &id in &window {
            let steps = self.state.steps.len() - self.members(id).count();
            self.state.steps.truncate(steps);
            self.state.units[id as usize].traits -= Traits::PLACED;
            self.for_each_input(id, |pass, input| pass.state.units[input as usize].users_left += 1);
        }
        let reader = window[0];
        self.state.repairs.inputs.entry(unit).or_default().push(reader);
        self.state.units[unit as usize].traits |= Traits::REPAIRED;
        self.state.units[reader as usize].users_left += 1;
        window.into_iter().for_each(|id| self.make_ready(id));
        true
    }

    /// Whether `unit` must come before the first of `window`, which holds all that lies between.
    fn is_input(&mut self, unit: UnitId, window: &[UnitId]) -> bool {
        let mut needed: FxHashSet<UnitId> = window.iter().copied().take(1).collect();
        for &id in window {
            if needed.contains(&id) {
                self.for_each_input(id, |_, input| _ = needed.insert(input));
            }
        }
        needed.contains(&unit)
    }

    /// Places a clone of the producer, if that has no effect but its results.
    fn recompute(&mut self, live: Live) -> bool {
        let id = self.last_node(live.producer);
        let node = &self.pools.nodes[id.index()];
        let Op::Instr(opcode) = node.op else { return false };
        let has_effects = OpcodeFlags::MAY_LOAD
            | OpcodeFlags::MAY_STORE
            | OpcodeFlags::SIDE_EFFECTS
            | OpcodeFlags::CALL
            | OpcodeFlags::TERMINATOR
            | OpcodeFlags::CONVERGENT
            | OpcodeFlags::NOT_DUPLICABLE;
        let reads_physical =
            self.pools.operands_of(node).iter().filter_map(|operand| operand.as_reg()?.phys());
        let is_pure = !self.machine.descriptor(opcode).flags().intersects(has_effects)
            && !node.marks.contains(Marks::CHAIN)
            && node.chain.or(node.glue).is_none()
            && reads_physical.into_iter().all(|reg| self.machine.is_constant(reg));
        let can_clone = is_pure && self.conflict_of(live.producer).is_none();
        if can_clone {
            self.state.steps.push(Step::Clone(id));
        }
        can_clone
    }

    fn restore(&mut self, live: Live) -> Result<(), Flaw> {
        let (Live { reg, value, producer, .. }, machine) = (live, self.machine);
        let info = self.pools.values[value.index()];
        let own = machine.minimal_class(reg, Some(info.ty));
        let class = own.and_then(|own| self.shell.subtarget().cross_copy_class(own));
        let Some(class) = class.and_then(|class| machine.allocatable_subclass(class)) else {
            let kind = ErrorKind::Unschedulable { reg: machine.register_name(reg).into() };
            let other = self.state.set_aside.first().map(|&(_, unit)| self.last_node(unit));
            return Err((kind, info.node, other));
        };
        let copy = (value.index() - self.first_value()) as u32;
        let saves = self.state.repairs.saves.entry(producer).or_default();
        if !saves.contains(&Step::Save { copy, reg, class }) {
            saves.push(Step::Save { copy, reg, class });
        }
        self.state.units[producer as usize].traits |= Traits::REPAIRED;
        self.state.steps.push(Step::Restore { copy, reg });
        Ok(())
    }

    fn first_value(&self) -> usize {
        self.pools.nodes[self.first].results.range().start
    }

    pub(super) fn add_saves(&mut self, unit: UnitId) {
        self.state.steps.extend(self.state.repairs.saves.get(&unit).into_iter().flatten());
    }

    /// Nothing is ready, so some node has to come between two that are glued together.
    fn glue_cycle(&mut self) -> Flaw {
        let is_left = |pass: &Self, id: UnitId| {
            !pass.state.units[id as usize].traits.contains(Traits::PLACED)
        };
        let mut user_of = vec![0; self.state.units.len()];
        let left: Vec<UnitId> = self.units().filter(|&id| is_left(self, id)).collect();
        for &id in &left {
            self.for_each_input(id, |_, input| user_of[input as usize] = id);
        }
        // Each has a user that is left, so following users long enough goes round a cycle.
        let walk = std::iter::successors(left.first().copied(), |&id| Some(user_of[id as usize]));
        let mut cycle = walk.skip(left.len()).take(left.len());
        let unit = cycle.find(|&id| self.members(id).count() > 1).unwrap_or_default();
        let why = "a node that depends on this run of glued nodes is also needed by it";
        let between = self.last_node(user_of[unit as usize]);
        (ErrorKind::Invalid(why.into()), self.last_node(unit), Some(between))
    }
}
