//! Points debug instructions at where their values have gone.
//!
//! Each gets the place at its own position. When the value later moves, LLVM's pass for debug
//! values follows the copy or the spill, and ends the location if it is overwritten.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{ExpressionOp, InstrId, Operand, Reg, RegFlags, RegOperand};

use super::Rewriter;
use crate::lower::class_of;
use crate::point::{self, output};

impl Rewriter<'_> {
    /// `number` is that of the real instruction before it, or of the block's start.
    pub(super) fn debug_instr(&mut self, id: InstrId, number: u32) {
        for position in 0..self.function.operands(id).len() {
            let Operand::Reg(operand) = self.function.operands(id)[position] else { continue };
            if operand.reg.virt().is_some() {
                let place = self.place_of(&operand, number);
                self.function.operands_mut(id)[position] =
                    place.unwrap_or(Operand::reg(Reg::NONE, RegFlags::DEBUG));
                if let Some(Operand::Stack(slot)) = place {
                    self.describe_memory(id, position, 8 * self.function[slot].size as i64);
                }
            }
        }
        let is_lost =
            |operand: &Operand| operand.as_reg().is_some_and(|operand| operand.reg.is_none());
        if self.function[id].opcode == Opcode::DBG_PHI
            && self.function.operands(id).first().is_some_and(is_lost)
        {
            self.function.remove(id);
        }
    }

    fn place_of(&self, operand: &RegOperand, number: u32) -> Option<Operand> {
        let (problem, reg, machine) =
            (self.problem, operand.reg.virt()?, self.problem.registers.machine);
        let value = problem.value_at(reg, output(number))?;
        if let Some(range) =
            point::find(self.assignment.ranges(reg), output(number), |range| range.span)
        {
            let home = operand
                .sub
                .map_or(Some(range.home), |index| machine.sub_register(range.home, index))?;
            return Some(Operand::reg(home, RegFlags::DEBUG));
        }
        let is_at_start = operand.sub.is_none_or(|index| {
            machine.sub_reg_offset(index) == Some(0)
                && machine.class_bits(class_of(self.function, reg)) <= 64
        });
        self.slots.holding(reg, value).filter(|_| is_at_start).map(Operand::Stack)
    }

    /// A stack operand is an address, so the instruction has to say that the value is behind it.
    fn describe_memory(&mut self, id: InstrId, position: usize, bits: i64) {
        const DEREF: ExpressionOp = ExpressionOp::new(ExpressionOp::DEREF);
        let mut operands = self.function.operands(id).to_vec();
        match (self.function[id].opcode, &mut operands[..]) {
            (Opcode::DBG_PHI, _) => operands.push(Operand::Imm(bits)),
            (Opcode::DBG_VALUE, [_, directness @ Operand::Reg(_), ..]) => {
                *directness = Operand::Imm(0)
            }
            (Opcode::DBG_VALUE, [.., Operand::Expression(expression)]) => {
                let ops = [&[DEREF], self.function.expression(*expression)].concat();
                *expression = self.function.add_expression(ops);
            }
            (_, [_, Operand::Expression(expression), ..]) => {
                let is_own = |op: &ExpressionOp| {
                    op.code == ExpressionOp::ARG && op.arguments[0] + 2 == position as u64
                };
                let ops = self
                    .function
                    .expression(*expression)
                    .iter()
                    .flat_map(|op| [Some(*op), is_own(op).then_some(DEREF)]);
                *expression = self.function.add_expression(ops.flatten().collect::<Vec<_>>());
            }
            _ => {}
        }
        self.function.set_operands(id, &operands);
    }
}
