//! The instructions that allocation adds: copies, stores, reloads and constants.

use dagmir_mir::machine::{Opcode, PhysReg, RegClass};
use dagmir_mir::{
    Function, Instr, InstrId, MemFlags, MemOperand, Metadata, Operand, Pointer, Position, RegFlags,
    StackSlot,
};
use smallvec::SmallVec;

use crate::registers::Registers;
use crate::{Direction, Template, Transfer};

pub(crate) fn copy(
    function: &mut Function,
    from: PhysReg,
    to: PhysReg,
    is_last: bool,
    location: Option<Metadata>,
    at: Position,
) -> InstrId {
    let kill = if is_last { RegFlags::KILL } else { RegFlags::empty() };
    let operands = [
        Operand::reg(to, RegFlags::DEF | RegFlags::RENAMABLE),
        Operand::reg(from, kill | RegFlags::RENAMABLE),
    ];
    function.insert(at, Instr::at(Opcode::COPY, location), &operands)
}

pub(super) fn transfer(
    function: &Function,
    registers: &Registers<'_>,
    direction: Direction,
    (reg, class): (PhysReg, RegClass),
    slot: StackSlot,
) -> Template {
    let request = Transfer { direction, reg, class, slot, subtarget: function.subtarget() };
    registers
        .hooks
        .transfer(&request)
        .expect("the hooks can spill all registers of a class, or none")
}

/// Inserts a store or a reload.
pub(crate) fn insert(
    function: &mut Function,
    registers: &Registers<'_>,
    direction: Direction,
    (reg, class): (PhysReg, RegClass),
    slot: StackSlot,
    at: Position,
) -> InstrId {
    let template = transfer(function, registers, direction, (reg, class), slot);
    let flags = if direction == Direction::Store { MemFlags::STORE } else { MemFlags::LOAD };
    let mut like = Instr::new(template.opcode());
    like.memory = function.add_memory([slot_access(function, slot, flags)]);
    let id = template.insert(function, at, like);
    let operands = function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut);
    operands
        .filter(|operand| operand.reg == reg.into())
        .for_each(|operand| operand.flags |= RegFlags::RENAMABLE);
    id
}

/// Makes a constant again, in all of a register or in a part of it.
pub(crate) fn remat(
    function: &mut Function,
    template: Template,
    like: Instr,
    (whole, part): (PhysReg, PhysReg),
    at: Position,
) -> InstrId {
    let def = Operand::reg(part, RegFlags::DEF | RegFlags::RENAMABLE);
    let rest = (part != whole).then(|| Operand::reg(whole, RegFlags::IMPLICIT_DEF));
    template.defining(def).with(rest).insert(function, at, like)
}

/// Turns `id` into its form that accesses `slot`.
pub(crate) fn fold(
    function: &mut Function,
    id: InstrId,
    form: &Template,
    slot: StackSlot,
    flags: MemFlags,
) {
    let mut accesses: SmallVec<[_; 2]> = function.memory(function[id].memory).into();
    accesses.extend(flags.iter().map(|flag| slot_access(function, slot, flag)));
    function[id].memory = function.add_memory(accesses);
    function[id].opcode = form.opcode();
    function.set_operands(id, form.operands());
}

fn slot_access(function: &Function, slot: StackSlot, flags: MemFlags) -> MemOperand {
    let object = &function[slot];
    let align = Some(object.alignment).filter(|&alignment| alignment != object.size);
    MemOperand {
        flags,
        pointer: Pointer::Stack(slot),
        align,
        ..MemOperand::load(8 * object.size as u32)
    }
}
