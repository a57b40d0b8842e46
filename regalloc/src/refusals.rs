//! What passes the verifier, though no allocation is right for it.

use std::iter::successors;

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{
    BlockFlags, BlockId, Function, InstrFlags, InstrId, Operand, Properties, RegOperand,
};

use crate::liveness::Flow;
use crate::lower::{resumptions, side_exit, sub_reg_index};
use crate::{Error, ErrorKind, LiveIntervals};

/// The scan gives up on each of these, so only the functions that it leaves need this walk.
pub(crate) fn refuse_instructions(function: &Function) -> Result<(), Error> {
    let refusal = function.all_instrs().find_map(|id| Some((id, refusal(function, id)?)));
    refusal.map_or(Ok(()), |(id, why)| {
        Err(Error::new(function, Some(id), ErrorKind::Unsupported(why)))
    })
}

/// The verifier goes by whole blocks, and so takes a def after a side exit to reach a side entry.
pub(crate) fn refuse_skipped_defs(function: &Function) -> Result<(), Error> {
    let exits =
        function.layout().iter().filter_map(|&block| Some((block, side_exit(function, block)?)));
    let mut late = Vec::new();
    for (block, exit) in exits.filter(|_| function.properties.contains(Properties::SSA)) {
        for id in successors(function[exit].next(), |&id| function[id].next()) {
            let defs =
                function.operands(id).iter().filter_map(Operand::as_reg).filter(|it| it.is_def());
            late.extend(defs.filter_map(|def| Some((block, exit, id, def.reg.virt()?))));
        }
    }
    if late.is_empty() {
        return Ok(());
    }
    let mut is_late = vec![false; function.vregs.len()];
    late.iter().for_each(|&(.., reg)| is_late[reg.index()] = true);
    let (live, _) =
        LiveIntervals::with_occurrences(function, Flow::new(function), |reg| is_late[reg.index()])?;
    for (block, exit, id, reg) in late {
        let needs = |to: BlockId| {
            let is_entered = function[to].flags.contains(BlockFlags::LANDING_PAD)
                || function.operands(exit).iter().any(|it| it.as_block() == Some(to));
            is_entered && live[reg].range.value_at(live.indexes().of_block(to).start).is_some()
        };
        if function[id].opcode != Opcode::IMPLICIT_DEF
            && function[block].successors.iter().any(|edge| needs(edge.block))
        {
            let why = "a block needs this result, though control can jump there before it";
            return Err(Error::new(function, Some(id), ErrorKind::Unsupported(why)));
        }
    }
    Ok(())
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
