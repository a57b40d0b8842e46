//! The changes that emission makes to debug expressions.

use dagmir_dag::{DebugFlags, DebugValue};
use dagmir_mir::{Constant, Expression, ExpressionOp, Operand, Type};

use crate::emission::Emission;

const FIRST_ARGUMENT: ExpressionOp = ExpressionOp::new(ExpressionOp::ARG);
const DEREF: ExpressionOp = ExpressionOp::new(ExpressionOp::DEREF);

impl Emission<'_> {
    fn changed(
        &mut self,
        old: Expression,
        change: impl FnOnce(&mut Vec<ExpressionOp>),
    ) -> Expression {
        let ops = &mut self.buffers.debug.expression;
        ops.clear();
        ops.extend(self.out.expression(old));
        change(ops);
        self.out.add_expression(ops.iter().copied())
    }

    /// The expression that is only its first location.
    #[inline]
    fn first_argument(&mut self) -> Expression {
        *self
            .buffers
            .debug
            .first_argument
            .get_or_insert_with(|| self.out.add_expression([FIRST_ARGUMENT]))
    }

    /// Only which part of the variable is meant.
    pub(super) fn fragment_of(&mut self, expression: Expression) -> Expression {
        self.changed(expression, |ops| ops.retain(|op| op.code == ExpressionOp::FRAGMENT))
    }

    /// A `DBG_INSTR_REF` is always a list, and never indirect.
    pub(super) fn referring_expression(&mut self, value: &DebugValue) -> Expression {
        if value.flags.contains(DebugFlags::LIST) {
            return value.expression;
        }
        if !value.flags.contains(DebugFlags::INDIRECT)
            && self.out.expression(value.expression).is_empty()
        {
            return self.first_argument();
        }
        self.changed(value.expression, |ops| {
            if value.flags.contains(DebugFlags::INDIRECT) {
                let closing = [ExpressionOp::STACK_VALUE, ExpressionOp::FRAGMENT];
                let end = ops.iter().position(|op| closing.contains(&op.code));
                ops.insert(end.unwrap_or(ops.len()), DEREF);
            }
            if ops.iter().all(|op| op.code != ExpressionOp::ARG) {
                ops.insert(0, FIRST_ARGUMENT);
            }
        })
    }

    /// The same for an argument, whose indirection comes first.
    pub(super) fn argument_expression(&mut self, value: &DebugValue) -> Expression {
        if value.flags.contains(DebugFlags::LIST) {
            return value.expression;
        }
        let deref = value.flags.contains(DebugFlags::INDIRECT).then_some(DEREF);
        let start = [FIRST_ARGUMENT].into_iter().chain(deref);
        self.changed(value.expression, |ops| drop(ops.splice(..0, start)))
    }

    /// Applies the conversions that `expression` starts with to an integer, and takes them off.
    pub(super) fn fold_conversions(
        &mut self,
        expression: &mut Expression,
        leaf: Operand,
    ) -> Operand {
        let ops = self.out.expression(*expression);
        let count = ops.iter().take_while(|op| op.code == ExpressionOp::CONVERT).count();
        let start = match leaf {
            _ if count == 0 => None,
            Operand::Int { bits, value } => Some((u64::from(bits), i128::from(value))),
            Operand::Imm(value) => Some((64, value.into())),
            Operand::Wide(id) => {
                self.out.wide(id).and_then(|it| Some((it.ty().bits()?.into(), it.signed()?)))
            }
            _ => None,
        };
        let folded = start.and_then(|start| ops[..count].iter().try_fold(start, converted));
        let Some((bits, value)) = folded else { return leaf };
        *expression = self.changed(*expression, |ops| drop(ops.drain(..count)));
        let number = Type::integer(bits as u32).and_then(|ty| Constant::scalar(ty, value as u128));
        number.and_then(|number| self.out.immediate(number)).unwrap_or(leaf)
    }
}

/// An integer's width and sign-extended value after a conversion, up to 128 bits.
fn converted((bits, value): (u64, i128), op: &ExpressionOp) -> Option<(u64, i128)> {
    let [new_bits, encoding] = op.arguments;
    let spare = |bits: u64| (1..=128).contains(&bits).then(|| 128 - bits);
    let extended = match encoding {
        ExpressionOp::SIGNED => value,
        _ => ((value as u128) << spare(bits)? >> spare(bits)?) as i128,
    };
    Some((new_bits, extended << spare(new_bits)? >> spare(new_bits)?))
}
