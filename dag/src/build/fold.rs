//! Looks through what a frontend has just built, where rules would need it in another form.

use dagmir_core::{IntPredicate, Type};
use dagmir_mir as mir;
use dagmir_mir::machine::Opcode;
use smallvec::SmallVec;

use super::{Builder, Value};
use crate::{Op, Operand};

impl Builder<'_> {
    /// The same address as a `G_PTR_ADD`, if it is a sum. Addressing modes match only that.
    #[track_caller]
    pub(super) fn as_pointer(&self, address: Value) -> Value {
        match self.operands_of(address, Opcode::G_ADD).as_deref() {
            Some(&[Operand::Value(base), Operand::Value(offset)]) => {
                let operands = [base, offset].map(|id| Value { tag: self.tag, id });
                self.op(Opcode::G_PTR_ADD, Type::I64, operands)
            }
            _ => address,
        }
    }

    /// The outcome of comparing a widened condition with zero, as languages with no `i1` do.
    #[track_caller]
    pub(super) fn as_condition(
        &self,
        predicate: IntPredicate,
        [a, b]: [Value; 2],
    ) -> Option<Value> {
        let own = |operand: &Operand| Some(Value { tag: self.tag, id: operand.as_value()? });
        let condition = own(self.operands_of(a, Opcode::G_ZEXT)?.first()?)?;
        let number = self.operands_of(b, Opcode::G_CONSTANT)?.first()?.as_integer()?;
        if number != 0 || self.type_of(condition) != Type::I1 {
            return None;
        }
        match (predicate, self.operands_of(condition, Opcode::G_ICMP).as_deref()) {
            (IntPredicate::Ne, _) => Some(condition),
            (IntPredicate::Eq, Some([Operand::Leaf(mir::Operand::IntPredicate(first)), x, y])) => {
                Some(self.op(Opcode::G_ICMP, Type::I1, (opposite(*first), own(x)?, own(y)?)))
            }
            _ => None,
        }
    }

    /// The operands of a value's node, if that has this opcode. An editor's may have been replaced.
    fn operands_of(&self, value: Value, opcode: Opcode) -> Option<SmallVec<[Operand; 3]>> {
        let (id, state) = (self.own(value)?, self.state.borrow());
        let (graph, node) = (&state.graph, state.graph.store[id].node);
        let is_wanted = graph.store[node].op == Op::Instr(opcode) && state.cursor.is_none();
        is_wanted.then(|| graph.operands(node).collect())
    }
}

fn opposite(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        Eq => Ne,
        Ne => Eq,
        Ugt => Ule,
        Ule => Ugt,
        Uge => Ult,
        Ult => Uge,
        Sgt => Sle,
        Sle => Sgt,
        Sge => Slt,
        Slt => Sge,
    }
}
