//! Short ways to add the generic nodes whose operands are more than values.

use dagmir_core::{Constant, FloatPredicate, IntPredicate, Type};
use dagmir_dag::{Block, Value};
use dagmir_mir::machine::Opcode;

use super::Body;

impl Body<'_, '_> {
    /// A `G_FCONSTANT`, which is a `float` or a `double` as its number is.
    #[track_caller]
    pub fn fconstant(&self, number: impl Into<Constant>) -> Value {
        let number = number.into();
        self.op(Opcode::G_FCONSTANT, number.ty(), self.immediate(number))
    }

    /// A `G_ICMP`, which gives an `i1`.
    #[track_caller]
    pub fn icmp(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.op(Opcode::G_ICMP, Type::I1, (predicate, a, b))
    }

    /// A `G_FCMP`, which gives an `i1`.
    #[track_caller]
    pub fn fcmp(&self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        self.op(Opcode::G_FCMP, Type::I1, (predicate, a, b))
    }

    /// Ends the current block with a `G_BRCOND` on an `i1`, and a `G_BR`.
    #[track_caller]
    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        self.node(Opcode::G_BRCOND, (condition, then)).add();
        self.node(Opcode::G_BR, otherwise).add();
    }
}
