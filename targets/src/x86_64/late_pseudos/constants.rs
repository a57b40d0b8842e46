//! The pseudos that put a constant in a register.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{InstrId, Operand, RegFlags};
use dagmir_passes::Cursor;

use super::super::*;
use super::from_itself;

pub(super) fn expand(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    let function = at.function();
    let (opcode, def) = (function[id].opcode, *function.operands(id).first()?);
    match opcode {
        MOV32r0 => from_itself(at, id, XOR32rr),
        MOV32r1 => at.replace(id, MOV32ri, &[def, Operand::Imm(1)]),
        MOV32r_1 => at.replace(id, MOV32ri, &[def, Operand::Imm(-1)]),
        MOV32ri64 => {
            let value = function.operands(id)[1];
            let value = value.as_imm().map_or(value, |bits| Operand::Imm((bits as i32).into()));
            through_part(at, id, MOV32ri, sub_reg::SUB_32BIT, |part| [Operand::def(part), value])?;
        }
        V_SET0 | FsFLD0SH | FsFLD0SS | FsFLD0SD | FsFLD0F128 | AVX512_128_SET0
        | AVX512_FsFLD0SH | AVX512_FsFLD0SS | AVX512_FsFLD0SD | AVX512_FsFLD0F128 => {
            let opcode = zeroing(at, def.as_reg()?.reg.phys()?)?;
            from_itself(at, id, opcode);
        }
        // Writing the low part with a VEX or EVEX prefix clears the rest.
        AVX_SET0 | AVX512_256_SET0 | AVX512_512_SET0 => {
            let low = machine().sub_register(def.as_reg()?.reg.phys()?, sub_reg::SUB_XMM)?;
            let (opcode, input) = (zeroing(at, low)?, Operand::reg(low, RegFlags::UNDEF));
            through_part(at, id, opcode, sub_reg::SUB_XMM, |part| {
                [Operand::def(part), input, input]
            })?;
        }
        V_SETALLONES if function.subtarget().has(feature::AVX) => from_itself(at, id, VPCMPEQDrr),
        V_SETALLONES => from_itself(at, id, PCMPEQDrr),
        AVX2_SETALLONES => from_itself(at, id, VPCMPEQDYrr),
        MMX_SET0 => from_itself(at, id, MMX_PXORrr),
        KSET0B => from_itself(at, id, KXORBkk),
        KSET0W => from_itself(at, id, KXORWkk),
        KSET0D => from_itself(at, id, KXORDkk),
        KSET0Q => from_itself(at, id, KXORQkk),
        KSET1B => from_itself(at, id, KXNORBkk),
        KSET1W => from_itself(at, id, KXNORWkk),
        KSET1D => from_itself(at, id, KXNORDkk),
        KSET1Q => from_itself(at, id, KXNORQkk),
        _ => {}
    }
    Some(())
}

fn zeroing(at: &mut Cursor<'_>, reg: PhysReg) -> Option<Opcode> {
    let subtarget = at.function().subtarget();
    match machine().class_contains(class::VR128, reg) {
        true if subtarget.has(feature::AVX) => Some(VXORPSrr),
        true => Some(XORPSrr),
        false => subtarget.has(feature::AVX512VL).then_some(VPXORDZ128rr),
    }
}

/// Makes `id` an instruction that writes a part of its register, and thereby all of it.
fn through_part<const N: usize>(
    at: &mut Cursor<'_>,
    id: InstrId,
    opcode: Opcode,
    index: dagmir_mir::machine::SubRegIndex,
    operands: impl FnOnce(PhysReg) -> [Operand; N],
) -> Option<()> {
    let function = at.function();
    let whole = function.operands(id)[0].as_reg()?.reg.phys()?;
    let (explicit, mut all) =
        (operands(machine().sub_register(whole, index)?), [Operand::Imm(0); 4]);
    all[..N].copy_from_slice(&explicit);
    all[N] = Operand::reg(whole, RegFlags::IMPLICIT_DEF);
    at.replace(id, opcode, &all[..=N]);
    Some(())
}
