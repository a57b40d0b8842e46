//! The walk that gives values their homes, block after block in reverse postorder.
//!
//! When a home is needed and none is free, the value whose next use is farthest leaves. Nothing is
//! done to the function yet, other than to commute: the result is a home for each op, and edits.

mod choice;
mod entry;
mod step;

use dagmir_mir::Function;

use super::code::*;
use super::homes::{Home, HomeSet, Homes, KindId, NO_HOME, bit, each};
use crate::registers::Registers;

pub(super) use entry::Candidate;

struct Assigner<'a> {
    function: &'a mut Function,
    registers: &'a Registers<'a>,
    homes: &'a Homes,
    code: &'a mut Code,
    candidates: &'a mut Vec<Candidate>,

    holders: [ValueId; 64],
    occupied: HomeSet,
    /// Those whose values could leave without a store.
    clean: HomeSet,
    /// Those that cost nothing more to use.
    paid: HomeSet,

    /// Of the block: how often it runs, its loop, and the homes that the loop's header has given out.
    frequency: f32,
    header: Rank,
    reserved: HomeSet,
    written: HomeSet,
    exposed: HomeSet,

    /// Of the step: its number, and the time of the next call.
    step: u32,
    next_call: Time,
    /// The homes that physical registers hold before it, and those that it reads.
    fixed: HomeSet,
    read: HomeSet,
    /// Those in which no value survives it.
    barred: HomeSet,
}

/// Returns the homes that cost nothing more to use.
pub(super) fn assign(
    function: &mut Function,
    registers: &Registers<'_>,
    homes: &Homes,
    code: &mut Code,
    candidates: &mut Vec<Candidate>,
) -> Option<HomeSet> {
    let mut assigner = Assigner {
        function,
        registers,
        homes,
        code,
        candidates,
        holders: [UNDEFINED; 64],
        occupied: 0,
        clean: 0,
        paid: !homes.callee_saved,
        frequency: 1.0,
        header: NO_LOOP,
        reserved: 0,
        written: 0,
        exposed: 0,
        step: 0,
        next_call: NEVER,
        fixed: 0,
        read: 0,
        barred: 0,
    };
    (0..assigner.code.blocks.len() as Rank).try_for_each(|rank| assigner.block(rank))?;
    Some(assigner.paid)
}

impl Assigner<'_> {
    fn block(&mut self, rank: Rank) -> Option<()> {
        let Block { steps, edges, invoke, terminator, .. } = *self.code.block(rank);
        self.enter(rank);
        let (first_edit, mut pinned) = (self.code.edits.len(), 0);
        for index in steps.range() {
            let (step, fixed) = (self.code.steps[index], self.fixed);
            self.step = index as u32;
            if step.form == Form::Debug {
                self.describe(&step);
                continue;
            }
            self.read_inputs(&step)?;
            if invoke == Some(self.step) {
                self.leave(edges, true, self.read | fixed);
            } else if terminator == Some(self.step) {
                pinned = self.read | fixed | self.barred;
            }
            self.write_results(&step)?;
        }
        self.leave(edges, false, pinned);
        let block = &mut self.code.blocks[rank as usize];
        (block.edits, block.exposed) =
            (Slice::new(first_edit, self.code.edits.len()), self.exposed);
        Some(())
    }

    /// Notes the present state for the edges to landing pads, or for the others.
    fn leave(&mut self, edges: Slice, to_pads: bool, pinned: HomeSet) {
        if edges.range().is_empty() {
            return;
        }
        let exit = self.list_residents();
        for edge in &mut self.code.edges[edges.range()] {
            if self.code.blocks[edge.to as usize].is_pad == to_pads {
                (edge.exit, edge.written, edge.pinned) = (exit, self.written, pinned);
            }
        }
    }

    #[inline]
    fn list_residents(&mut self) -> Slice {
        let start = self.code.residents.len();
        for home in each(self.occupied) {
            let (value, is_clean) = (self.holder(home), self.clean & bit(home) != 0);
            self.code.residents.push(Resident { value, home, is_clean });
        }
        Slice::new(start, self.code.residents.len())
    }

    fn describe(&mut self, step: &Step) {
        for op in &mut self.code.ops[step.ops.range()] {
            let value = &self.code.values[op.value as usize];
            op.home = value.home;
            op.is_stored = op.next_use != NEVER
                && (value.home == NO_HOME || self.clean & bit(value.home) != 0);
        }
    }

    #[inline(always)]
    fn holder(&self, home: Home) -> ValueId {
        self.holders[usize::from(home & NO_HOME)]
    }

    #[inline(always)]
    fn occupy(&mut self, home: Home, value: ValueId, is_clean: bool) {
        self.holders[usize::from(home & NO_HOME)] = value;
        self.code[value].home = home;
        self.occupied |= bit(home);
        self.paid |= bit(home);
        self.clean = self.clean & !bit(home) | u64::from(is_clean) << (home & NO_HOME);
    }

    #[inline(always)]
    fn release(&mut self, homes: HomeSet) {
        for home in each(homes & self.occupied) {
            let value = self.holder(home);
            self.code[value].home = NO_HOME;
        }
        self.occupied &= !homes;
    }

    /// Adds a copy, a store or a reload before the step.
    #[inline]
    fn edit(&mut self, value: ValueId, kind: KindId, from: Home, to: Home) {
        let is_exposed = self.written & bit(from) == 0;
        self.code.edits.push(Edit { step: self.step, value, kind, from, to, is_exposed });
        // A store may yet move to the def.
        if to != NO_HOME {
            self.exposed |= bit(from) & !self.written & !bit(NO_HOME);
            self.written |= bit(to);
        }
    }

    fn relocate(&mut self, from: Home, to: Home) {
        let (value, is_clean) = (self.holder(from), self.clean & bit(from) != 0);
        self.edit(value, self.code[value].kind, from, to);
        self.release(bit(from));
        self.occupy(to, value, is_clean);
    }

    fn spill(&mut self, home: Home) {
        let value = self.holder(home);
        if self.clean & bit(home) == 0 {
            self.edit(value, self.code[value].kind, home, NO_HOME);
            self.code[value].count_store(self.frequency);
        }
        self.release(bit(home));
    }
}
