//! The instructions that pass the verifier, but for which no allocation is right.
//!
//! The scan gives up on each of them, so only the functions that it leaves need this walk.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{BlockFlags, BlockId, Function, InstrFlags, InstrId, Operand, RegOperand};

use crate::lower::{resumptions, sub_reg_index};
use crate::{Error, ErrorKind};

pub(crate) fn refuse_instructions(function: &Function) -> Result<(), Error> {
    let refusal = function.all_instrs().find_map(|id| Some((id, refusal(function, id)?)));
    refusal.map_or(Ok(()), |(id, why)| {
        Err(Error::new(function, Some(id), ErrorKind::Unsupported(why)))
    })
}

fn refusal(function: &Function, id: InstrId) -> Option<&'static str> {
    let is_unmarked = |block: BlockId| !function[block].flags.contains(BlockFlags::ADDRESS_TAKEN);
    let first_terminator = || function.first_terminator(function[id].block()?);
    Some(if function[id].flags.contains(InstrFlags::BUNDLED) {
        "this instruction is in a bundle"
    } else if copies_to_nothing(function, id) {
        "this copies to no register"
    } else if names_missing_part(function, id) {
        "the result's class does not have this sub-register"
    } else if has_impossible_tie(function, id) {
        "an input is tied to an output that cannot be in the same register"
    } else if resumptions(function, id).any(is_unmarked) {
        "this returns twice, to a block that is not `machine-block-address-taken`"
    } else if resumptions(function, id).next().is_some() && first_terminator() != Some(id) {
        "this returns twice, and so cannot follow another terminator"
    } else {
        return None;
    })
}

fn copies_to_nothing(function: &Function, id: InstrId) -> bool {
    function[id].opcode == Opcode::COPY
        && matches!(function.operands(id), [Operand::Reg(def), ..] if def.reg.is_none())
}

/// Whether inline assembly ties two operands that cannot be one register. No opcode's classes say so.
fn has_impossible_tie(function: &Function, id: InstrId) -> bool {
    let (machine, operands) = (function.machine(), function.operands(id));
    let candidates = |operand: &RegOperand| -> Vec<PhysReg> {
        let class = operand.reg.virt().and_then(|reg| function.vregs.class(reg));
        let members = class.map_or(&[][..], |class| machine.class_members(class));
        let part = |reg| operand.sub.map_or(Some(reg), |sub| machine.sub_register(reg, sub));
        members.iter().copied().chain(operand.reg.phys()).filter_map(part).collect()
    };
    let is_impossible = |used: &RegOperand| {
        let def = used.tied_def().and_then(|def| operands.get(def)?.as_reg());
        def.map(candidates).is_some_and(|own| !candidates(used).iter().any(|it| own.contains(it)))
    };
    let mut inputs = operands.iter().filter_map(Operand::as_reg).filter(|it| !it.reg.is_none());
    function[id].is_inline_asm() && inputs.any(is_impossible)
}

/// Whether an instruction puts a value in a part that its result's registers do not have.
fn names_missing_part(function: &Function, id: InstrId) -> bool {
    let first = match function[id].opcode {
        Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => 3,
        Opcode::REG_SEQUENCE => 2,
        _ => return false,
    };
    let operands = function.operands(id);
    let whole = operands.first().and_then(Operand::as_reg).and_then(|def| def.reg.virt());
    let Some(class) = whole.and_then(|reg| function.vregs.class(reg)) else { return false };
    let mut indices =
        operands.iter().skip(first).step_by(2).filter_map(|it| sub_reg_index(function, it));
    indices.any(|index| function.machine().with_sub_register(class, index).is_none())
}
