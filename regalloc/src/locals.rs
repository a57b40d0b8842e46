//! Makes each access to a local name that local.
//!
//! In a large frame, `llc` lays out the locals early, and reaches several from the address of one.
//! MIR keeps their offsets, but not that those are binding: when `llc` goes on from a file, it lays
//! them out anew, and such an access lands somewhere else.

use std::borrow::Cow;

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Function, InstrId, Operand, StackSlot};
use rustc_hash::FxHashMap;

use crate::Hooks;

pub(crate) fn separate_locals(function: &mut Cow<'_, Function>, hooks: &dyn Hooks) {
    for (id, position, slot, immediate) in strays(function, hooks) {
        let operands = &mut function.to_mut().operands_mut(id)[position..position + 2];
        operands.copy_from_slice(&[Operand::Stack(slot), Operand::Imm(immediate)]);
    }
}

/// The accesses that reach one local from another, each with the position of its base, and the
/// base and immediate that it should have.
fn strays(function: &Function, hooks: &dyn Hooks) -> Vec<(InstrId, usize, StackSlot, i64)> {
    let slots = (0..function.stack_objects().len()).map(StackSlot::from_index);
    let sized = slots.filter(|&slot| function[slot].size > 0);
    let mut locals: Vec<_> =
        sized.filter_map(|slot| Some((function[slot].local_offset?, slot))).collect();
    locals.sort_unstable_by_key(|&(start, _)| start);
    // Those that overlap were placed by `share_slots`, and not by `llc`.
    let overlap =
        |pair: &[(i64, StackSlot)]| pair[1].0.abs_diff(pair[0].0) < function[pair[0].1].size;
    if locals.len() < 2 || locals.windows(2).any(overlap) {
        return Vec::new();
    }
    let local_at = |address: i64| {
        let &(start, slot) = locals[..locals.partition_point(|local| local.0 <= address)].last()?;
        (address.abs_diff(start) < function[slot].size).then_some((slot, address - start))
    };
    let is_access = |id| {
        function.descriptor(id).flags().intersects(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE)
    };
    let address = |id: InstrId| {
        let (scale, operands) = (hooks.offset_scale(function[id].opcode)?, function.operands(id));
        let position = operands.iter().position(|it| it.as_imm().is_some())?.checked_sub(1)?;
        Some((position, scale, operands[position + 1].as_imm()?.checked_mul(scale)?))
    };
    let mut bases = FxHashMap::default();
    for id in function.all_instrs().filter(|&id| !is_access(id)) {
        let base = match function.operands(id) {
            [_, Operand::Stack(slot), ..] => address(id).map(|(.., offset)| (*slot, offset)),
            [_, Operand::Reg(source)] if function[id].opcode == Opcode::COPY => {
                bases.get(&source.reg).copied().filter(|_| source.sub.is_none())
            }
            _ => None,
        };
        let def = function.operands(id).first().and_then(Operand::as_reg).map(|def| def.reg);
        bases.extend(def.filter(|def| def.virt().is_some()).zip(base));
    }
    let stray = |id: InstrId| {
        let (position, scale, offset) = address(id)?;
        let &(named, start) = bases.get(&function.operands(id)[position].as_reg()?.reg)?;
        let (slot, within) =
            local_at(function[named].local_offset?.checked_add(start)?.checked_add(offset)?)?;
        (slot != named && within % scale == 0).then_some((id, position, slot, within / scale))
    };
    function.all_instrs().filter(|&id| is_access(id)).filter_map(stray).collect()
}
