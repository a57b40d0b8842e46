//! Replaces each ABI node by what its operands ask for.

use dagmir_core::{CType, Locality, Type};
use dagmir_dag::{Abi, Input, Opened, Operand, Value};
use dagmir_mir::{self as mir, AddressKind, JumpTableKind};

use crate::driver::{Lowering, Values};
use crate::{Callee, ThreadLocal};

impl Lowering<'_, '_> {
    /// What takes the places of the node's results, unless there has been a mistake.
    pub(crate) fn abi(&self, op: Abi, node: &Opened) -> Option<Values> {
        use mir::Operand::{Address, Block, Imm, JumpTable, Stack};
        let (f, sequences, inputs) = (self.f, self.sequences, &*node.operands);
        let last = inputs.last().and_then(|&input| leaf(input));
        let one = |value: Value| Some([value].into_iter().collect());
        let has_usual_tables =
            || f.graph().shell().jump_tables.kind == Some(JumpTableKind::LabelDifference32);
        match (op, inputs, last, &*node.results) {
            (Abi::Argument, [_], Some(Imm(position)), &[ty]) => {
                return one(self.argument(position, ty)?);
            }
            (Abi::Call(id), [callee, arguments @ ..], _, results) => {
                return self.call(
                    self.callee(*callee)?,
                    &f.signature(id)?,
                    &self.values(arguments)?,
                    results,
                );
            }
            (Abi::TailCall(id), [callee, arguments @ ..], _, []) => {
                self.tail_call(self.callee(*callee)?, &f.signature(id)?, &self.values(arguments)?)?;
            }
            (Abi::SiblingCall(id), [callee, arguments @ ..], _, []) => {
                self.sibling_call(
                    self.callee(*callee)?,
                    &f.signature(id)?,
                    &self.values(arguments)?,
                )?;
            }
            (Abi::Return, _, _, []) => self.ret(&self.values(inputs)?)?,
            (Abi::Address, &[slot], Some(Stack(_)), [Type::I64]) => {
                return one(sequences.slot_address(f, slot));
            }
            (Abi::Address, &[symbol], Some(Address { kind, name, .. }), [Type::I64])
                if is_symbol(symbol) =>
            {
                let locality = (kind == AddressKind::Global)
                    .then(|| f.with_text(name, |name| self.globals.locality(name)));
                return one(match locality {
                    Some(Locality::ThreadLocal) => self.thread_local(symbol)?,
                    _ => sequences.address(f, symbol, locality == Some(Locality::Local)),
                });
            }
            (Abi::LoadConstant, &[constant], _, &[ty @ (Type::F32 | Type::F64)])
                if matches!(constant.as_operand(), Some(Operand::Constant { .. })) =>
            {
                return one(sequences.load_constant(f, constant, ty));
            }
            (Abi::Jump, &[block], Some(Block(..)), []) => sequences.jump(f, block),
            (Abi::JumpThrough, &[index, table], Some(JumpTable(..)), []) if has_usual_tables() => {
                let index = self.widen(self.values(&[index])?[0], CType::ULong, "the index");
                sequences.jump_through(f, index, table);
            }
            (Abi::Switch, _, _, []) if self.switch(inputs).is_some() => {}
            (Abi::VaCopy, [_, _], _, [])
                if let Some(&[to, from]) = self.addresses(inputs).as_deref() =>
            {
                self.va_copy(self.number(to), self.number(from))?;
            }
            (Abi::FrameAddress, [], _, [Type::I64]) => return one(self.frame_address()?),
            (Abi::ReturnAddress, [], _, [Type::I64]) => return one(self.return_address()),
            (Abi::LandingPad, [], _, [Type::I64, Type::I64]) => return self.land(),
            (Abi::ProtectStack, [_], Some(Imm(0..)), []) => {}
            _ => return self.refuse(usage(op)),
        }
        Some(Values::new())
    }

    fn land(&self) -> Option<Values> {
        let registers = self.convention.exception_registers();
        let registers = registers.or_else(|| self.refuse("this target has no exceptions"))?;
        Some(registers.into_iter().map(|reg| self.f.pad_live_in(reg, Type::I64)).collect())
    }

    fn thread_local(&self, symbol: Input) -> Option<Value> {
        match self.sequences.thread_local(self.f, symbol) {
            Some(ThreadLocal::Address(address)) => Some(address),
            Some(ThreadLocal::Index(index)) => Some(
                self.call_runtime("__tls_get_addr", Some(Type::I64), &[self.number(index)])?.value,
            ),
            None => self.refuse("this target has no thread-local variables"),
        }
    }

    fn callee(&self, input: Input) -> Option<Callee> {
        let named = is_symbol(input).then_some(Callee::Named(input));
        (input.as_value().map(Callee::Computed).or(named))
            .or_else(|| self.refuse("a callee is a value or a symbol"))
    }

    fn values(&self, inputs: &[Input]) -> Option<Values> {
        let (mut values, why) =
            (Values::new(), "only values can be passed: make one of a number with `G_CONSTANT`");
        for input in inputs {
            values.push(input.as_value().or_else(|| self.refuse(why))?);
        }
        Some(values)
    }

    fn addresses(&self, inputs: &[Input]) -> Option<Values> {
        let address =
            |input: &Input| input.as_value().filter(|&it| self.f.type_of(it) == Type::I64);
        inputs.iter().map(address).collect()
    }
}

pub(crate) fn leaf(input: Input) -> Option<mir::Operand> {
    match input.as_operand()? {
        Operand::Leaf(leaf) => Some(leaf),
        _ => None,
    }
}

/// Whether it names a symbol, with no offset and no flags.
fn is_symbol(input: Input) -> bool {
    use AddressKind::{External, Global};
    matches!(leaf(input), Some(mir::Operand::Address { kind: Global | External, offset: 0, flags, .. }) if flags.0 == 0)
}

fn usage(op: Abi) -> &'static str {
    match op {
        Abi::Argument => "`Argument` takes a position, and has one result",
        Abi::Call(_) => "`Call` takes a callee and its arguments",
        Abi::TailCall(_) => "`TailCall` takes a callee and its arguments, and has no result",
        Abi::SiblingCall(_) => "`SiblingCall` takes a callee and its arguments, and has no result",
        Abi::Return => "`Return` has no result",
        Abi::Address => {
            "`Address` takes a stack object, or a symbol with no offset, and gives an `i64`"
        }
        Abi::LoadConstant => {
            "`LoadConstant` takes a constant of the pool, and gives an `f32` or an `f64`"
        }
        Abi::Jump => "`Jump` takes a block, and has no result",
        Abi::JumpThrough => {
            "`JumpThrough` takes an index and a `label-difference32` table, and has no result"
        }
        Abi::Switch => {
            "`Switch` takes an integer, a block, and pairs of a number that fits it and a block, each number once"
        }
        Abi::LandingPad => "`LandingPad` takes nothing, and gives two `i64`s",
        Abi::ProtectStack => "`ProtectStack` takes a size, and has no result",
        Abi::VaCopy => "`VaCopy` takes two addresses, and has no result",
        Abi::FrameAddress | Abi::ReturnAddress => "this node takes nothing, and gives an `i64`",
    }
}
