//! Instructions that work on a spill slot in place of a register.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, MemFlags, Operand, Reg, StackSlot, Substitution, VReg};
use smallvec::SmallVec;

use super::{Rewriter, spill_code};
use crate::assign::Home;
use crate::lower::class_of;
use crate::registers::Registers;
use crate::{Direction, Template};

pub(crate) enum Fold {
    /// A copy becomes a load into this register, or a store from it.
    Copy(Direction, Reg),
    Instr(Template),
}

/// How `id` can do without a register for `reg`.
pub(crate) fn fold(
    function: &Function,
    registers: &Registers<'_>,
    id: InstrId,
    reg: VReg,
    slot: StackSlot,
) -> Option<Fold> {
    let (machine, operands) = (registers.machine, function.operands(id));
    if function[id].opcode != Opcode::COPY {
        let names = |&position: &usize| {
            operands[position].as_reg().is_some_and(|operand| operand.reg == reg.into())
        };
        let positions: SmallVec<[usize; 4]> = (0..operands.len()).filter(names).collect();
        return registers.hooks.fold(function, id, &positions, slot).map(Fold::Instr);
    }
    let [Operand::Reg(def), Operand::Reg(source)] = operands else { return None };
    let (direction, other) = if def.reg == reg.into() {
        (Direction::Store, source.reg)
    } else {
        (Direction::Load, def.reg)
    };
    let class = class_of(function, reg);
    let is_alike = match other.virt() {
        Some(other) => other != reg && machine.meet(class_of(function, other), class).is_some(),
        None => other.phys().is_some_and(|other| {
            machine.class_contains(class, other) && registers.is_available(other)
        }),
    };
    (is_alike && def.sub.is_none() && source.sub.is_none() && source.reads())
        .then_some(Fold::Copy(direction, other))
}

/// How a debug substitution names the memory that an instruction writes.
const MEMORY_OPERAND: u32 = 1_000_000;

impl Rewriter<'_> {
    pub(super) fn fold_into(&mut self, id: InstrId, reg: VReg, number: u32) {
        let slot = self.slots.of(reg);
        let folded = fold(self.function, self.problem.registers, id, reg, slot);
        let template = match folded.expect("the hooks answer the same for every slot") {
            Fold::Instr(template) => template,
            Fold::Copy(direction, other) => {
                let access = other.virt().and_then(|other| self.access(other, number));
                let home = match access.map(|access| self.assignment.homes[access]) {
                    Some(Home::Register(home)) => Some(home),
                    _ => other.phys(),
                };
                let home = home.expect("one side of a copy is in a register");
                let (function, registers) = (&*self.function, self.problem.registers);
                spill_code::transfer(
                    function,
                    registers,
                    direction,
                    (home, class_of(function, reg)),
                    slot,
                )
            }
        };
        let access = self.access(reg, number).map(|access| self.problem.accesses[access]);
        let mut flags = MemFlags::empty();
        // An undefined input needs no value, but the instruction loads it all the same.
        let mut operands = self.function.operands(id).iter().filter_map(Operand::as_reg);
        let is_input = operands.any(|operand| operand.reg == reg.into() && !operand.is_def());
        flags.set(MemFlags::LOAD, is_input || access.is_some_and(|access| access.reads));
        flags.set(MemFlags::STORE, access.is_some_and(|access| access.writes));
        spill_code::fold(self.function, id, &template, slot, flags);
        if let Some(number) = self.function[id].number.filter(|_| flags.contains(MemFlags::STORE)) {
            let (from, to) = ((number.get(), 0), (number.get(), MEMORY_OPERAND));
            self.function.substitutions.push(Substitution { from, to, sub: None });
        }
    }
}
