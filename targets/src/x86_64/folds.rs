//! The forms of x86-64 instructions that have a spill slot in a register's place.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, Operand, StackSlot};
use dagmir_regalloc::Template;

use super::regalloc::{STACK_ALIGNMENT, address};
use super::*;
use Access::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Load,
    Store,
    /// A def and the use that is tied to it.
    Update,
}

/// An opcode, an operand, what the memory form does there, that form, and the alignment that it
/// needs. Opcodes rise.
static FOLDS: &[(Opcode, u8, Access, Opcode, u8)] = include!("folds.in");

pub(super) fn fold(
    function: &Function,
    id: InstrId,
    positions: &[usize],
    slot: StackSlot,
) -> Option<Template> {
    let (machine, opcode, operands) = (machine(), function[id].opcode, function.operands(id));
    let (&first, &last) = positions.first().zip(positions.last())?;
    let folded = operands[first].as_reg().filter(|operand| !operand.is_implicit())?;
    let tie = operands[last].as_reg()?.tied_def();
    let is_tied_to = operands
        .iter()
        .any(|operand| operand.as_reg().is_some_and(|reg| reg.tied_def() == Some(first)));
    let access = match positions {
        [0, 1] if tie == Some(0) && folded.sub.is_none() => Update,
        [_] if folded.is_def() && !is_tied_to && folded.sub.is_none() => Store,
        [_] if !folded.is_def()
            && tie.is_none()
            && folded.sub.is_none_or(|sub| machine.sub_reg_offset(sub) == Some(0)) =>
        {
            Load
        }
        _ => return None,
    };
    let mut rows = FOLDS[FOLDS.partition_point(|row| row.0 < opcode)..]
        .iter()
        .take_while(|row| row.0 == opcode);
    let &(.., memory_form, alignment) =
        rows.find(|row| usize::from(row.1) == first && row.2 == access)?;

    // A load may not reach past the slot, and a store has to fill it.
    let class = function.vregs.class(folded.reg.virt()?)?;
    let wanted =
        function.subtarget().slot_class(*function.descriptor(id).operands().get(first)?)?;
    let (size, width) = (machine.spill_size(class), machine.spill_size(wanted));
    let fits = if access == Load { width <= size } else { width == size };
    if !fits || u32::from(alignment) > machine.spill_alignment(class).min(STACK_ALIGNMENT) {
        return None;
    }
    let operands = [&operands[..first], &address(slot), &operands[last + 1..]].concat();
    // The memory form may be choosier about its other registers.
    let slots = machine.descriptor(memory_form).operands();
    let is_accepted = |(operand, &slot): (&Operand, _)| {
        let Some((reg, wanted)) = operand.as_reg().zip(function.subtarget().slot_class(slot))
        else {
            return true;
        };
        match (reg.reg.virt().and_then(|reg| function.vregs.class(reg)), reg.sub) {
            (Some(class), None) => machine.is_subclass_eq(class, wanted),
            (Some(class), Some(sub)) => {
                machine.matching_super_class(class, wanted, sub) == Some(class)
            }
            (None, _) => reg.reg.phys().is_none_or(|reg| machine.class_contains(wanted, reg)),
        }
    };
    operands.iter().zip(slots).all(is_accepted).then(|| Template::new(memory_form, operands))
}
