//! Makes one instruction of two neighbours that load or store adjacent words.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, MemOperand, Operand, Position, RegOperand};
use dagmir_passes::Cursor;

use super::super::addressing::Offset;
use super::super::*;

/// A load or a store that could be half of a pair.
struct Access {
    pair: Opcode,
    value: RegOperand,
    base: RegOperand,
    bytes: i64,
}

fn access(function: &Function, id: InstrId) -> Option<Access> {
    let opcode = function[id].opcode;
    let pair = match opcode {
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
    };
    let &[Operand::Reg(value), Operand::Reg(base), Operand::Imm(units)] = function.operands(id)
    else {
        return None;
    };
    // An access that says nothing of itself may be volatile.
    let memory = function.memory(function[id].memory);
    let is_plain = !memory.is_empty() && !memory.iter().any(MemOperand::is_ordered);
    let bytes = units.checked_mul(Offset::of(opcode)?.scale)?;
    (is_plain && function.attachments(id).is_none()).then_some(Access { pair, value, base, bytes })
}

pub(super) fn improve(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    let function = at.function();
    let second = access(function, id)?;
    let mut earlier = std::iter::successors(function[id].previous(), |&id| function[id].previous());
    let previous = earlier.find(|&id| !function[id].is_debug())?;
    let first = access(function, previous)?;
    let (offset, loaded) = (Offset::of(first.pair)?, first.value.reg.phys()?);
    let clobbers = |other: RegOperand| {
        first.value.is_def() && other.reg.phys().is_some_and(|it| machine().overlaps(loaded, it))
    };
    if (first.pair, first.base.reg) != (second.pair, second.base.reg)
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
    let accesses = in_order.map(|id| function.memory(function[id].memory)).concat();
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
    at.replace(id, second.pair, &[low, high, base, units]);
    Some(())
}
