//! Short ways to add the generic nodes whose operands are more than values.

use dagmir_core::{Constant, FloatPredicate, IntPredicate, Type};
use dagmir_mir::machine::Opcode;

use super::{Block, Builder, Input, Value};
use crate::Abi;

impl Builder<'_> {
    /// A `G_FCONSTANT`, which is a `float` or a `double` as its number is.
    #[track_caller]
    pub fn fconstant(&self, number: impl Into<Constant>) -> Value {
        let number = number.into();
        self.op(Opcode::G_FCONSTANT, number.ty(), self.immediate(number))
    }

    /// A `G_ICMP`, which gives an `i1`, or a vector of them for vectors.
    #[track_caller]
    pub fn icmp(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.op(Opcode::G_ICMP, self.type_of(a).with_element(Type::I1), (predicate, a, b))
    }

    /// A `G_FCMP`, which gives the same.
    #[track_caller]
    pub fn fcmp(&self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        self.op(Opcode::G_FCMP, self.type_of(a).with_element(Type::I1), (predicate, a, b))
    }

    /// Ends the current block with a `G_BRCOND` on an `i1`, and a `G_BR`.
    #[track_caller]
    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        self.node(Opcode::G_BRCOND, (condition, then)).add();
        self.node(Opcode::G_BR, otherwise).add();
    }

    /// Ends the current block by going to the case whose number an integer is, or else to `default`.
    /// Lowering chooses among jump tables, comparisons and bit tests.
    #[track_caller]
    pub fn switch(&self, on: Value, cases: &[(i64, Block)], default: Block) {
        let cases =
            Vec::from_iter(cases.iter().map(|&(number, to)| [Input::from(number), to.into()]));
        self.abi(Abi::Switch, None, (on, default, cases));
    }
}
