//! `invoke`, `landingpad` and `resume`.

use dagmir_core::Type;
use dagmir_dag::{Block, Clause, Input, SignatureId, Value};
use dagmir_mir::machine::Opcode;

use super::{Held, Outcome, Reader};
use crate::Result;
use crate::constant::Const;
use crate::types::Ty;

/// What has become of a block that ends in an `invoke`.
#[derive(Clone, Copy)]
pub(super) struct Invoke {
    /// The block that has the results, and that goes on to `normal`.
    pub(super) returned: Block,
    pub(super) normal: Block,
}

impl Reader<'_, '_, '_> {
    /// Reads what follows an `invoke`'s attributes, and adds the call.
    pub(super) fn invoke(
        &mut self,
        signature: SignatureId,
        results: &[Type],
        call: (Input, &[Value]),
    ) -> Result<Vec<Value>> {
        self.p.lex.expect_word("to")?;
        let normal = self.label()?;
        self.p.lex.expect_word("unwind")?;
        let (pad, from) = (self.label()?, self.f.current_block());
        let values = self.f.invoke_node(signature, results, call, pad);
        self.invokes.insert(from, Invoke { returned: self.f.current_block(), normal });
        self.f.node(Opcode::G_BR, normal).add();
        self.has_ended = true;
        Ok(values)
    }

    pub(super) fn landing_pad(&mut self) -> Outcome {
        let ty = self.p.ty()?;
        self.expect_exception(ty)?;
        let personality = self.heading.personality.as_ref();
        let personality =
            personality.ok_or_else(|| self.invalid("this function has no `personality`"))?;
        let personality = self.symbol_in(personality)?;
        let cleans_up = self.eat_clause("cleanup");
        // A filter has a list, and a catch has one type or none.
        let mut read: Vec<(bool, Vec<Input>)> = Vec::new();
        while let Some(word) = ["catch", "filter"].into_iter().find(|word| self.eat_clause(word)) {
            let types = match self.p.typed_constant()?.1 {
                Const::Int(0) => Ok(Vec::new()),
                Const::Members(all) if word == "filter" => {
                    all.iter().map(|ty| self.symbol_in(ty)).collect()
                }
                ty => self.symbol_in(&ty).map(|ty| vec![ty]),
            };
            read.push((word == "filter", types?));
        }
        let clauses = read.iter().map(|(is_filter, types)| match is_filter {
            true => Clause::Filter(types),
            false => Clause::Catch(types.first().copied()),
        });
        let clauses = Vec::from_iter(clauses.chain(cleans_up.then_some(Clause::Cleanup)));
        let values = self.f.landing_pad(personality, &clauses);
        Ok((ty, self.hold(ty, &values)))
    }

    pub(super) fn resume(&mut self) -> Outcome {
        let (ty, values) = self.typed_values()?;
        self.expect_exception(ty)?;
        self.f.resume(values[0]);
        Ok(self.unreachable())
    }

    /// Reads the arguments of `llvm.eh.typeid.for`.
    pub(super) fn type_id(&mut self) -> Outcome {
        self.p.lex.expect(b'(')?;
        self.p.ty()?;
        self.p.parameter_attributes()?;
        let ty = match self.p.constant(Ty::POINTER)? {
            Const::Int(0) => None,
            ty => Some(self.symbol_in(&ty)?),
        };
        self.p.lex.expect(b')')?;
        self.p.function_attributes(false)?;
        Ok((Ty::Number(Type::I32), Held::Value(self.int(Type::I32, self.f.type_id(ty).into()))))
    }

    /// Passes a word, unless it is the label of the next block.
    fn eat_clause(&mut self, word: &str) -> bool {
        let mut after = self.p.lex;
        after.eat_word(word) && after.peek() != b':' && self.p.lex.eat_word(word)
    }

    fn expect_exception(&self, ty: Ty) -> Result<()> {
        match *self.leaves(ty)? {
            [(_, Type::I64), (_, Type::I32)] => Ok(()),
            _ => Err(self.unsupported("an exception that is no `{ ptr, i32 }`")),
        }
    }

    fn symbol_in(&self, constant: &Const) -> Result<Input> {
        match *constant {
            Const::Global(id, 0) => Ok(self.global_symbol(id)),
            _ => Err(self.unsupported("a personality or a caught type that is no global")),
        }
    }
}
