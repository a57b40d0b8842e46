//! Loops of exclusive loads and stores, which no spill may come between.

use dagmir_mir::{InstrId, Operand};
use dagmir_passes::Editor;

use super::super::*;

/// The comparison goes through the status register, and so leaves the flags alone.
pub(super) fn compare_and_swap(at: &mut Editor<'_>, id: InstrId) -> Option<()> {
    let function = at.function();
    let [Operand::Reg(old), Operand::Reg(status), address, expected, new, ..] =
        *function.operands(id)
    else {
        return None;
    };
    let (old, status) = (old.reg, status.reg.phys()?);
    let (load, store, narrow_mask) = match function[id].opcode {
        CMP_SWAP_8 => (LDAXRB, STLXRB, imm::logical32(0xff)),
        CMP_SWAP_16 => (LDAXRH, STLXRH, imm::logical32(0xffff)),
        CMP_SWAP_32 => (LDAXRW, STLXRW, None),
        _ => (LDAXRX, STLXRX, None),
    };
    let (difference, exclusive_or, unless_zero) = if load == LDAXRX {
        let mut wide = machine().class_members(class::GPR64).iter().copied();
        (wide.find(|&reg| machine().overlaps(reg, status))?, EORXrs, CBNZX)
    } else {
        (status, EORWrs, CBNZW)
    };
    let block = |to| Operand::Block(to, Default::default());
    let (def, read) = (Operand::def(difference), Operand::read(difference));
    at.replace_with_blocks(id, |at, [compare, swap, done]| {
        at.add(load, &[Operand::def(old), address]);
        at.add(exclusive_or, &[def, Operand::read(old), expected, Operand::Imm(0)]);
        if let Some(mask) = narrow_mask {
            at.add(ANDWri, &[def, read, Operand::Imm(mask)]);
        }
        at.add(unless_zero, &[read, block(done)]);
        at.go_to(swap);
        at.add(store, &[Operand::def(status), new, address]);
        at.add(CBNZW, &[Operand::read(status), block(compare)]);
    });
    Some(())
}
