//! Replaces each ABI node by what its operands ask for.

use dagmir_core::{CType, Globals, Locality, Type};
use dagmir_dag::{Abi, Builder, Error, Expansion, Graph, Input, Operand, Value};
use dagmir_mir::{self as mir, AddressKind, JumpTableKind};

use crate::call::Caller;
use crate::{Callee, Convention};

/// Replaces a function's [`Abi`] nodes with its target's instructions.
///
/// A value may have its C type's exact width where the target holds it in a wider one. It then
/// passes through a `G_ANYEXT` or a `G_TRUNC`, which is left for selection.
pub fn lower(
    mut graph: Graph,
    convention: &dyn Convention,
    globals: &Globals,
) -> Result<Graph, Error> {
    let has_usual_tables = graph.shell().jump_tables.kind == Some(JumpTableKind::LabelDifference32);
    let mut caller = Caller::new(convention, graph.take_signature());
    let sequences = convention.sequences();
    graph.lower(|f, node| {
        use mir::Operand::{Address, Block, Imm, JumpTable, Stack};
        let (inputs, result) = (node.operands, node.results.first().copied());
        let last = inputs.last().and_then(|&input| leaf(input));
        match (node.op, inputs, last, node.results) {
            (Abi::Argument, [_], Some(Imm(position)), &[ty]) => caller.receive(f, position, ty),
            (Abi::Call(id), [callee, arguments @ ..], _, [] | [_]) => caller.call(
                f,
                callee_of(f, *callee)?,
                &f.signature(id)?,
                &values(f, arguments)?,
                result,
            ),
            (Abi::TailCall(id), [callee, arguments @ ..], _, []) => {
                caller.tail_call(
                    f,
                    callee_of(f, *callee)?,
                    &f.signature(id)?,
                    &values(f, arguments)?,
                );
                None
            }
            (Abi::Return, [] | [_], _, []) => {
                caller.ret(f, values(f, inputs)?.pop());
                None
            }
            (Abi::Address, &[slot], Some(Stack(_)), [Type::I64]) => {
                Some(sequences.slot_address(f, slot))
            }
            (Abi::Address, &[symbol], Some(Address { kind, name, offset: 0, .. }), [Type::I64])
                if is_symbol(symbol) =>
            {
                let is_local = kind == AddressKind::Global
                    && f.with_text(name, |name| globals.locality(name)) == Locality::Local;
                Some(sequences.address(f, symbol, is_local))
            }
            (Abi::LoadConstant, &[constant], _, &[ty @ (Type::F32 | Type::F64)])
                if matches!(constant.as_operand(), Some(Operand::Constant { .. })) =>
            {
                Some(sequences.load_constant(f, constant, ty))
            }
            (Abi::Jump, &[block], Some(Block(..)), []) => {
                sequences.jump(f, block);
                None
            }
            (Abi::JumpThrough, &[index, table], Some(JumpTable(..)), []) if has_usual_tables => {
                let index = caller.widen(f, values(f, &[index])?[0], CType::ULong, "the index");
                sequences.jump_through(f, index, table);
                None
            }
            _ => refuse(f, node),
        }
    })
}

fn leaf(input: Input) -> Option<mir::Operand> {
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

fn callee_of(f: &Builder<'_>, input: Input) -> Option<Callee> {
    let callee =
        input.as_value().map(Callee::Computed).or(is_symbol(input).then_some(Callee::Named(input)));
    if callee.is_none() {
        f.fail("a callee is a value or a symbol");
    }
    callee
}

fn values(f: &Builder<'_>, inputs: &[Input]) -> Option<Vec<Value>> {
    let values: Option<_> = inputs.iter().map(|input| input.as_value()).collect();
    if values.is_none() {
        f.fail("only values can be passed: make one of a number with `G_CONSTANT`");
    }
    values
}

#[cold]
fn refuse(f: &Builder<'_>, node: Expansion<'_>) -> Option<Value> {
    f.fail(match node.op {
        Abi::Argument => "`Argument` takes a position, and has one result",
        Abi::Call(_) => "`Call` takes a callee and its arguments, and has at most one result",
        Abi::TailCall(_) => "`TailCall` takes a callee and its arguments, and has no result",
        Abi::Return => "`Return` takes at most one value, and has no result",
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
    });
    None
}
