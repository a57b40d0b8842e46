//! What debug instructions say.

use std::borrow::Cow;
use std::collections::BTreeSet;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{ExpressionOp, InstrId, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::formula::{Formula, Input, fragment_of};
use super::holders::{Holder, Tracked};
use super::steps::{Action, Program};
use crate::dwarf::Instance;

type Cuts = FxHashMap<Instance, BTreeSet<u64>>;

const MOST_CUTS: usize = 32;

impl Program<'_> {
    /// What an instruction tells a debugger, but for the variables that are `housed`.
    pub(super) fn note(&mut self, id: InstrId, housed: &FxHashSet<Instance>) -> Option<Action> {
        let function = self.code.function;
        let (instr, operands) = (&function[id], function.operands(id));
        let (variable, expression, locations, is_indirect) = match (instr.opcode, operands) {
            (Opcode::DBG_VALUE, [_, directness, Operand::Metadata(variable), expression]) => {
                (*variable, expression, &operands[..1], directness.as_imm().is_some())
            }
            (
                Opcode::DBG_VALUE_LIST | Opcode::DBG_INSTR_REF,
                [Operand::Metadata(variable), expression, locations @ ..],
            ) => (*variable, expression, locations, false),
            (Opcode::DBG_PHI, [place, Operand::Imm(number), ..]) => {
                let numbered = self.track(Holder::Numbered(u32::try_from(*number).ok()?, 0));
                return Some(Action::Number(vec![(numbered, self.holder(place)?)]));
            }
            _ => {
                let number = instr.number?.get();
                let defs = operands
                    .iter()
                    .zip(0..)
                    .filter(|it| it.0.as_reg().is_some_and(|it| it.is_def()));
                let moves = defs.filter_map(|(def, at)| {
                    Some((self.track(Holder::Numbered(number, at)), self.holder(def)?))
                });
                return Some(Action::Number(moves.collect()));
            }
        };
        let variable =
            self.instance(variable, instr.debug_location).filter(|it| !housed.contains(it))?;
        let ops = match *expression {
            Operand::Expression(expression) => Some(function.expression(expression)),
            _ => None,
        };
        let piece = self.pieces.insert_full((variable, ops.and_then(fragment_of))).0 as u32;
        Some(Action::Bind(piece, ops.and_then(|ops| self.value(locations, ops, is_indirect))))
    }

    fn value(
        &mut self,
        locations: &[Operand],
        ops: &[ExpressionOp],
        mut is_indirect: bool,
    ) -> Option<(u32, SmallVec<[Tracked; 2]>)> {
        let is_plain = matches!((locations, ops, is_indirect), ([Operand::Reg(_)], [], false));
        let mut holders = SmallVec::new();
        if let Some(formula) = self.plain_formula.filter(|_| is_plain) {
            holders.push(self.holder(&locations[0])?);
            return Some((formula, holders));
        }
        let (mut ops, mut inputs) = (Cow::Borrowed(ops), SmallVec::<[Input; 2]>::new());
        for (location, position) in locations.iter().zip(0..) {
            inputs.push(match *location {
                Operand::Imm(value) | Operand::Int { bits: ..=64, value } => Input::Number(value),
                Operand::Int { value, .. } => Input::Wide(i128::from(value).cast_unsigned()),
                Operand::Float { bits, .. } => Input::Number(bits.cast_signed()),
                Operand::Wide(id) => Input::Wide(self.code.function.wide(id)?.bits()?),
                Operand::Stack(slot) if !self.is_spill_slot(slot) => {
                    Input::Address(self.address(slot)?)
                }
                _ => {
                    // The value is followed, and not the slot's address that it is loaded from.
                    if matches!(location, Operand::Stack(_)) && !std::mem::take(&mut is_indirect) {
                        ops = without_loads(&ops, position)?.into();
                    }
                    holders.push(self.holder(location)?);
                    Input::Followed
                }
            });
        }
        let formula = self.formulas.insert_full(Formula::new(&inputs, &ops, is_indirect)?).0 as u32;
        self.plain_formula = self.plain_formula.or(is_plain.then_some(formula));
        Some((formula, holders))
    }

    fn holder(&mut self, operand: &Operand) -> Option<Tracked> {
        let (bits, holder) = match *operand {
            Operand::Reg(operand) => {
                let reg = operand.reg.phys()?;
                (self.registers.low_parts(reg).first()?.0, Holder::Register(reg))
            }
            Operand::Stack(slot) if self.is_spill_slot(slot) => {
                let bits = u32::try_from(self.code.function[slot].size).ok()?.checked_mul(8)?;
                (bits, Holder::Slot(slot, bits))
            }
            Operand::InstrRef { instr, operand } => {
                let mut reference = (instr, operand);
                for _ in 0..=self.redirections.len() {
                    match self.redirections.get(&reference) {
                        Some(next) => reference = (*next)?,
                        None => {
                            return Some(self.track(Holder::Numbered(reference.0, reference.1)));
                        }
                    }
                }
                return None;
            }
            _ => return None,
        };
        if !self.widths.contains(&bits) {
            self.widths.push(bits);
        }
        Some(self.track(holder))
    }

    /// For each variable, the bits where its fragments start and end.
    pub(super) fn cuts(&self) -> Cuts {
        let mut cuts = Cuts::default();
        for &(variable, fragment) in &self.pieces {
            if let Some((start, bits)) = fragment {
                cuts.entry(variable).or_default().extend([start, start.saturating_add(bits)]);
            }
        }
        cuts.retain(|_, own| own.len() <= MOST_CUTS && own.iter().all(|cut| cut % 8 == 0));
        cuts
    }

    /// Binds memory a part at a time, so that the rest stays when one part gets another value.
    pub(super) fn in_parts(&mut self, action: &Action, cuts: &Cuts) -> Option<Vec<Action>> {
        let Action::Bind(piece, Some((formula, holders))) = action else { return None };
        let (variable, fragment) = self.pieces[*piece as usize];
        let cuts = cuts.get(&variable)?;
        let (start, bits) = fragment.or_else(|| Some((0, self.code.info.bits(variable.node)?)))?;
        let end = start.checked_add(bits).filter(|&end| end > start)?;
        let mut from = start;
        let ends = cuts.range(start + 1..end).chain([&end]);
        ends.map(|&to| {
            let from = std::mem::replace(&mut from, to);
            let formula = self.formulas[*formula as usize].further((from - start) / 8)?;
            let piece = self.pieces.insert_full((variable, Some((from, to - from)))).0 as u32;
            Some(Action::Bind(
                piece,
                Some((self.formulas.insert_full(formula).0 as u32, holders.clone())),
            ))
        })
        .collect()
    }
}

/// The expression for the value behind one of its locations, if it only ever loads from that.
fn without_loads(ops: &[ExpressionOp], position: u64) -> Option<Vec<ExpressionOp>> {
    let (mut rest, mut kept) = (ops.iter().copied(), Vec::new());
    while let Some(op) = rest.next() {
        kept.push(op);
        if (op.code, op.arguments[0]) == (ExpressionOp::ARG, position) {
            rest.next().filter(|next| next.code == ExpressionOp::DEREF)?;
        }
    }
    (kept.len() < ops.len()).then_some(kept)
}
