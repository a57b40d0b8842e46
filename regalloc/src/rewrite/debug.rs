//! Points debug instructions at where their values have gone.
//!
//! Each gets the place at its own position. When the value later moves, LLVM's pass for debug
//! values follows the copy or the spill, and ends the location if it is overwritten.

use dagmir_mir::machine::{Machine, Opcode, PhysReg, RegClass, SubRegIndex};
use dagmir_mir::{ExpressionOp, Function, InstrId, Operand, Reg, RegFlags, StackSlot};

use super::Rewriter;
use crate::lower::class_of;
use crate::point::{self, output};

impl Rewriter<'_> {
    /// `number` is that of the real instruction before it, or of the block's start.
    pub(super) fn debug_instr(&mut self, id: InstrId, number: u32) {
        let (problem, machine) = (self.problem, self.problem.registers.machine);
        for position in 0..self.function.operands(id).len() {
            let Operand::Reg(operand) = self.function.operands(id)[position] else { continue };
            let Some(reg) = operand.reg.virt() else { continue };
            let value = problem.value_at(reg, output(number));
            let range =
                point::find(self.assignment.ranges(reg), output(number), |range| range.span);
            let home = value.and(range).and_then(|range| {
                operand
                    .sub
                    .map_or(Some(range.home), |index| machine.sub_register(range.home, index))
            });
            let is_there =
                range.is_none() && is_at_start(machine, class_of(self.function, reg), operand.sub);
            let slot = value.filter(|_| is_there).and_then(|value| self.slots.holding(reg, value));
            locate(self.function, id, position, home, slot);
        }
        remove_if_lost(self.function, id);
    }
}

/// Whether a part of a register has the address of its slot.
pub(crate) fn is_at_start(machine: &Machine, class: RegClass, sub: Option<SubRegIndex>) -> bool {
    sub.is_none_or(|index| {
        machine.sub_reg_offset(index) == Some(0) && machine.class_bits(class) <= 64
    })
}

/// Points an operand at a register, or else at a slot, or else at nothing.
pub(crate) fn locate(
    function: &mut Function,
    id: InstrId,
    position: usize,
    reg: Option<PhysReg>,
    slot: Option<StackSlot>,
) {
    let slot = slot.filter(|_| reg.is_none());
    let register = Operand::reg(reg.map_or(Reg::NONE, Reg::from), RegFlags::DEBUG);
    function.operands_mut(id)[position] = slot.map_or(register, Operand::Stack);
    if let Some(slot) = slot {
        describe_memory(function, id, position, 8 * function[slot].size as i64);
    }
}

pub(crate) fn remove_if_lost(function: &mut Function, id: InstrId) {
    let is_lost = matches!(function.operands(id), [Operand::Reg(first), ..] if first.reg.is_none());
    if function[id].opcode == Opcode::DBG_PHI && is_lost {
        function.remove(id);
    }
}

/// A stack operand is an address, so the instruction has to say that the value is behind it.
fn describe_memory(function: &mut Function, id: InstrId, position: usize, bits: i64) {
    const DEREF: ExpressionOp = ExpressionOp::new(ExpressionOp::DEREF);
    let mut operands = function.operands(id).to_vec();
    match (function[id].opcode, &mut operands[..]) {
        (Opcode::DBG_PHI, _) => operands.push(Operand::Imm(bits)),
        (Opcode::DBG_VALUE, [_, directness @ Operand::Reg(_), ..]) => *directness = Operand::Imm(0),
        (Opcode::DBG_VALUE, [.., Operand::Expression(expression)]) => {
            let ops = [&[DEREF], function.expression(*expression)].concat();
            *expression = function.add_expression(ops);
        }
        (_, [_, Operand::Expression(expression), ..]) => {
            let is_own = |op: &ExpressionOp| {
                op.code == ExpressionOp::ARG && op.arguments[0] + 2 == position as u64
            };
            let ops = function
                .expression(*expression)
                .iter()
                .flat_map(|op| [Some(*op), is_own(op).then_some(DEREF)]);
            *expression = function.add_expression(ops.flatten().collect::<Vec<_>>());
        }
        _ => {}
    }
    function.set_operands(id, &operands);
}
