//! The types of generic instructions.

use super::{FaultKind, Verifier};
use crate::machine::Opcode;
use crate::{InstrId, LowType, Operand, Properties};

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
