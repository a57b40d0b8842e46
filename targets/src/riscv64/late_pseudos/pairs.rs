//! Pairs of integer registers, such as `amocas.q` takes, which move one half at a time.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{InstrId, Operand};
use dagmir_passes::Cursor;

use super::super::*;

/// Whether it is the store or the load of a pair.
pub(in super::super) fn moves_pair(opcode: Opcode) -> bool {
    matches!(opcode, PseudoRV32ZdinxSD | PseudoRV32ZdinxLD)
}

/// Both halves of the pair that starts at `x0` are zero.
fn halves(pair: PhysReg) -> Option<[PhysReg; 2]> {
    let half = |index| machine().sub_register(pair, index);
    let even = half(sub_reg::SUB_GPR_EVEN)?;
    Some([even, if even == X0 { X0 } else { half(sub_reg::SUB_GPR_ODD)? }])
}

pub(super) fn copy(at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> Option<()> {
    let (to, from) = halves(to).zip(halves(from))?;
    let operands =
        |half: usize| [Operand::def(to[half]), Operand::read(from[half]), Operand::Imm(0)];
    at.add(ADDI, &operands(0));
    at.replace(id, ADDI, &operands(1));
    Some(())
}

pub(super) fn transfer(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    let is_store = at.function()[id].opcode == PseudoRV32ZdinxSD;
    let [Operand::Reg(pair), Operand::Reg(base), Operand::Imm(offset), ..] =
        *at.function().operands(id)
    else {
        return None;
    };
    let [even, odd] = halves(pair.reg.phys()?)?;
    let mut steps = [(even, offset), (odd, offset.checked_add(8)?)];
    // A load must not overwrite the base before its last use.
    if base.reg == even.into() {
        steps.reverse();
    }
    let [first, second] = steps.map(|(half, offset)| {
        let half = if is_store { Operand::read(half) } else { Operand::def(half) };
        [half, Operand::read(base.reg), Operand::Imm(offset)]
    });
    let opcode = if is_store { SD } else { LD };
    at.add(opcode, &first);
    at.replace(id, opcode, &second);
    Some(())
}
