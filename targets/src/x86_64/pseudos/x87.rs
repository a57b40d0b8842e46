//! Converts an x87 number to an integer, which rounds towards zero only if the control word says so.

use dagmir_mir::{Function, InstrId, Operand, StackObject, StackSlot};
use dagmir_passes::Cursor;

use super::super::regalloc::address;
use super::super::*;

const TOWARDS_ZERO: i64 = 0xc00;

/// Leaves any other instruction alone. A function's conversions share their two `control_words`.
pub(super) fn expand(
    function: &mut Function,
    id: InstrId,
    control_words: &mut Option<[StackSlot; 2]>,
) {
    let store = match function[id].opcode {
        FP32_TO_INT16_IN_MEM => IST_Fp16m32,
        FP32_TO_INT32_IN_MEM => IST_Fp32m32,
        FP32_TO_INT64_IN_MEM => IST_Fp64m32,
        FP64_TO_INT16_IN_MEM => IST_Fp16m64,
        FP64_TO_INT32_IN_MEM => IST_Fp32m64,
        FP64_TO_INT64_IN_MEM => IST_Fp64m64,
        FP80_TO_INT16_IN_MEM => IST_Fp16m80,
        FP80_TO_INT32_IN_MEM => IST_Fp32m80,
        FP80_TO_INT64_IN_MEM => IST_Fp64m80,
        _ => return,
    };
    let slots = control_words.get_or_insert_with(|| {
        let locals = function.stack_objects().iter().filter(|object| !object.fixed);
        let first = locals.map(|object| object.id.saturating_add(1)).max().unwrap_or(0);
        [first, first.saturating_add(1)]
            .map(|id| function.add_stack_object(StackObject::new(id, 2, 2)))
    });
    let [old, new] = slots.map(address);
    let operands = function.operands(id)[..function.descriptor(id).operands().len()].to_vec();
    let mut at = Cursor::before(function, id);
    at.add(FNSTCW16m, &old);
    let word = at.compute(MOV16rm, class::GR16, &old);
    let changed =
        at.compute(OR16ri, class::GR16, &[Operand::read(word), Operand::Imm(TOWARDS_ZERO)]);
    at.add(MOV16mr, &[&new[..], &[Operand::read(changed)]].concat());
    at.add(FLDCW16m, &new);
    let store = at.add(store, &operands);
    at.add(FLDCW16m, &old);
    function[store].memory = function[id].memory;
    function.remove(id);
}
