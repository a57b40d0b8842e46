//! The pseudo instructions of AArch64 that go before allocation.

#![allow(non_upper_case_globals)]

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, Operand, RegFlags, RegOperand};
use dagmir_passes::{Cursor, Pseudos, Select, Unexpanded};

use super::*;

pub(super) struct Expansion;

impl Pseudos for Expansion {
    #[inline]
    fn is_pending(&self, function: &Function, id: InstrId) -> bool {
        match function[id].opcode {
            Opcode::COPY => copies_flags_as_word(function, id),
            Opcode::STATEPOINT => function.effects(id).defs().all(|def| def != LR),
            opcode => matches!(
                opcode,
                InOutZAUsePseudo
                    | RequiresZASavePseudo
                    | RequiresZT0SavePseudo
                    | SMEStateAllocPseudo
            ),
        }
    }

    fn is_ready(&self, opcode: Opcode) -> bool {
        matches!(opcode, PAC | CATCHRET)
    }

    fn expand(&self, function: &mut Function, pending: &[InstrId]) -> Result<(), Unexpanded> {
        for &id in pending {
            match function[id].opcode {
                Opcode::COPY => widen_copy(function, id),
                // Its call sets the link register while the recorded values are still needed.
                Opcode::STATEPOINT => {
                    let flags = RegFlags::IMPLICIT_DEF | RegFlags::DEAD | RegFlags::EARLY_CLOBBER;
                    let operands = [function.operands(id), &[Operand::reg(LR, flags)]].concat();
                    function.set_operands(id, &operands);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn select(&self, function: &Function, id: InstrId) -> Option<Select> {
        (function[id].opcode == F128CSEL).then(|| {
            let condition = function.operands(id)[3..4].to_vec();
            Select { branch: Bcc, condition, destination: 1, taken: 1, otherwise: 2 }
        })
    }
}

/// Flags are an `i32`, but `mrs` and `msr` take only whole registers.
fn copies_flags_as_word(function: &Function, copy: InstrId) -> bool {
    let [Operand::Reg(to), Operand::Reg(from), ..] = function.operands(copy) else { return false };
    [(to, from), (from, to)].into_iter().any(|(flags, other)| {
        let class = || other.reg.virt().and_then(|reg| function.vregs.class(reg));
        flags.reg == NZCV.into() && class().is_some_and(|class| machine().class_bits(class) == 32)
    })
}

fn widen_copy(function: &mut Function, copy: InstrId) {
    let [to @ Operand::Reg(RegOperand { reg, .. }), from, ..] = *function.operands(copy) else {
        return;
    };
    let mut at = Cursor::before(function, copy);
    let source = if reg == NZCV.into() {
        let rest = Operand::read(at.compute(Opcode::IMPLICIT_DEF, class::GPR64, &[]));
        let inputs = [rest, from, Operand::SubRegIndex(sub_reg::SUB_32)];
        Operand::read(at.compute(Opcode::INSERT_SUBREG, class::GPR64, &inputs))
    } else {
        let mut low =
            RegOperand::new(at.compute(Opcode::COPY, class::GPR64, &[from]), RegFlags::empty());
        low.sub = Some(sub_reg::SUB_32);
        Operand::Reg(low)
    };
    function.set_operands(copy, &[to, source]);
}
