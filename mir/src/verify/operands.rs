//! Each operand against its place in the descriptor: role, kind, flags, tie and class.

use super::{FaultKind, Verifier};
use crate::machine::{Opcode, OpcodeFlags, RegClass, Slot, SlotKind};
use crate::{InstrId, Operand, Properties, RegFlags, RegOperand, Role, VReg};

impl Verifier<'_> {
    pub(super) fn operands(&mut self, id: InstrId) {
        let (descriptor, operands) = (self.function.descriptor(id), self.function.operands(id));
        let slots = descriptor.operands();
        // A patch point that returns nothing leaves out its def, and so shifts its operands.
        let is_shifted = self.function[id].opcode == Opcode::PATCHPOINT
            && !operands.first().and_then(Operand::as_reg).is_some_and(RegOperand::is_def);
        let is_explicit = |operand: &Operand| match operand {
            Operand::Reg(reg) => !reg.is_implicit(),
            Operand::Metadata(_) | Operand::Address { kind: crate::AddressKind::McSymbol, .. } => {
                false
            }
            other => !other.is_reg_mask(),
        };
        let is_extra = |at: usize| descriptor.role(at).is_none() && is_explicit(&operands[at]);
        let is_implicit = |operand: &Operand| operand.as_reg().is_some_and(RegOperand::is_implicit);
        let fixed = operands.iter().take(slots.len()).filter(|o| !is_implicit(o)).count();
        let found = fixed + (slots.len()..operands.len()).filter(|&at| is_extra(at)).count();
        // Past a missing or extra operand, every other one would be reported as well.
        let is_aligned = fixed == slots.len() && found == fixed;
        if !is_aligned {
            self.fault(id, None, FaultKind::OperandCount { expected: slots.len(), found });
        }
        for (position, operand) in operands.iter().enumerate() {
            let slot = slots.get(position).copied().filter(|_| is_aligned && !is_shifted);
            if let (Some(slot), Some(role)) = (slot, descriptor.role(position)) {
                self.role(id, position, operand, slot, role);
            }
            if let Operand::Reg(reg) = operand {
                self.flags(id, position, reg);
                self.tie(id, position, reg, slot);
                self.class(
                    id,
                    position,
                    reg,
                    slot.and_then(|s| self.function.subtarget().slot_class(s)),
                );
            }
        }
    }

    fn role(&mut self, id: InstrId, position: usize, operand: &Operand, slot: Slot, role: Role) {
        let descriptor = self.function.descriptor(id);
        // The last fixed operand of a variadic opcode stands for the whole list.
        let starts_list =
            matches!(descriptor.role(position + 1), Some(Role::Variadic | Role::VariadicDef));
        let is_targets_generic = descriptor.flags().contains(OpcodeFlags::GENERIC)
            && !self.function[id].opcode.is_standard();
        let expected = match (role, operand.as_reg()) {
            (Role::Def, reg) if !reg.is_some_and(RegOperand::is_def) => "a def of a register",
            (Role::Use, _) if starts_list => return,
            (Role::Use, Some(reg)) if reg.is_def() => "an input, not a def",
            // A target's own generic opcodes do not keep to their descriptors.
            (_, Some(_)) if is_targets_generic => return,
            (_, Some(_)) if slot.kind() == SlotKind::Immediate => "anything but a register",
            (_, None) if slot.tied_to().is_some() => "a register",
            (_, None)
                if slot.kind() == SlotKind::Register
                    && !matches!(operand, Operand::Stack(_) | Operand::Pool { .. }) =>
            {
                "a register"
            }
            _ => return,
        };
        self.fault(id, position, FaultKind::Expected(expected));
    }

    fn flags(&mut self, id: InstrId, position: usize, operand: &RegOperand) {
        let has = |flag| operand.flags.contains(flag);
        let (flag, place) = if operand.is_def() && has(RegFlags::KILL) {
            ("killed", "a def")
        } else if !operand.is_def() && has(RegFlags::DEAD) {
            ("dead", "a use")
        } else if has(RegFlags::DEBUG) && !self.function[id].is_debug() {
            ("debug-use", "the operand of an instruction that runs")
        } else if has(RegFlags::DEF | RegFlags::UNDEF)
            && operand.sub.is_none()
            && operand.reg.virt().is_some()
        {
            ("undef", "the def of a whole virtual register")
        } else if has(RegFlags::RENAMABLE) && operand.reg.virt().is_some() {
            ("renamable", "a virtual register")
        } else {
            return;
        };
        self.fault(id, position, FaultKind::MisplacedFlag { flag, place });
    }

    fn tie(&mut self, id: InstrId, position: usize, operand: &RegOperand, slot: Option<Slot>) {
        let wanted = slot.and_then(Slot::tied_to);
        let kind = match (wanted, operand.tied_def()) {
            (None, None) => return,
            (Some(wanted), found) if found != Some(wanted) => FaultKind::MissingTie(wanted),
            (None, Some(found)) if slot.is_some() => FaultKind::StrayTie(found),
            (_, found) => {
                let def = found.and_then(|found| self.function.operands(id).get(found)?.as_reg());
                match def.filter(|def| def.is_def()) {
                    None => FaultKind::Expected("a tie to a def"),
                    Some(def)
                        if operand.reg.phys().is_some()
                            && def.reg.phys().is_some()
                            && def.reg != operand.reg =>
                    {
                        FaultKind::TiedApart(self.function.reg_text(def.reg))
                    }
                    Some(_) => return,
                }
            }
        };
        self.fault(id, position, kind);
    }

    fn class(&mut self, id: InstrId, at: usize, operand: &RegOperand, wanted: Option<RegClass>) {
        let machine = self.machine;
        let kind = match (operand.reg.virt(), operand.reg.phys()) {
            (Some(reg), _) => self.virtual_class(reg, operand, wanted),
            (_, Some(_)) if operand.sub.is_some() => {
                Some(FaultKind::Expected("a physical register without a sub-register index"))
            }
            (_, Some(reg)) => {
                wanted.filter(|&class| !machine.class_contains(class, reg)).map(|class| {
                    let expected = machine.class_name(class).to_owned();
                    FaultKind::WrongClass { expected, found: self.function.reg_text(reg) }
                })
            }
            _ => None,
        };
        if let Some(kind) = kind {
            self.fault(id, at, kind);
        }
    }

    fn virtual_class(
        &self,
        reg: VReg,
        operand: &RegOperand,
        wanted: Option<RegClass>,
    ) -> Option<FaultKind> {
        let (function, machine) = (self.function, self.machine);
        let name = |class| machine.class_name(class).to_owned();
        if function.properties.contains(Properties::NO_VREGS) {
            return Some(FaultKind::Contradicts("noVRegs"));
        }
        let Some(class) = function.vregs.class(reg) else {
            let needs_class = wanted.is_some()
                || operand.sub.is_some()
                || function.properties.contains(Properties::SELECTED)
                || function.vregs.details(reg).ty.is_none();
            let is_fault = needs_class && !operand.flags.contains(RegFlags::DEBUG);
            return is_fault.then_some(FaultKind::Expected("a register with a class"));
        };
        if !machine.is_allocatable(class) {
            return Some(FaultKind::UnallocatableClass(name(class)));
        }
        let fits = match (operand.sub, wanted) {
            (Some(index), _) if machine.with_sub_register(class, index) != Some(class) => {
                let index = machine.sub_reg_index_name(index).to_owned();
                return Some(FaultKind::NoSuchPart { class: name(class), index });
            }
            (_, None) => true,
            (None, Some(wanted)) => machine.is_subclass_eq(class, wanted),
            (Some(index), Some(wanted)) => {
                machine.matching_super_class(class, wanted, index) == Some(class)
            }
        };
        let wanted = wanted.filter(|_| !fits)?;
        let part =
            operand.sub.map(|index| format!("the `{}` of ", machine.sub_reg_index_name(index)));
        let found =
            format!("{}{}:{}", part.unwrap_or_default(), self.function.reg_text(reg), name(class));
        Some(FaultKind::WrongClass { expected: name(wanted), found })
    }
}
