//! RISC-V's part in emission.

use dagmir_dag::ErrorKind;
use dagmir_emitter::{Accepted, Emitted, Hooks};
use dagmir_mir::Operand::{Imm, Reg};
use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{BlockId, Function, Instr, InstrId, Operand, RegFlags, RegOperand};

use super::*;

pub(super) struct Emission;

const DYNAMIC_ROUNDING: Operand = Imm(rounding::DYN as i64);

impl Hooks for Emission {
    fn accepted(&self, _: &Subtarget, opcode: Opcode, position: usize) -> Option<Accepted> {
        super::encode::accepted(opcode, position)
    }

    fn adjust(&self, Emitted { function, instr, .. }: Emitted<'_>) -> Result<(), ErrorKind> {
        let rounding = function.descriptor(instr).operand_named("rm");
        let operands = function.operands_mut(instr);
        let regs = operands.iter_mut().filter_map(Operand::as_reg_mut);
        // Defs come before uses. Nothing is glued to a def, yet later instructions depend on it.
        if let Some(mode) = regs.into_iter().find(|operand| operand.reg == FRM.into()) {
            mode.flags -= RegFlags::DEAD;
        } else if rounding.is_some_and(|position| operands[position] == DYNAMIC_ROUNDING) {
            let operands = [operands, &[Operand::reg(FRM, RegFlags::IMPLICIT)][..]].concat();
            function.set_operands(instr, &operands);
        }
        Ok(())
    }

    #[allow(non_upper_case_globals)]
    fn move_source(&self, function: &Function, instr: InstrId) -> Option<RegOperand> {
        let is_zero = |operand: RegOperand| operand.reg == X0.into();
        match (function[instr].opcode, function.operands(instr)) {
            (ADDI, &[_, Reg(source), Imm(0), ..]) => Some(source),
            (ADD | OR | XOR, &[_, Reg(zero), Reg(source), ..]) if is_zero(zero) => Some(source),
            (ADD | OR | XOR | SUB, &[_, Reg(source), Reg(zero), ..]) if is_zero(zero) => {
                Some(source)
            }
            (FSGNJ_H | FSGNJ_S | FSGNJ_D, &[_, Reg(value), Reg(sign), ..]) => {
                Some(value).filter(|value| value.reg == sign.reg)
            }
            _ => None,
        }
    }

    fn append_no_op(&self, function: &mut Function, block: BlockId) -> Option<InstrId> {
        Some(function.append(
            block,
            Instr::new(ADDI),
            &[Operand::def(X0), Operand::read(X0), Imm(0)],
        ))
    }
}
