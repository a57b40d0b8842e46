//! The types of generic instructions.

use super::{FaultKind, Verifier};
use crate::machine::Opcode;
use crate::{Element, InstrId, LowType, Operand, Properties};

impl Verifier<'_> {
    pub(super) fn generic(&mut self, id: InstrId) {
        let function = self.function;
        let opcode = function[id].opcode;
        let is_hint = matches!(
            opcode,
            Opcode::G_ASSERT_SEXT | Opcode::G_ASSERT_ZEXT | Opcode::G_ASSERT_ALIGN
        );
        if function.properties.contains(Properties::SELECTED) && !is_hint {
            self.fault(id, None, FaultKind::Contradicts("selected"));
        }
        let (slots, operands) = (function.descriptor(id).operands(), function.operands(id));
        for (position, (slot, operand)) in slots.iter().zip(operands).enumerate() {
            let Some(group) = slot.generic_type() else { continue };
            let first = slots.iter().position(|other| other.generic_type() == Some(group));
            match (first.and_then(|first| self.type_of(&operands[first])), self.type_of(operand)) {
                (_, None) => {
                    self.fault(id, position, FaultKind::Expected("a register with a type"))
                }
                (Some(expected), Some(found)) => self.same_type(id, position, expected, found),
                (None, Some(_)) => {}
            }
        }
        if let Some(expected) = operands.first().and_then(|def| self.type_of(def))
            && opcode == Opcode::G_PHI
        {
            for (position, operand) in operands.iter().enumerate() {
                if let Some(found) = self.type_of(operand) {
                    self.same_type(id, position, expected, found);
                }
            }
        }
        let accesses = matches!(
            opcode,
            Opcode::G_LOAD | Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD | Opcode::G_STORE
        );
        if accesses && function[id].memory.len() != 1 {
            self.fault(id, None, FaultKind::Expected("exactly one memory operand"));
        }
        if let Some(expected) = self.unmet_size(id) {
            self.fault(id, None, FaultKind::Expected(expected));
        }
    }

    /// What the opcode asks of the size of its first operand, if that is not so.
    fn unmet_size(&self, id: InstrId) -> Option<&'static str> {
        let (function, operands) = (self.function, self.function.operands(id));
        let [own, other] = [operands.first()?, operands.get(1)?];
        let ty = self.type_of(own)?;
        let (lane, input) = (lane_bits(ty)?, || lane_bits(self.type_of(other)?));
        let accessed = || bits(function.memory(function[id].memory).first()?.ty?);
        let (holds, expected) = match (function[id].opcode, *other) {
            (Opcode::G_SEXT | Opcode::G_ZEXT | Opcode::G_ANYEXT | Opcode::G_FPEXT, _) => {
                (lane > input()?, "a result that is wider than the input")
            }
            (Opcode::G_TRUNC | Opcode::G_FPTRUNC, _) => {
                (lane < input()?, "a result that is narrower than the input")
            }
            (Opcode::G_CONSTANT, Operand::Int { bits, .. }) => {
                (lane == u64::from(bits), "a constant of the result's width")
            }
            (Opcode::G_FCONSTANT, Operand::Float { ty, .. }) => {
                (lane == ty.bits()?.into(), "a constant of the result's width")
            }
            (Opcode::G_CONSTANT | Opcode::G_FCONSTANT, Operand::Wide(id)) => {
                (lane == function.wide(id)?.ty().bits()?.into(), "a constant of the result's width")
            }
            (Opcode::G_LOAD | Opcode::G_STORE, _) => (
                accessed()?.div_ceil(8) <= bits(ty)?.div_ceil(8),
                "an access that is no larger than the value",
            ),
            (Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD, _) => {
                (accessed()? < bits(ty)?, "an access that is smaller than the result")
            }
            _ => return None,
        };
        (!holds).then_some(expected)
    }

    pub(super) fn type_of(&self, operand: &Operand) -> Option<LowType> {
        self.function.vregs.details(operand.as_reg()?.reg.virt()?).ty
    }

    pub(super) fn same_type(&mut self, id: InstrId, at: usize, expected: LowType, found: LowType) {
        if expected != found {
            let (expected, found) = (expected.to_string(), found.to_string());
            self.fault(id, at, FaultKind::WrongType { expected, found });
        }
    }
}

/// Only the data layout knows the width of a pointer.
fn lane_bits(ty: LowType) -> Option<u64> {
    let Element::Scalar(bits) = ty.element else { return None };
    Some(bits.into())
}

fn bits(ty: LowType) -> Option<u64> {
    let lanes = ty.lanes.map_or(1, |lanes| u64::from(lanes.get()));
    Some(lane_bits(ty).filter(|_| !ty.scalable)? * lanes)
}
