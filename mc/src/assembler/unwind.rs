//! Gathers a function's unwind rules.

use dagmir_mir::{Cfi, Operand};

use super::relax::Position;
use super::{Encoder, Instruction};
use crate::Refusal;

#[derive(Default)]
pub(super) struct Unwinding {
    pub(super) rules: Vec<(Position, Cfi)>,
    /// DWARF cannot adjust this, only state it.
    cfa_offset: i32,
    remembered: Vec<i32>,
}

impl Unwinding {
    pub(super) fn reset(&mut self, encoder: &dyn Encoder) {
        self.rules.clear();
        self.remembered.clear();
        self.cfa_offset = 0;
        for &rule in encoder.entry_frame().map_or(&[][..], |entry| entry.rules) {
            self.follow(rule);
        }
    }

    pub(super) fn add(
        &mut self,
        encoder: &dyn Encoder,
        instr: Instruction<'_>,
        position: Position,
    ) -> Result<(), Refusal> {
        let Operand::Cfi(rule) = instr.operand(0)? else {
            return Err(Refusal::Unsupported("an unusual unwind rule"));
        };
        let rule =
            self.follow(rule).ok_or(Refusal::Invalid("does not follow from those before"))?;
        crate::elf::dwarf_rule(encoder.encodings(), rule).ok_or(Refusal::Misfit(0))?;
        self.rules.push((position, rule));
        Ok(())
    }

    /// The rule as DWARF can have it.
    fn follow(&mut self, rule: Cfi) -> Option<Cfi> {
        match rule {
            Cfi::DefCfa(_, offset) | Cfi::DefCfaOffset(offset) => self.cfa_offset = offset,
            Cfi::AdjustCfaOffset(change) => {
                self.cfa_offset = self.cfa_offset.checked_add(change)?;
                return Some(Cfi::DefCfaOffset(self.cfa_offset));
            }
            Cfi::RememberState => self.remembered.push(self.cfa_offset),
            Cfi::RestoreState => self.cfa_offset = self.remembered.pop()?,
            _ => {}
        }
        Some(rule)
    }
}
