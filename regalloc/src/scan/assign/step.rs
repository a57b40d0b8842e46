//! The homes for the operands of one instruction.

use dagmir_mir::StackSlot;

use super::Assigner;
use super::choice::Wish;
use crate::lower::commute;
use crate::scan::code::{Form, NEVER, Op, Role, Step, Time, UNTIED};
use crate::scan::homes::{Home, HomeSet, NO_HOME, bit, each, first, prefer};

/// A value that is read again within this time is reloaded rather than folded.
const SOON: Time = 24;

impl Assigner<'_> {
    /// Brings the inputs to their homes, and what survives the step out of its way.
    #[inline(always)]
    pub(super) fn read_inputs(&mut self, step: &Step) -> Option<()> {
        (self.read, self.barred, self.next_call) = (0, step.writes | step.fixed, step.next_call);
        if step.form == Form::TwoAddress {
            self.commute(step);
        }
        let (mut is_waiting, mut has_tie, mut dying) = (false, false, 0);
        for op in &mut self.code.ops[step.ops.range()] {
            if op.role == Role::Read {
                let home = self.code.values[op.value as usize].home;
                if self.homes[op.kind].has(home) && !op.is_remade {
                    op.home = home;
                    self.read |= bit(home);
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
            dying |= if op.next_use == NEVER { bit(value.home) } else { 0 };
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
            || tied.is_remade
        {
            return;
        }
        let (own, theirs) = (self.code[tied.value].home, self.code[other.value].home);
        let (keeps, takes) = (tied.next_use == NEVER && own != NO_HOME, other.next_use == NEVER);
        if !takes || !self.homes[def.kind].has(theirs) || tied.value == other.value {
            return;
        }
        let is_better =
            !keeps || self.choose(bit(own) | bit(theirs), &self.wish_beside(def, own)) == theirs;
        if is_better && commute(self.function, self.registers, step.instr) {
            let kind = self.function.operands(step.instr)[2].as_reg().and_then(|it| it.reg.virt());
            let kind = kind.and_then(|reg| self.homes.known_kind(self.function.vregs.class(reg)?));
            self.code.ops[start + 1] = Op { value: other.value, next_use: other.next_use, ..tied };
            self.code.ops[start + 2] = Op {
                value: tied.value,
                next_use: tied.next_use,
                kind: kind.unwrap_or(other.kind),
                ..other
            };
        }
    }

    /// The wish of a def that would rather stay in `home` than go where it is no better off.
    fn wish_beside(&self, def: Op, home: Home) -> Wish {
        let wish = self.wish(def.value);
        Wish { source: bit(if wish.hint == NO_HOME { home } else { wish.hint }), ..wish }
    }

    fn fetch_missing(&mut self, step: &Step) -> Option<()> {
        let (ops, mut may_fold) =
            (step.ops.range(), matches!(step.form, Form::Plain | Form::TwoAddress | Form::Call));
        let tied =
            self.code.ops[ops.clone()].iter().filter(|op| op.role == Role::Tied && !op.is_remade);
        let tied = tied.fold(0, |set, op| set | bit(self.code[op.value].home));
        for index in ops {
            let op = self.code.ops[index];
            if op.role != Role::Read || op.home != NO_HOME {
                continue;
            }
            let from = if op.is_remade { NO_HOME } else { self.code[op.value].home };
            let allowed = self.homes[op.kind].homes & !self.fixed;
            let home = match step.form {
                _ if self.homes[op.kind].has(from) => from,
                Form::CopyTo(home) if from == NO_HOME && allowed & bit(home) != 0 => {
                    if self.occupied & bit(home) != 0 {
                        self.displace(home, step.time);
                    }
                    self.edit(op.value, self.code[op.value].kind, NO_HOME, home);
                    home
                }
                _ if from == NO_HOME && may_fold && self.folds(step, op) => {
                    may_fold = false;
                    continue;
                }
                _ => self.fetch(step, op, from, allowed & !(self.read | tied))?,
            };
            self.code.ops[index].home = home;
            self.read |= bit(home);
        }
        Some(())
    }

    fn fetch(&mut self, step: &Step, op: Op, from: Home, allowed: HomeSet) -> Option<Home> {
        let (mut wish, is_anchored) =
            (self.wish(op.value), self.code[op.value].anchor == self.header);
        if op.next_use == NEVER {
            (wish.crossings, wish.expected, wish.avoid) = (0.0, NO_HOME, 0);
        } else {
            // Its slot saves it the store, so less is gained by a preserved home.
            wish.crossings *= if is_anchored && wish.expected != NO_HOME && self.reserved != 0 {
                0.0
            } else {
                0.25
            };
            wish.avoid |= self.barred;
        }
        let home = self.claim(allowed, &wish, step.time)?;
        if from != NO_HOME && self.code[op.value].home == from {
            self.relocate(from, home);
            return Some(home);
        }
        self.edit(op.value, self.code[op.value].kind, NO_HOME, home);
        if !op.is_remade {
            self.occupy(home, op.value, true);
            if !is_anchored || self.reserved == 0 {
                self.code[op.value].usual = home;
            }
        }
        Some(home)
    }

    /// Whether the instruction had better read the value from its slot.
    fn folds(&self, step: &Step, op: Op) -> bool {
        let (value, kind) = (&self.code[op.value], &self.homes[op.kind]);
        let is_wanted = op.next_use <= step.next_call.min(step.time + SOON);
        let mut same =
            self.code.ops[step.ops.range()].iter().filter(|other| other.value == op.value);
        let (position, slot) = (usize::from(op.position), StackSlot::from_index(0));
        !value.is_constant()
            && (!is_wanted || kind.homes & self.vacancies() == 0)
            && kind.size <= self.homes[value.kind].size
            && same.nth(1).is_none()
            && self.registers.hooks.fold(self.function, step.instr, &[position], slot).is_some()
    }

    /// Puts each tied input in the home that its def gets.
    fn tie(&mut self, step: &Step) -> Option<()> {
        let (ops, others) = (step.ops.range(), self.read);
        for index in ops.clone() {
            let op = self.code.ops[index];
            if op.role != Role::Tied {
                continue;
            }
            let def = self.code.ops[ops.start + usize::from(op.tie)];
            let from = if op.is_remade { NO_HOME } else { self.code[op.value].home };
            let shared = if def.role == Role::EarlyDef { others } else { 0 };
            let allowed = self.homes[def.kind].homes & !(self.barred | shared);
            self.read |= bit(from) & !bit(NO_HOME);
            let fresh = allowed & !(self.read | self.fixed);
            let home = if allowed & bit(from) != 0 && self.gives_way(step, op, def, fresh) {
                from
            } else {
                let home = self.claim(fresh, &self.wish(def.value), step.time)?;
                let kind = if from == NO_HOME { self.code[op.value].kind } else { op.kind };
                self.edit(op.value, kind, from, home);
                home
            };
            self.code.ops[index].home = home;
            self.code.ops[ops.start + usize::from(op.tie)].home = home;
            // If the input lives on in this home, it is evacuated.
            self.read |= bit(home);
            self.barred |= bit(home);
        }
        Some(())
    }

    /// Whether a tied input leaves its home to the def, rather than be copied to a `fresh` one.
    #[inline(always)]
    fn gives_way(&self, step: &Step, op: Op, def: Op, fresh: HomeSet) -> bool {
        let (home, free) = (self.code[op.value].home, fresh & !self.occupied);
        if free == 0 {
            let is_sooner = |other| self.remoteness(other, step.time) < op.next_use - step.time;
            return op.next_use == NEVER || self.remotest(fresh, step.time).is_none_or(is_sooner);
        }
        // The copy that the def needs anyway may become part of the instruction.
        let wish = Wish { source: bit(home), ..self.wish(def.value) };
        (op.next_use == NEVER || wish.expected == home)
            && self.choose(free | bit(home), &wish) == home
    }

    /// Those that are needed soonest have the first choice of where to go.
    fn evacuate(&mut self, step: &Step) {
        let mut doomed = self.occupied & self.barred;
        if step.form == Form::Call {
            for home in each(self.occupied) {
                doomed |= bit(home) & !self.homes[self.code[self.holder(home)].kind].preserved;
            }
        }
        while let Some(home) = each(doomed).min_by_key(|&home| self.remoteness(home, step.time)) {
            self.displace(home, step.time);
            doomed &= !bit(home) & self.occupied;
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
            let mut home = op.home;
            if home == NO_HOME {
                let early = if op.role == Role::EarlyDef { self.read | self.fixed } else { 0 };
                let mut wish = self.wish(op.value);
                wish.source = match step.form {
                    Form::CopyFrom(home) => bit(home) | self.read,
                    Form::Insert(_) => self.read,
                    _ => 0,
                };
                let allowed = self.homes[op.kind].homes & !(self.barred | early);
                home = self.claim(allowed, &wish, step.time)?;
                self.code.ops[index].home = home;
            }
            self.occupy(home, op.value, step.form == Form::Constant);
            self.announce(op.value, home);
            self.code[op.value].next_use = op.next_use;
            self.barred |= bit(home);
            results |= bit(home);
            dead |= if op.next_use == NEVER { bit(home) } else { 0 };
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
    fn fill_undefined(&mut self, step: &Step, results: HomeSet) {
        let ops = &mut self.code.ops[step.ops.range()];
        let early =
            ops.iter().filter(|op| op.role == Role::EarlyDef).fold(0, |set, op| set | bit(op.home));
        for index in 0..ops.len() {
            let Op { role, tie, kind, .. } = ops[index];
            if role == Role::Undefined {
                let homes =
                    prefer(prefer(prefer(self.homes[kind].homes, !early), self.read), results);
                ops[index].home =
                    if tie == UNTIED { first(homes) } else { ops[usize::from(tie)].home };
            }
        }
    }
}
