//! AArch64's part in emission.

use dagmir_dag::ErrorKind;
use dagmir_emitter::{Accepted, Emitted, Extension, Hooks};
use dagmir_mir::Operand::{Imm, Reg, Stack};
use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{BlockId, Function, Instr, InstrId, Operand, RegFlags, RegOperand};

use super::*;

pub(super) struct Emission;

/// The bit of a mode switch's first operand that stands for streaming mode.
const STREAMING_MODE: i64 = 1;

#[allow(non_upper_case_globals)]
impl Hooks for Emission {
    fn accepted(&self, _: &Subtarget, opcode: Opcode, position: usize) -> Option<Accepted> {
        super::encode::accepted(opcode, position)
    }

    fn adjust(&self, Emitted { function, instr, .. }: Emitted<'_>) -> Result<(), ErrorKind> {
        match (function[instr].opcode, function.operands(instr)) {
            (MSRpstatesvcrImm1 | MSRpstatePseudo, _) => adjust_mode_switch(function, instr),
            // The address of a scalable object depends on the vector length.
            (ADDXri | SUBXri, operands @ &[_, Stack(slot), ..])
                if function[slot].stack.is_scalable()
                    && function.has_target_fact("hasStreamingModeChanges") =>
            {
                let operands = [operands, &[Operand::reg(VG, RegFlags::IMPLICIT)]].concat();
                function.set_operands(instr, &operands);
            }
            _ => {}
        }
        Ok(())
    }

    fn extension(&self, function: &Function, instr: InstrId) -> Option<Extension> {
        let widens_word = matches!(
            (function[instr].opcode, function.operands(instr)),
            (SBFMXri | UBFMXri, [_, _, Imm(0), Imm(31), ..])
        );
        widens_word.then_some(Extension { input: 1, part: sub_reg::SUB_32 })
    }

    fn move_source(&self, function: &Function, instr: InstrId) -> Option<RegOperand> {
        match (function[instr].opcode, function.operands(instr)) {
            (ORRWrs | ORRXrs, &[_, Reg(zero), Reg(source), Imm(0), ..])
                if matches!(zero.reg.phys(), Some(WZR | XZR)) =>
            {
                Some(source)
            }
            _ => None,
        }
    }

    fn append_no_op(&self, function: &mut Function, block: BlockId) -> Option<InstrId> {
        Some(function.append(block, Instr::new(HINT), &[Imm(0)]))
    }
}

/// A switch has a register mask, and so has gained defs of the integer registers read after it.
/// It leaves those alone, but may change the vector length.
fn adjust_mode_switch(function: &mut Function, instr: InstrId) {
    let machine = function.machine();
    let is_integer =
        |reg| [class::GPR32, class::GPR64].iter().any(|&of| machine.class_contains(of, reg));
    let is_false_def = |def: &RegOperand| {
        def.flags.contains(RegFlags::IMPLICIT_DEF) && def.reg.phys().is_some_and(is_integer)
    };
    let mut operands = function.operands(instr).to_vec();
    operands.retain(|operand| !operand.as_reg().is_some_and(is_false_def));
    if matches!(operands[..], [Imm(field), ..] if field & STREAMING_MODE != 0) {
        operands.push(Operand::reg(VG, RegFlags::IMPLICIT));
        operands.extend([VG, FPMR].map(|reg| Operand::reg(reg, RegFlags::IMPLICIT_DEF)));
    }
    function.set_operands(instr, &operands);
}
