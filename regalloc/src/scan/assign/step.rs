//! The registers for the operands of one instruction.

use dagmir_mir::StackSlot;

use super::Assigner;
use super::choice::Preference;
use crate::lower::commute;
use crate::scan::code::{Form, NEVER, Op, Role, Step, Time, UNTIED};
use crate::scan::pregs::{NO_PREG, PReg, PRegSet, bit, each, first, prefer};

/// A value that is read again within this time is reloaded rather than folded.
const SOON: Time = 24;

impl Assigner<'_> {
    /// Brings the inputs to their registers, and what survives the step out of its way.
    #[inline(always)]
    pub(super) fn read_inputs(&mut self, step: &Step) -> Option<()> {
        (self.read, self.barred, self.next_call) = (0, step.writes | step.fixed, step.next_call);
        if step.form == Form::TwoAddress {
            self.commute(step);
        }
        let (mut is_waiting, mut has_tie, mut dying) = (false, false, 0);
        for op in &mut self.code.ops[step.ops.range()] {
            if op.role == Role::Read {
                let preg = self.code.values[op.value as usize].preg;
                if self.file[op.kind].has(preg) && !op.is_remat {
                    op.preg = preg;
                    self.read |= bit(preg);
                } else {
                    is_waiting = true;
                }
            }
            has_tie |= op.role == Role::Tied;
        }
        if is_waiting {
            self.fetch_missing(step)?;
        }
        if has_tie {
            self.tie(step)?;
        }
        for op in self.code.ops[step.ops.range()].iter().filter(|op| op.is_use()) {
            let value = &mut self.code.values[op.value as usize];
            value.next_use = op.next_use;
            dying |= if op.next_use == NEVER { bit(value.preg) } else { 0 };
        }
        self.exposed |= self.read & !self.written;
        self.release(dying);
        if step.form == Form::Call || self.occupied & self.barred != 0 {
            self.evacuate(step);
        }
        Some(())
    }

    /// Makes the tied input the one that dies, or that is where the result is expected.
    fn commute(&mut self, step: &Step) {
        let start = step.ops.range().start;
        let &[def, tied, other, ..] = &self.code.ops[step.ops.range()] else { return };
        if tied.role != Role::Tied
            || other.role != Role::Read
            || other.position != 2
            || tied.is_remat
        {
            return;
        }
        let (own, theirs) = (self.code[tied.value].preg, self.code[other.value].preg);
        let (keeps, takes) = (tied.next_use == NEVER && own != NO_PREG, other.next_use == NEVER);
        if !takes || !self.file[def.kind].has(theirs) || tied.value == other.value {
            return;
        }
        let is_better = !keeps
            || self.choose(bit(own) | bit(theirs), &self.preference_beside(def, own)) == theirs;
        if is_better && commute(self.function, self.registers, step.instr) {
            let kind = self.function.operands(step.instr)[2].as_reg().and_then(|it| it.reg.virt());
            let kind = kind.and_then(|reg| self.file.known_kind(self.function.vregs.class(reg)?));
            self.code.ops[start + 1] = Op { value: other.value, next_use: other.next_use, ..tied };
            self.code.ops[start + 2] = Op {
                value: tied.value,
                next_use: tied.next_use,
                kind: kind.unwrap_or(other.kind),
                ..other
            };
        }
    }

    /// The preference of a def that would rather stay in `preg` than go where it is no better off.
    fn preference_beside(&self, def: Op, preg: PReg) -> Preference {
        let preference = self.preference(def.value);
        Preference {
            source: bit(if preference.hint == NO_PREG { preg } else { preference.hint }),
            ..preference
        }
    }

    fn fetch_missing(&mut self, step: &Step) -> Option<()> {
        let (ops, mut may_fold) =
            (step.ops.range(), matches!(step.form, Form::Plain | Form::TwoAddress | Form::Call));
        let tied =
            self.code.ops[ops.clone()].iter().filter(|op| op.role == Role::Tied && !op.is_remat);
        let tied = tied.fold(0, |set, op| set | bit(self.code[op.value].preg));
        for index in ops {
            let op = self.code.ops[index];
            if op.role != Role::Read || op.preg != NO_PREG {
                continue;
            }
            let from = if op.is_remat { NO_PREG } else { self.code[op.value].preg };
            let allowed = self.file[op.kind].pregs & !self.fixed;
            let preg = match step.form {
                _ if self.file[op.kind].has(from) => from,
                Form::CopyTo(preg) if from == NO_PREG && allowed & bit(preg) != 0 => {
                    if self.occupied & bit(preg) != 0 {
                        self.displace(preg, step.time);
                    }
                    self.edit(op.value, self.code[op.value].kind, NO_PREG, preg);
                    preg
                }
                _ if from == NO_PREG && may_fold && self.folds(step, op) => {
                    may_fold = false;
                    continue;
                }
                _ => self.fetch(step, op, from, allowed & !(self.read | tied))?,
            };
            self.code.ops[index].preg = preg;
            self.read |= bit(preg);
        }
        Some(())
    }

    fn fetch(&mut self, step: &Step, op: Op, from: PReg, allowed: PRegSet) -> Option<PReg> {
        let (mut preference, is_anchored) =
            (self.preference(op.value), self.code[op.value].anchor == self.header);
        if op.next_use == NEVER {
            (preference.crossings, preference.expected, preference.avoid) = (0.0, NO_PREG, 0);
        } else {
            // Its slot saves it the store, so less is gained by a preserved register.
            preference.crossings *=
                if is_anchored && preference.expected != NO_PREG && self.reserved != 0 {
                    0.0
                } else {
                    0.25
                };
            preference.avoid |= self.barred;
        }
        let preg = self.claim(allowed, &preference, step.time)?;
        if from != NO_PREG && self.code[op.value].preg == from {
            self.relocate(from, preg);
            return Some(preg);
        }
        self.edit(op.value, self.code[op.value].kind, NO_PREG, preg);
        if !op.is_remat {
            self.occupy(preg, op.value, true);
            if !is_anchored || self.reserved == 0 {
                self.code[op.value].usual = preg;
            }
        }
        Some(preg)
    }

    /// Whether the instruction had better read the value from its slot.
    fn folds(&self, step: &Step, op: Op) -> bool {
        let (value, kind) = (&self.code[op.value], &self.file[op.kind]);
        let is_wanted = op.next_use <= step.next_call.min(step.time + SOON);
        let mut same =
            self.code.ops[step.ops.range()].iter().filter(|other| other.value == op.value);
        let (position, slot) = (usize::from(op.position), StackSlot::from_index(0));
        !value.is_constant()
            && (!is_wanted || kind.pregs & self.vacancies() == 0)
            && kind.size <= self.file[value.kind].size
            && same.nth(1).is_none()
            && self.registers.hooks.fold(self.function, step.instr, &[position], slot).is_some()
    }

    /// Puts each tied input in the register that its def gets.
    fn tie(&mut self, step: &Step) -> Option<()> {
        let (ops, others) = (step.ops.range(), self.read);
        for index in ops.clone() {
            let op = self.code.ops[index];
            if op.role != Role::Tied {
                continue;
            }
            let def = self.code.ops[ops.start + usize::from(op.tie)];
            let from = if op.is_remat { NO_PREG } else { self.code[op.value].preg };
            let shared = if def.role == Role::EarlyDef { others } else { 0 };
            let allowed = self.file[def.kind].pregs & !(self.barred | shared);
            self.read |= bit(from) & !bit(NO_PREG);
            let fresh = allowed & !(self.read | self.fixed);
            let preg = if allowed & bit(from) != 0 && self.gives_way(step, op, def, fresh) {
                from
            } else {
                let preg = self.claim(fresh, &self.preference(def.value), step.time)?;
                let kind = if from == NO_PREG { self.code[op.value].kind } else { op.kind };
                self.edit(op.value, kind, from, preg);
                preg
            };
            self.code.ops[index].preg = preg;
            self.code.ops[ops.start + usize::from(op.tie)].preg = preg;
            // If the input lives on in this register, it is evacuated.
            self.read |= bit(preg);
            self.barred |= bit(preg);
        }
        Some(())
    }

    /// Whether a tied input leaves its register to the def, rather than be copied to a `fresh` one.
    #[inline(always)]
    fn gives_way(&self, step: &Step, op: Op, def: Op, fresh: PRegSet) -> bool {
        let (preg, free) = (self.code[op.value].preg, fresh & !self.occupied);
        if free == 0 {
            let is_sooner =
                |other| self.next_use_distance(other, step.time) < op.next_use - step.time;
            return op.next_use == NEVER || self.farthest(fresh, step.time).is_none_or(is_sooner);
        }
        // The copy that the def needs anyway may become part of the instruction.
        let preference = Preference { source: bit(preg), ..self.preference(def.value) };
        (op.next_use == NEVER || preference.expected == preg)
            && self.choose(free | bit(preg), &preference) == preg
    }

    /// Those that are needed soonest have the first choice of where to go.
    fn evacuate(&mut self, step: &Step) {
        let mut doomed = self.occupied & self.barred;
        if step.form == Form::Call {
            for preg in each(self.occupied) {
                doomed |= bit(preg) & !self.file[self.code[self.holder(preg)].kind].preserved;
            }
        }
        while let Some(preg) =
            each(doomed).min_by_key(|&preg| self.next_use_distance(preg, step.time))
        {
            self.displace(preg, step.time);
            doomed &= !bit(preg) & self.occupied;
        }
    }

    #[inline(always)]
    pub(super) fn write_results(&mut self, step: &Step) -> Option<()> {
        let (mut dead, mut results, mut has_undefined) = (0, 0, false);
        for index in step.ops.range() {
            let op = self.code.ops[index];
            has_undefined |= op.role == Role::Undefined;
            if !op.is_def() || op.next_use == NEVER && step.form == Form::Constant {
                continue;
            }
            let mut preg = op.preg;
            if preg == NO_PREG {
                let early = if op.role == Role::EarlyDef { self.read | self.fixed } else { 0 };
                let mut preference = self.preference(op.value);
                preference.source = match step.form {
                    Form::CopyFrom(preg) => bit(preg) | self.read,
                    Form::Insert(_) => self.read,
                    _ => 0,
                };
                let allowed = self.file[op.kind].pregs & !(self.barred | early);
                preg = self.claim(allowed, &preference, step.time)?;
                self.code.ops[index].preg = preg;
            }
            self.occupy(preg, op.value, step.form == Form::Constant);
            self.announce(op.value, preg);
            self.code[op.value].next_use = op.next_use;
            self.barred |= bit(preg);
            results |= bit(preg);
            dead |= if op.next_use == NEVER { bit(preg) } else { 0 };
        }
        if has_undefined {
            self.fill_undefined(step, results);
        }
        self.written |= results;
        self.release(dead);
        self.fixed = step.fixed;
        Some(())
    }

    /// A register that is read anyway adds no false dependence.
    fn fill_undefined(&mut self, step: &Step, results: PRegSet) {
        let ops = &mut self.code.ops[step.ops.range()];
        let early =
            ops.iter().filter(|op| op.role == Role::EarlyDef).fold(0, |set, op| set | bit(op.preg));
        for index in 0..ops.len() {
            let Op { role, tie, kind, .. } = ops[index];
            if role == Role::Undefined {
                let pregs =
                    prefer(prefer(prefer(self.file[kind].pregs, !early), self.read), results);
                ops[index].preg =
                    if tie == UNTIED { first(pregs) } else { ops[usize::from(tie)].preg };
            }
        }
    }
}
