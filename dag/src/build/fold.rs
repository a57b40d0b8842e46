//! Looks through what a frontend has just built, where rules would need it in another form.

use dagmir_core::{IntPredicate, Type};
use dagmir_mir as mir;
use dagmir_mir::machine::Opcode;

use super::{Builder, Value};
use crate::{Graph, Op, Operand};

impl Builder<'_> {
    /// The number that a value is, if that is a `G_CONSTANT` of up to 64 bits. It is as it was
    /// given to that node, which [`Builder::number`] does with its sign extended.
    #[track_caller]
    pub fn integer_of(&self, value: Value) -> Option<i64> {
        self.with_operands(value, Opcode::G_CONSTANT, |_, all| all.first()?.as_integer())?
    }

    /// The same address as a `G_PTR_ADD`, if it is a sum. Addressing modes match only that.
    #[track_caller]
    pub(super) fn as_pointer(&self, address: Value) -> Value {
        match self.built_operands(address, Opcode::G_ADD) {
            Some(operands @ [Operand::Value(_), Operand::Value(_)]) => {
                self.add_plain(Opcode::G_PTR_ADD, Type::I64, &operands, Default::default())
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
        let own = |operand: Operand| Some(Value { tag: self.tag, id: operand.as_value()? });
        let [condition] = self.built_operands(a, Opcode::G_ZEXT)?;
        let ([number], condition) = (self.built_operands(b, Opcode::G_CONSTANT)?, own(condition)?);
        if number.as_integer()? != 0 || self.type_of(condition) != Type::I1 {
            return None;
        }
        match (predicate, self.built_operands(condition, Opcode::G_ICMP)) {
            (IntPredicate::Ne, _) => Some(condition),
            (IntPredicate::Eq, Some([Operand::Leaf(mir::Operand::IntPredicate(first)), x, y])) => {
                Some(self.op(Opcode::G_ICMP, Type::I1, (opposite(first), own(x)?, own(y)?)))
            }
            _ => None,
        }
    }

    /// The operands of a value's node, if that has this opcode. An editor's may be due to be replaced.
    #[inline]
    fn built_operands<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Operand; N]> {
        let operands = self.with_operands(value, opcode, |_, all| all.try_into().ok())?;
        operands.filter(|_| self.state.borrow().cursor.is_none())
    }

    /// What `read` gives for the operands of a value's node, if that has this opcode.
    #[inline]
    pub(super) fn with_operands<T>(
        &self,
        value: Value,
        opcode: Opcode,
        read: impl FnOnce(&Graph, &[Operand]) -> T,
    ) -> Option<T> {
        let (id, graph) = (self.own(value)?, &self.state.borrow().graph);
        let node = &graph.store[graph.store[graph.resolve(id)].node];
        (node.op == Op::Instr(opcode)).then(|| read(graph, graph.store.operands(node)))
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
