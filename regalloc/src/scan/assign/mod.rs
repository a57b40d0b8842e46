//! The walk that gives values their registers, block after block in reverse postorder.
//!
//! When a register is needed and none is free, the value whose next use is farthest leaves. Nothing is
//! done to the function yet, other than to commute: the result is a register for each op, and edits.

mod choice;
mod entry;
mod step;

use dagmir_mir::Function;

use super::code::*;
use super::pregs::{KindId, NO_PREG, PReg, PRegSet, RegFile, bit, each};
use crate::registers::Registers;

pub(super) use entry::Candidate;

struct Assigner<'a> {
    function: &'a mut Function,
    registers: &'a Registers<'a>,
    file: &'a RegFile,
    code: &'a mut Code,
    candidates: &'a mut Vec<Candidate>,

    holders: [ValueId; 64],
    occupied: PRegSet,
    /// Those whose values could leave without a store.
    clean: PRegSet,
    /// Those that cost nothing more to use.
    paid: PRegSet,

    /// Of the block: how often it runs, its loop, and the registers that the loop's header has given out.
    frequency: f32,
    header: Rank,
    reserved: PRegSet,
    written: PRegSet,
    exposed: PRegSet,

    /// Of the step: its number, and the time of the next call.
    step: u32,
    next_call: Time,
    /// The registers that are live by name before it, and those that it reads.
    fixed: PRegSet,
    read: PRegSet,
    /// Those in which no value survives it.
    barred: PRegSet,
}

/// Returns the registers that cost nothing more to use.
pub(super) fn assign(
    function: &mut Function,
    registers: &Registers<'_>,
    file: &RegFile,
    code: &mut Code,
    candidates: &mut Vec<Candidate>,
) -> Option<PRegSet> {
    let mut assigner = Assigner {
        function,
        registers,
        file,
        code,
        candidates,
        holders: [UNDEFINED; 64],
        occupied: 0,
        clean: 0,
        paid: !file.callee_saved,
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
    fn leave(&mut self, edges: Slice, to_pads: bool, pinned: PRegSet) {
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
        for preg in each(self.occupied) {
            let (value, is_clean) = (self.holder(preg), self.clean & bit(preg) != 0);
            self.code.residents.push(Resident { value, preg, is_clean });
        }
        Slice::new(start, self.code.residents.len())
    }

    fn describe(&mut self, step: &Step) {
        for op in &mut self.code.ops[step.ops.range()] {
            let value = &self.code.values[op.value as usize];
            op.preg = value.preg;
            op.is_stored = op.next_use != NEVER
                && (value.preg == NO_PREG || self.clean & bit(value.preg) != 0);
        }
    }

    #[inline(always)]
    fn holder(&self, preg: PReg) -> ValueId {
        self.holders[usize::from(preg & NO_PREG)]
    }

    #[inline(always)]
    fn occupy(&mut self, preg: PReg, value: ValueId, is_clean: bool) {
        self.holders[usize::from(preg & NO_PREG)] = value;
        self.code[value].preg = preg;
        self.occupied |= bit(preg);
        self.paid |= bit(preg);
        self.clean = self.clean & !bit(preg) | u64::from(is_clean) << (preg & NO_PREG);
    }

    #[inline(always)]
    fn release(&mut self, pregs: PRegSet) {
        for preg in each(pregs & self.occupied) {
            let value = self.holder(preg);
            self.code[value].preg = NO_PREG;
        }
        self.occupied &= !pregs;
    }

    /// Adds a copy, a store or a reload before the step.
    #[inline]
    fn edit(&mut self, value: ValueId, kind: KindId, from: PReg, to: PReg) {
        let is_exposed = self.written & bit(from) == 0;
        self.code.edits.push(Edit { step: self.step, value, kind, from, to, is_exposed });
        // A store may yet move to the def.
        if to != NO_PREG {
            self.exposed |= bit(from) & !self.written & !bit(NO_PREG);
            self.written |= bit(to);
        }
    }

    fn relocate(&mut self, from: PReg, to: PReg) {
        let (value, is_clean) = (self.holder(from), self.clean & bit(from) != 0);
        self.edit(value, self.code[value].kind, from, to);
        self.release(bit(from));
        self.occupy(to, value, is_clean);
    }

    fn spill(&mut self, preg: PReg) {
        let value = self.holder(preg);
        if self.clean & bit(preg) == 0 {
            self.edit(value, self.code[value].kind, preg, NO_PREG);
            self.code[value].count_store(self.frequency);
        }
        self.release(bit(preg));
    }
}
