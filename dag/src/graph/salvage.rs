//! Describes variables by what stays, where selection is likely to fold their values away.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{self as mir, ExpressionOp};

use super::Graph;
use crate::{Abi, DebugFlags, Location, Op, Operand, ValueId};

impl Graph {
    /// Has each debug value of a constant, or of an address in a stack object, name that and not
    /// its node.
    pub fn salvage_debug_values(&mut self) {
        if self.store.pools.locations.is_empty() {
            return;
        }
        for block in 0..self.blocks.len() {
            for position in 0..self.blocks[block].debug_values.len() {
                let described = self.blocks[block].debug_values[position];
                for at in described.locations.range() {
                    let Location::Value(value) = self.store.pools.locations[at] else { continue };
                    let Some((leaf, offset)) = self.as_leaf(value) else { continue };
                    if offset != 0 {
                        if !(described.flags - DebugFlags::IN_ORDER).is_empty() {
                            continue;
                        }
                        let moved = self.offset_first(described.expression, offset);
                        self.blocks[block].debug_values[position].expression = moved;
                    }
                    self.store.pools.locations[at] = Location::Leaf(leaf);
                }
            }
        }
    }

    /// The leaf that a value is, with bytes to add to it.
    fn as_leaf(&self, value: ValueId) -> Option<(mir::Operand, u64)> {
        let plain = |value: Operand| {
            let node = &self.store[self.store[self.resolve(value.as_value()?)].node];
            match (node.op, self.store.operands(node)) {
                (Op::Instr(Opcode::G_CONSTANT), [number]) => {
                    number.as_integer().map(mir::Operand::Imm)
                }
                (
                    Op::Instr(Opcode::G_FRAME_INDEX) | Op::Abi(Abi::Address),
                    &[Operand::Leaf(slot @ mir::Operand::Stack(_))],
                ) => Some(slot),
                _ => None,
            }
        };
        let node = &self.store[self.store[self.resolve(value)].node];
        match (node.op, self.store.operands(node)) {
            (Op::Instr(Opcode::G_PTR_ADD), &[base, offset]) => {
                Some((plain(base)?, plain(offset)?.as_imm()?.try_into().ok()?))
            }
            _ => Some((plain(Operand::Value(value))?, 0)),
        }
    }

    fn offset_first(&mut self, expression: mir::Expression, offset: u64) -> mir::Expression {
        let old = self.shell().expression(expression);
        let mut ops =
            vec![ExpressionOp { code: ExpressionOp::PLUS_UCONST, arguments: [offset, 0] }];
        if old.iter().all(|op| op.code == ExpressionOp::FRAGMENT) {
            ops.push(ExpressionOp::new(ExpressionOp::STACK_VALUE));
        }
        ops.extend(old);
        self.store.shell.add_expression(ops)
    }
}
