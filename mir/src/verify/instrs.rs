//! What holds for an instruction as a whole, and the shapes of the standard opcodes.

use super::{FaultKind, Verifier};
use crate::function::AsmGroup;
use crate::machine::{Opcode, OpcodeFlags};
use crate::{AddressKind, InstrId, MemFlags, Operand, Properties, RegFlags};

impl Verifier<'_> {
    pub(super) fn instr(&mut self, id: InstrId) {
        let function = self.function;
        let (instr, flags) = (&function[id], function.descriptor(id).flags());
        self.operands(id);
        self.implicit_operands(id);
        // A target's own generic opcodes do not keep to the types in their descriptors.
        if flags.contains(OpcodeFlags::GENERIC) && instr.opcode.is_standard() {
            self.generic(id);
        }
        match instr.opcode {
            Opcode::PHI | Opcode::G_PHI => self.phi(id),
            Opcode::REG_SEQUENCE => self.reg_sequence(id),
            Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => self.sub_reg_index(id, 3),
            Opcode::EXTRACT_SUBREG => self.sub_reg_index(id, 2),
            Opcode::COPY => self.copy(id),
            Opcode::INLINEASM | Opcode::INLINEASM_BR => return self.inline_asm(id),
            Opcode::BUNDLE => return,
            // A test may leave out the variable, and with it the scope that a location gives it.
            Opcode::DBG_VALUE | Opcode::DBG_VALUE_LIST
                if instr.debug_location.is_none() && function.operands(id).len() == 4 =>
            {
                self.fault(id, None, FaultKind::NoDebugLocation);
            }
            _ => {}
        }
        let accesses = function.memory(instr.memory).iter();
        let directions: MemFlags = accesses.map(|access| access.flags).collect();
        if directions.contains(MemFlags::LOAD) && !flags.contains(OpcodeFlags::MAY_LOAD) {
            self.fault(id, None, FaultKind::UndeclaredAccess("load"));
        }
        if directions.contains(MemFlags::STORE) && !flags.contains(OpcodeFlags::MAY_STORE) {
            self.fault(id, None, FaultKind::UndeclaredAccess("store"));
        }
    }

    /// A call's implicit operands depend on its convention, and an optional def stands in for one.
    fn implicit_operands(&mut self, id: InstrId) {
        let descriptor = self.function.descriptor(id);
        if descriptor.flags().contains(OpcodeFlags::CALL) {
            return;
        }
        let has_optional = descriptor.flags().contains(OpcodeFlags::OPTIONAL_DEF);
        let defs = descriptor.implicit_defs().iter().filter(|_| !has_optional).map(|r| (r, true));
        for (&reg, is_def) in defs.chain(descriptor.implicit_uses().iter().map(|r| (r, false))) {
            let mut named = self.registers(id).filter(|(_, operand)| operand.is_def() == is_def);
            // A target may narrow an implicit register to the part that the processor has.
            let is_part = |part| self.machine.is_sub_register_eq(reg, part);
            if !named.any(|(_, operand)| operand.reg.phys().is_some_and(is_part)) {
                let role = if is_def { "implicit-def" } else { "implicit" };
                let operand = format!("{role} {}", self.function.reg_text(reg));
                self.fault(id, None, FaultKind::MissingImplicit(operand));
            }
        }
    }

    /// Reports the operand at `position` unless `holds`, even if it is missing.
    fn expect(
        &mut self,
        id: InstrId,
        position: usize,
        what: &'static str,
        holds: impl FnOnce(&Operand) -> bool,
    ) {
        if !self.function.operands(id).get(position).is_some_and(holds) {
            self.fault(id, position, FaultKind::Expected(what));
        }
    }

    fn phi(&mut self, id: InstrId) {
        if self.function.properties.contains(Properties::NO_PHIS) {
            self.fault(id, None, FaultKind::Contradicts("noPhis"));
        }
        let is_virtual = |operand: &Operand| {
            let odd = RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER | RegFlags::INTERNAL;
            operand.as_reg().is_some_and(|r| r.reg.virt().is_some() && !r.flags.intersects(odd))
        };
        self.expect(id, 0, "a plain virtual register", is_virtual);
        for position in (1..self.function.operands(id).len()).step_by(2) {
            self.expect(id, position, "a use of a virtual register", |operand| {
                is_virtual(operand) && operand.as_reg().is_some_and(|reg| !reg.is_def())
            });
            self.expect(id, position + 1, "a block", |operand| operand.as_block().is_some());
        }
    }

    fn reg_sequence(&mut self, id: InstrId) {
        self.expect(id, 0, "a whole virtual register", |operand| {
            operand.as_reg().is_some_and(|def| def.reg.virt().is_some() && def.sub.is_none())
        });
        for position in (1..self.function.operands(id).len()).step_by(2) {
            self.expect(id, position, "a register", |operand| operand.as_reg().is_some());
            self.sub_reg_index(id, position + 1);
        }
    }

    fn sub_reg_index(&mut self, id: InstrId, position: usize) {
        let indices = 1..self.machine.sub_reg_index_count() as i64;
        self.expect(id, position, "a sub-register index", |operand| match operand {
            Operand::Imm(number) => indices.contains(number),
            other => matches!(other, Operand::SubRegIndex(_)),
        });
    }

    fn copy(&mut self, id: InstrId) {
        let [def, source, ..] = self.function.operands(id) else { return };
        self.expect(id, 1, "a register", |operand| operand.as_reg().is_some());
        if let (Some(expected), Some(found)) = (self.type_of(def), self.type_of(source)) {
            self.same_type(id, 1, expected, found);
        }
    }

    fn inline_asm(&mut self, id: InstrId) {
        self.expect(id, 0, "the assembly text", |operand| {
            matches!(operand, Operand::Address { kind: AddressKind::External, .. })
        });
        self.expect(id, 1, "a word of options", |word| matches!(word.as_imm(), Some(0..128)));
        let (function, operands) = (self.function, self.function.operands(id));
        let is_listed =
            |to| function[id].block().is_some_and(|from| function[from].has_successor(to));
        for to in operands.iter().filter_map(Operand::as_block).filter(|&to| !is_listed(to)) {
            self.fault(id, None, FaultKind::MissingSuccessor(self.block_name(to)));
        }
        let end = AsmGroup::all(operands).last().map_or(2, |(at, group)| at + 1 + group.len());
        if end > operands.len() {
            self.fault(id, None, FaultKind::OperandCount { expected: end, found: operands.len() });
        }
        for position in end..operands.len() {
            self.expect(id, position, "an implicit register", |operand| match operand {
                Operand::Reg(reg) => reg.is_implicit(),
                other => matches!(other, Operand::Metadata(_)),
            });
        }
    }
}
