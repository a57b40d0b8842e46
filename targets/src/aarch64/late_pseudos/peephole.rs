//! Makes one instruction of two accesses to adjacent words, and of an access and the step of its base.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, MemOperand, Operand, Position, RegOperand};
use dagmir_passes::{Cursor, drop_repeated_compare, instrs_before};

use super::super::addressing::Offset;
use super::super::*;

/// How far before a pointer's step its last access is looked for.
const WINDOW: usize = 32;

/// A load or a store that could be half of a pair.
struct Access {
    value: RegOperand,
    base: RegOperand,
    bytes: i64,
}

#[inline(always)]
fn paired(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        LDRXui | LDURXi => LDPXi,
        STRXui | STURXi => STPXi,
        LDRWui | LDURWi => LDPWi,
        STRWui | STURWi => STPWi,
        LDRSui | LDURSi => LDPSi,
        STRSui | STURSi => STPSi,
        LDRDui | LDURDi => LDPDi,
        STRDui | STURDi => STPDi,
        LDRQui | LDURQi => LDPQi,
        STRQui | STURQi => STPQi,
        _ => return None,
    })
}

fn access(function: &Function, id: InstrId) -> Option<Access> {
    let opcode = function[id].opcode;
    let &[Operand::Reg(value), Operand::Reg(base), Operand::Imm(units)] = function.operands(id)
    else {
        return None;
    };
    let is_plain = !function.memory(function[id].memory).iter().any(MemOperand::is_ordered);
    let bytes = units.checked_mul(Offset::of(opcode)?.scale)?;
    (is_plain && function.attachments(id).is_none()).then_some(Access { value, base, bytes })
}

pub(super) fn improve(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    match at.function()[id].opcode {
        ADDXri => post_index(at, id, 1),
        SUBXri => post_index(at, id, -1),
        SUBSWri | SUBSXri | SUBSWrs | SUBSXrs | FCMPDrr | FCMPSrr => {
            drop_repeated_compare(at.function(), id, NZCV)
        }
        opcode => paired(opcode).and_then(|_| pair(at, id)),
    }
}

#[rustfmt::skip]
fn post_indexed(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        LDRBBui => LDRBBpost, LDRHHui => LDRHHpost, LDRWui => LDRWpost, LDRXui => LDRXpost,
        LDRSui => LDRSpost, LDRDui => LDRDpost, LDRQui => LDRQpost, LDRSWui => LDRSWpost,
        LDRSBWui => LDRSBWpost, LDRSHWui => LDRSHWpost,
        STRBBui => STRBBpost, STRHHui => STRHHpost, STRWui => STRWpost, STRXui => STRXpost,
        STRSui => STRSpost, STRDui => STRDpost, STRQui => STRQpost,
        LDPWi => LDPWpost, LDPXi => LDPXpost, LDPSi => LDPSpost, LDPDi => LDPDpost, LDPQi => LDPQpost,
        STPWi => STPWpost, STPXi => STPXpost, STPSi => STPSpost, STPDi => STPDpost, STPQi => STPQpost,
        _ => return None,
    })
}

/// Has the last access through a pointer step it too.
fn post_index(at: &mut Cursor<'_>, step: InstrId, sign: i64) -> Option<()> {
    let function = at.function();
    let &[Operand::Reg(to), Operand::Reg(from), Operand::Imm(by @ 0..256), Operand::Imm(0)] =
        function.operands(step)
    else {
        return None;
    };
    let pointer = to.reg.phys().filter(|&reg| to.reg == from.reg && reg != SP && reg != FP)?;
    let is_pointer = |it: &Operand| {
        it.is_reg_mask()
            || it
                .as_reg()
                .and_then(|it| it.reg.phys())
                .is_some_and(|it| machine().overlaps(it, pointer))
    };
    let names = |function: &Function, id| function.operands(id).iter().any(is_pointer);
    let id = instrs_before(function, step).take(WINDOW).find(|&id| names(function, id))?;
    pair(at, id);
    let function = at.function();
    let opcode = post_indexed(function[id].opcode)?;
    let (listed, rest) =
        function.operands(id).split_at_checked(function.descriptor(id).operands().len())?;
    let &[ref values @ .., Operand::Reg(base), Operand::Imm(0)] = listed else { return None };
    if base.reg != to.reg || values.iter().chain(rest).any(is_pointer) {
        return None;
    }
    let units = match values {
        [_] => sign * by,
        _ => Offset::of(function[id].opcode)?.encode(sign * by)?,
    };
    let operands =
        [&[Operand::Reg(to)], values, &[Operand::read(pointer), Operand::Imm(units)]].concat();
    let mut next = function[id].next();
    while let Some(between) = next.filter(|&it| it != step) {
        if names(function, between) {
            function.forget_debug_value(between);
        }
        next = function[between].next();
    }
    function.remove(step);
    at.replace(id, opcode, &operands);
    Some(())
}

fn pair(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    let function = at.function();
    let opcode = paired(function[id].opcode)?;
    let is_alike = |&it: &InstrId| paired(function[it].opcode) == Some(opcode);
    let previous = instrs_before(function, id).next().filter(is_alike)?;
    let (first, second) = (access(function, previous)?, access(function, id)?);
    let (offset, loaded) = (Offset::of(opcode)?, first.value.reg.phys()?);
    let clobbers = |other: RegOperand| {
        first.value.is_def() && other.reg.phys().is_some_and(|it| machine().overlaps(loaded, it))
    };
    if first.base.reg != second.base.reg
        || first.bytes.abs_diff(second.bytes) != offset.scale as u64
        || clobbers(second.base)
        || clobbers(second.value)
    {
        return None;
    }
    let (low, high) =
        if first.bytes < second.bytes { (&first, &second) } else { (&second, &first) };
    let units = Operand::Imm(offset.encode(low.bytes)?);
    let in_order = if first.bytes < second.bytes { [previous, id] } else { [id, previous] };
    let both = in_order.map(|id| function.memory(function[id].memory));
    let accesses = if both.iter().any(|it| it.is_empty()) { Vec::new() } else { both.concat() };
    function[id].memory = function.add_memory(accesses);
    if first.value.is_def() {
        for reader in function.debug_readers(previous, loaded).into_iter().rev() {
            function.place(reader, Position::After(id));
            // Its other registers may be gone by then.
            if function[reader].opcode == Opcode::DBG_VALUE_LIST {
                function.forget_debug_value(reader);
            }
        }
    }
    function.remove(previous);
    let [low, high, base] = [low.value, high.value, second.base].map(Operand::Reg);
    at.replace(id, opcode, &[low, high, base, units]);
    Some(())
}
