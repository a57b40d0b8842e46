//! Turns the registers in `DBG_INSTR_REF`s into references to the instructions that compute them.

use std::num::NonZeroU32;

use dagmir_mir::machine::{Opcode, PhysReg, SubRegIndex};
use dagmir_mir::{Instr, InstrId, Operand, Reg, Substitution};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dbg_value::debug_read;
use crate::emission::Emission;
use crate::small::reset;

/// An instruction's number, and the position of one of its operands.
pub(super) type Reference = (u32, u32);

type Seen = FxHashMap<(InstrId, PhysReg), Option<InstrId>>;

#[derive(Default)]
struct Traced {
    /// For registers in long runs of plain copies, where the run starts.
    shortcuts: FxHashMap<Reg, Reg>,
    /// For copies of physical registers, the def that each was found to see, if the block has one.
    seen: Seen,
}

/// A run of copies or of instructions that is longer than this is followed only once.
const SHORT_RUN: usize = 8;

impl Emission<'_> {
    /// A reference if the def of `reg` is known and no copy, and otherwise the register for now.
    #[inline]
    pub(super) fn early_reference(&mut self, reg: Reg) -> Operand {
        let def = self.sole_def(reg).filter(|&def| self.copy_source(def).is_none());
        match def.and_then(|def| self.reference_to_def(def, |defined| defined == reg)) {
            Some((instr, operand)) => Operand::InstrRef { instr, operand },
            None => debug_read(reg),
        }
    }

    pub(crate) fn resolve_instr_refs(&mut self) {
        if !self.buffers.debug.uses_instr_refs {
            return;
        }
        let mut traced = Traced::default();
        reset(&mut self.buffers.debug.references, self.out.vregs.len());
        for position in 0..self.out.layout().len() {
            let block = self.out.layout()[position];
            let state = &self.buffers.debug;
            // Several have to be found, as they are numbered in their order in the block.
            let (mut left, mut next) = match state.open_refs[block.index()] {
                _ if state.has_lost_count => (u32::MAX, self.out[block].first()),
                (count @ 2.., _) => (count, self.out[block].first()),
                lone => lone,
            };
            while left > 0
                && let Some(instr) = next
            {
                let names_register =
                    || self.out.operands(instr).iter().any(|operand| operand.as_reg().is_some());
                if self.out[instr].opcode == Opcode::DBG_INSTR_REF && names_register() {
                    self.resolve(instr, &mut traced);
                    left -= 1;
                }
                next = self.out[instr].next();
            }
        }
    }

    fn resolve(&mut self, user: InstrId, traced: &mut Traced) {
        for position in 2..self.out.operands(user).len() {
            let Operand::Reg(read) = self.out.operands(user)[position] else { continue };
            match self.reference_for(read.reg, traced) {
                Some((instr, operand)) => {
                    self.out.operands_mut(user)[position] = Operand::InstrRef { instr, operand };
                }
                None => {
                    self.out[user].opcode = Opcode::DBG_VALUE_LIST;
                    let operands = self.out.operands_mut(user).iter_mut();
                    operands.filter_map(Operand::as_reg_mut).for_each(|read| read.reg = Reg::NONE);
                    return;
                }
            }
        }
    }

    /// Each virtual register is traced only once.
    fn reference_for(&mut self, reg: Reg, traced: &mut Traced) -> Option<Reference> {
        let index = reg.virt()?.index();
        if let Some(known) = self.buffers.debug.references[index] {
            return known;
        }
        let found =
            self.trace(self.oldest_whole_copy(reg, &mut traced.shortcuts), &mut traced.seen);
        self.buffers.debug.references[index] = Some(found);
        found
    }

    /// The virtual register of which `reg` is, step by step, a plain copy.
    fn oldest_whole_copy(&self, mut reg: Reg, shortcuts: &mut FxHashMap<Reg, Reg>) -> Reg {
        let mut passed = SmallVec::<[Reg; SHORT_RUN]>::new();
        while let Some((source, None)) = self.sole_def(reg).and_then(|def| self.copy_source(def))
            && source.virt().is_some()
            && passed.len() <= self.out.vregs.len()
        {
            passed.push(reg);
            reg = shortcuts.get(&source).copied().unwrap_or(source);
        }
        if passed.len() > SHORT_RUN {
            shortcuts.extend(passed.into_iter().map(|later| (later, reg)));
        }
        reg
    }

    /// Follows copies back to what computed the value in `reg`.
    fn trace(&mut self, mut reg: Reg, seen: &mut Seen) -> Option<Reference> {
        let mut parts = SmallVec::<[SubRegIndex; 4]>::new();
        // The bound is for copies that form a cycle.
        for _ in 0..=self.out.vregs.len() {
            let def = self.sole_def(reg)?;
            let whole = match self.copy_source(def) {
                None => self.reference_to_def(def, |defined| defined == reg)?,
                Some((source, part)) => match source.phys() {
                    Some(source) => self.reference_to_physical(source, def, seen)?,
                    None => {
                        parts.extend(part);
                        reg = source;
                        continue;
                    }
                },
            };
            return Some(parts.into_iter().rev().fold(whole, |to, part| {
                let from = (self.next_number().get(), 0);
                self.out.substitutions.push(Substitution { from, to, sub: Some(part) });
                from
            }));
        }
        None
    }

    /// The register, and the part of it, that `instr` only copies.
    fn copy_source(&self, instr: InstrId) -> Option<(Reg, Option<SubRegIndex>)> {
        match (self.out[instr].opcode, self.out.operands(instr)) {
            (Opcode::COPY, [_, Operand::Reg(from), ..]) => Some((from.reg, from.sub)),
            (Opcode::SUBREG_TO_REG, &[_, _, Operand::Reg(from), Operand::SubRegIndex(part)]) => {
                Some((from.reg, Some(part)))
            }
            _ => self.hooks.move_source(&self.out, instr).map(|from| (from.reg, from.sub)),
        }
    }

    /// Refers to the def of `reg` that `reader` sees, or else to its value on entry to the block.
    fn reference_to_physical(
        &mut self,
        reg: PhysReg,
        reader: InstrId,
        seen: &mut Seen,
    ) -> Option<Reference> {
        let machine = self.machine;
        let overlaps = |other: Reg| other.phys().is_some_and(|other| machine.overlaps(other, reg));
        let defines = |at: &Operand| at.as_reg().is_some_and(|at| at.is_def() && overlaps(at.reg));
        let mut earlier = std::iter::successors(Some(reader), |&instr| self.out[instr].previous());
        let mut walked = 0;
        let def = earlier.find_map(|instr| {
            walked += 1;
            match self.out.operands(instr).iter().any(defines) {
                true => Some(Some(instr)),
                false => seen.get(&(instr, reg)).copied(),
            }
        });
        if walked > SHORT_RUN {
            seen.insert((reader, reg), def.flatten());
        }
        if let Some(def) = def.flatten() {
            return self.reference_to_def(def, overlaps);
        }
        let (start, number) = (self.out.after_phis(self.out[reader].block()?), self.next_number());
        let operands = [debug_read(reg), Operand::Imm(number.get().into())];
        self.out.insert(start, Instr::new(Opcode::DBG_PHI), &operands);
        Some((number.get(), 0))
    }

    fn reference_to_def(
        &mut self,
        instr: InstrId,
        wanted: impl Fn(Reg) -> bool,
    ) -> Option<Reference> {
        let is_wanted = |at: &Operand| at.as_reg().is_some_and(|at| at.is_def() && wanted(at.reg));
        let position = self.out.operands(instr).iter().position(is_wanted)?;
        let number = self.out[instr].number.unwrap_or_else(|| self.next_number());
        self.out[instr].number = Some(number);
        Some((number.get(), position as u32))
    }

    fn next_number(&mut self) -> NonZeroU32 {
        let number = NonZeroU32::MIN.saturating_add(self.buffers.debug.last_number);
        self.buffers.debug.last_number = number.get();
        number
    }
}
