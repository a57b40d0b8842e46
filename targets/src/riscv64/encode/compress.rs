//! The 16-bit forms of instructions. The table of encodings says which operands each has room for.

use dagmir_mc::Word;
use dagmir_mir::Operand::{self, Imm};
use dagmir_mir::machine::{Opcode, PhysReg, Subtarget};

use super::ENCODINGS;
use crate::riscv64::*;

#[inline]
pub(super) fn is(operand: Operand, register: PhysReg) -> bool {
    operand.as_reg().is_some_and(|it| it.reg.phys() == Some(register))
}

#[inline]
fn form(opcode: Opcode, operands: &[Operand]) -> Option<Word> {
    ENCODINGS.encode(opcode, operands).ok()
}

/// Zero as a register or as an immediate mostly makes a hint, or another instruction.
#[inline]
pub(super) fn compress(
    subtarget: &Subtarget,
    opcode: Opcode,
    operands: &[Operand],
) -> Option<Word> {
    if !subtarget.has(feature::ZCA) {
        return None;
    }
    let (a, b, c) = match *operands {
        [a, b, c, ..] => (a, b, c),
        [a, b] => (a, b, Imm(0)),
        _ if opcode == EBREAK => return form(C_EBREAK, &[]),
        _ if opcode == UNIMP => return form(C_UNIMP, &[]),
        _ => return None,
    };
    let writes =
        |source: Operand| a.as_reg().zip(source.as_reg()).is_some_and(|(a, b)| a.reg == b.reg);
    let in_place = |short| if writes(b) { form(short, &[a, b, c]) } else { None };
    let either_way =
        |short| in_place(short).or_else(|| form(short, &[a, c, b]).filter(|_| writes(c)));
    let memory = |short, on_stack| form(if is(b, X2) { on_stack } else { short }, &[a, b, c]);
    let has_doubles = || subtarget.has(feature::ZCD) || subtarget.has(feature::C);
    match opcode {
        SW => memory(C_SW, C_SWSP),
        SD => memory(C_SD, C_SDSP),
        FLD if has_doubles() => memory(C_FLD, C_FLDSP),
        FSD if has_doubles() => memory(C_FSD, C_FSDSP),
        JALR if c != Imm(0) || is(b, X0) => None,
        JALR if is(a, X0) => form(C_JR, &[b]),
        JALR if is(a, X1) => form(C_JALR, &[b]),
        ADDI if is(a, X0) && is(b, X0) && c == Imm(0) => form(C_NOP, &[]),
        _ if is(a, X0) => None,
        LW => memory(C_LW, C_LWSP),
        LD => memory(C_LD, C_LDSP),
        LUI if !is(a, X2) => form(C_LUI, &[a, b]),
        ADDI | ADDIW if is(b, X0) => form(C_LI, &[a, c]),
        ADDI if c == Imm(0) => form(C_MV, &[a, b]),
        ADDI if is(b, X2) && !is(a, X2) => form(C_ADDI4SPN, &[a, b, c]),
        ADDI => in_place(C_ADDI).or_else(|| in_place(C_ADDI16SP)),
        ADDIW => in_place(C_ADDIW),
        ADD if is(b, X0) && is(c, X0) => None,
        ADD if is(b, X0) => form(C_MV, &[a, c]),
        ADD if is(c, X0) => form(C_MV, &[a, b]),
        ADD => either_way(C_ADD),
        ADDW => either_way(C_ADDW),
        AND => either_way(C_AND),
        OR => either_way(C_OR),
        XOR => either_way(C_XOR),
        SUB => in_place(C_SUB),
        SUBW => in_place(C_SUBW),
        SLLI if c != Imm(0) => in_place(C_SLLI),
        SRLI if c != Imm(0) => in_place(C_SRLI),
        SRAI if c != Imm(0) => in_place(C_SRAI),
        ANDI if c != Imm(255) => in_place(C_ANDI),
        _ if !subtarget.has(feature::ZCB) => None,
        LBU => form(C_LBU, operands),
        LHU => form(C_LHU, operands),
        LH => form(C_LH, operands),
        SB => form(C_SB, operands),
        SH => form(C_SH, operands),
        MUL => either_way(C_MUL),
        ANDI => in_place(C_ZEXT_B),
        XORI if c == Imm(-1) => in_place(C_NOT),
        ADD_UW if is(c, X0) => in_place(C_ZEXT_W),
        SEXT_B => in_place(C_SEXT_B),
        SEXT_H => in_place(C_SEXT_H),
        ZEXT_H_RV64 => in_place(C_ZEXT_H),
        _ => None,
    }
}
