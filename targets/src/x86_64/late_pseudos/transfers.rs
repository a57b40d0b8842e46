//! The loads and stores of registers that have no instruction of their own for that.

use dagmir_mir::machine::{Opcode, PhysReg, Subtarget};
use dagmir_mir::{InstrId, Operand};
use dagmir_passes::Cursor;

use super::super::*;
use super::copies::{mask_parts, whole_vector};

pub(super) fn expand(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    let function = at.function();
    let (opcode, operands) = (function[id].opcode, function.operands(id));
    let (is_store, real) = match opcode {
        MASKPAIR16STORE => (true, None),
        MASKPAIR16LOAD => (false, None),
        // Without AVX-512VL, only an instruction for 512 bits can name the upper sixteen registers.
        VMOVAPSZ128mr_NOVLX | VMOVUPSZ128mr_NOVLX => (true, Some(VEXTRACTF32X4Zmri)),
        VMOVAPSZ256mr_NOVLX | VMOVUPSZ256mr_NOVLX => (true, Some(VEXTRACTF64X4Zmri)),
        VMOVAPSZ128rm_NOVLX | VMOVUPSZ128rm_NOVLX => (false, Some(VBROADCASTF32X4Zrm)),
        VMOVAPSZ256rm_NOVLX | VMOVUPSZ256rm_NOVLX => (false, Some(VBROADCASTF64X4Zrm)),
        _ => return None,
    };
    let reg = operands.get(if is_store { 5 } else { 0 })?.as_reg()?.reg.phys()?;
    let [base, scale, index, offset, segment] =
        *operands[usize::from(!is_store)..].first_chunk()?;
    let with = |reg: PhysReg, offset| match is_store {
        true => vec![base, scale, index, offset, segment, Operand::read(reg)],
        false => vec![Operand::def(reg), base, scale, index, offset, segment],
    };
    if let Some(real) = real {
        let mut operands = with(whole_vector(reg)?, offset);
        operands.extend(is_store.then_some(Operand::Imm(0)));
        at.replace(id, real, &operands);
    } else {
        let ([low, high], next) = (mask_parts(reg)?, offset.as_imm()?.checked_add(2)?);
        let (store, load) = mask_moves(function.subtarget());
        let real = if is_store { store } else { load };
        at.add(real, &with(low, offset));
        at.replace(id, real, &with(high, Operand::Imm(next)));
    }
    Some(())
}

/// The store and the load of sixteen bits of a mask. Only EVEX can name APX's registers.
fn mask_moves(subtarget: &Subtarget) -> (Opcode, Opcode) {
    if subtarget.has(feature::EGPR) { (KMOVWmk_EVEX, KMOVWkm_EVEX) } else { (KMOVWmk, KMOVWkm) }
}
