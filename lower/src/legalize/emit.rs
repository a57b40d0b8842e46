//! Builds one operation: as a node if the target has it, and otherwise by the way that its types ask for.

use dagmir_core::{Constant, Type};
use dagmir_dag::{Block, Value};
use dagmir_mir::MemOperand;
use dagmir_mir::machine::Opcode as G;

use super::number::{Emit, Num, Nums, Operation, Round, integer, width};
use super::{Bits, float, fold, integer, is_native, soft_float, vector};
use crate::driver::{Lowering, Values};

/// The opcode of the node that names the parts of a type that is not held, their type, and how many
/// there are.
pub(super) fn representation(ty: Type) -> (G, Type, u32) {
    match width(ty) {
        _ if ty.is_vector() => (G::G_BUILD_VECTOR, ty.element(), ty.lanes()),
        bits if ty.is_float() => (G::G_BITCAST, integer(bits), 1),
        bits @ ..64 => (G::G_TRUNC, integer(bits.next_power_of_two().max(8)), 1),
        bits if bits % 64 == 0 => (G::G_MERGE_VALUES, Type::I64, bits / 64),
        bits => (G::G_TRUNC, integer(bits.next_multiple_of(64)), 1),
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn number(&self, value: Value) -> Num<'_> {
        Num { emit: self, value, ty: self.f.type_of(value) }
    }

    /// The operands of an address whose offset is a constant, unless its base is such an address too.
    fn base_of<'l>(&'l self, address: Num<'l>) -> Option<(Num<'l>, Num<'l>)> {
        let parts = |of: Num<'l>| {
            let operand =
                |at| Some(self.number(self.f.operand_of(of.value, G::G_PTR_ADD, at)?.as_value()?));
            Some((operand(0)?, operand(1).filter(|it| it.ty == Type::I64 && it.known().is_some())?))
        };
        parts(address).filter(|it| it.0.ty == Type::I64 && parts(it.0).is_none())
    }

    /// A value of any type, from one for each register that it takes.
    fn compose<'l>(&'l self, ty: Type, make: &dyn Fn(Type) -> Value) -> Num<'l> {
        if self.held.contains(ty) {
            return Num { emit: self, value: make(ty), ty };
        }
        let (_, part, count) = representation(ty);
        self.join(ty, &Nums::from_iter((0..count).map(|_| self.compose(part, make))))
    }

    pub(super) fn undefined(&self, ty: Type) -> Num<'_> {
        self.compose(ty, &|ty| self.f.op(G::G_IMPLICIT_DEF, ty, ()))
    }

    pub(crate) fn phi(&self, block: Block, ty: Type) -> Num<'_> {
        let Some(register) = self.phi_type(ty) else {
            return self.compose(ty, &|ty| self.f.phi(block, ty));
        };
        let phis = (0..ty.lanes().div_ceil(register.lanes())).map(|_| self.f.phi(block, register));
        self.packed(ty, &Values::from_iter(phis))
    }

    pub(crate) fn feed<'l>(&'l self, phi: Num<'l>, x: Num<'l>) {
        if phi.ty == x.ty && self.phi_type(x.ty).is_some() {
            let pairs = self.concatenated(phi).into_iter().zip(self.concatenated(x));
            return pairs.for_each(|(phi, x)| self.f.feed(phi, x));
        }
        match self.held.contains(phi.ty) || phi.ty != x.ty {
            true => self.f.feed(phi.value, x.value),
            false => phi.parts().into_iter().zip(x.parts()).for_each(|(phi, x)| self.feed(phi, x)),
        }
    }
}

impl Emit for Lowering<'_, '_> {
    fn apply<'l>(&'l self, operation: Operation, ty: Type, operands: &[Num<'l>]) -> Num<'l> {
        let (f, types) = (self.f, operands.iter().map(|it| it.ty).chain([ty]));
        let opcode = operation.opcode();
        if types.clone().all(|ty| self.held.contains(ty)) {
            if let Some(simpler) = fold::fold(operation, ty, operands) {
                return simpler;
            }
            if let (G::G_PTR_ADD, &[at, further]) = (opcode, operands)
                && let Some((base, offset)) = further
                    .known()
                    .filter(|_| further.ty == Type::I64)
                    .and_then(|_| self.base_of(at))
            {
                return base.binary(opcode, offset + further);
            }
            if is_native(opcode, ty, operands.last().map(|it| it.ty), self.has_rule) {
                let values: Values = operands.iter().map(|it| it.value).collect();
                let value = match operation {
                    Operation::Plain(_) => f.op(opcode, ty, &*values),
                    Operation::Icmp(predicate) => f.op(opcode, ty, (predicate, &*values)),
                    Operation::Fcmp(predicate) => f.op(opcode, ty, (predicate, &*values)),
                };
                return Num { emit: self, value, ty };
            }
        }
        let done = match (opcode, operands) {
            (G::G_IMPLICIT_DEF, _) => Some(self.undefined(ty)),
            (G::G_BITCAST, &[x]) => Some(Bits::of(x).take(ty)),
            (G::G_FREEZE, &[x]) => {
                Some(x.with_parts(x.parts().into_iter().map(|it| it.unary(opcode))))
            }
            (G::G_SELECT, &[condition, a, b]) if !condition.ty.is_vector() => Some(a.with_parts(
                a.parts().into_iter().zip(b.parts()).map(|(a, b)| condition.select(a, b)),
            )),
            _ if ty.is_vector() => Some(vector::by_lanes(operation, ty, operands)),
            _ if types.clone().any(|ty| ty.is_float() && !self.held.contains(ty)) => {
                soft_float::soften(operation, ty, operands)
                    .or_else(|| float::expand(opcode, ty, operands))
            }
            _ if types.clone().any(Type::is_float) => float::expand(opcode, ty, operands),
            _ => integer::legalize(operation, ty, operands),
        };
        done.unwrap_or_else(|| self.unsupported(operation, ty, operands))
    }

    fn constant(&self, ty: Type, bits: i128) -> Num<'_> {
        let value = match ty {
            Type::F32 | Type::F64 => {
                self.f.fconstant(Constant::scalar(ty, bits.cast_unsigned()).unwrap_or(0f64.into()))
            }
            Type::I1 => self.f.op(G::G_CONSTANT, ty, bits as i64 & 1),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => {
                self.f.op(G::G_CONSTANT, ty, fold::wrap(bits as i64, ty))
            }
            _ => {
                let (opcode, part, count) = representation(ty);
                let shift = |index: u32| {
                    if opcode == G::G_MERGE_VALUES { (64 * index).min(127) } else { 0 }
                };
                return self.join(
                    ty,
                    &Nums::from_iter(
                        (0..count).map(|index| self.constant(part, bits >> shift(index))),
                    ),
                );
            }
        };
        Num { emit: self, value, ty }
    }

    fn known(&self, x: Num<'_>) -> Option<i64> {
        if x.ty.is_integer() && x.width() < 64 && !self.held.contains(x.ty) {
            return Some(fold::wrap(self.known(self.parts(self.number(x.value))[0])?, x.ty));
        }
        let number = self
            .f
            .operand_of(x.value, G::G_CONSTANT, 0)
            .filter(|_| x.ty.is_integer() && x.width() <= 64)?;
        Some(fold::wrap(number.as_operand()?.as_integer()?, x.ty))
    }

    fn is_held(&self, ty: Type) -> bool {
        self.held.contains(ty)
    }

    fn parts<'l>(&'l self, x: Num<'l>) -> Nums<'l> {
        let (opcode, ty, count) = representation(x.ty);
        if let Some(registers) = self.registers_of(x) {
            return (0..count as usize).map(|at| self.extract(x.ty, &registers, at)).collect();
        }
        let inputs = self.f.operands_of(x.value, opcode).unwrap_or_default();
        let parts: Nums<'l> =
            inputs.iter().filter_map(|input| Some(self.number(input.as_value()?))).collect();
        if parts.len() == count as usize && parts.iter().all(|part| part.ty == ty) {
            return parts;
        }
        // Where control never comes, a value can be read before its node.
        if self.is_reachable.get() {
            self.f.fail(format!(
                "a value of type `{}` that was selected as a whole cannot be taken apart",
                x.ty
            ));
        }
        (0..count).map(|_| self.undefined(ty)).collect()
    }

    fn part<'l>(&'l self, x: Num<'l>, index: usize) -> Num<'l> {
        if let Some(registers) = self.registers_of(x) {
            return self.extract(x.ty, &registers, index);
        }
        let (opcode, ty, _) = representation(x.ty);
        let part = self
            .f
            .operand_of(x.value, opcode, index)
            .and_then(|input| Some(self.number(input.as_value()?)));
        part.filter(|part| part.ty == ty).unwrap_or_else(|| self.parts(x)[index])
    }

    fn join<'l>(&'l self, ty: Type, parts: &[Num<'l>]) -> Num<'l> {
        let values: Values = parts.iter().map(|part| part.value).collect();
        Num { emit: self, value: self.f.op(representation(ty).0, ty, &*values), ty }
    }

    fn has_rule(&self, opcode: G, ty: Type) -> bool {
        (self.has_rule)(opcode, ty)
    }

    fn call<'l>(
        &'l self,
        name: &str,
        result: Option<Type>,
        arguments: &[Num<'l>],
        outputs: &[Type],
    ) -> Nums<'l> {
        let variables: Nums<'l> = outputs.iter().map(|_| self.temporary(16, 16)).collect();
        let given = self.call_runtime(name, result, &[arguments, &variables].concat());
        let left = outputs
            .iter()
            .zip(variables)
            .map(|(&ty, at)| self.load(ty, at, MemOperand::load(0).into()));
        result
            .map(|ty| given.unwrap_or_else(|| self.undefined(ty)))
            .into_iter()
            .chain(left)
            .collect()
    }

    fn on_float_stack<'l>(
        &'l self,
        opcode: Option<G>,
        ty: Type,
        operands: &[Num<'l>],
    ) -> Option<Num<'l>> {
        let stack = self.sequences.float_stack()?;
        operands.iter().for_each(|&x| self.push_float(stack, x));
        opcode.into_iter().for_each(|opcode| stack.combine(self.f, opcode));
        Some(self.pop_float(stack, ty))
    }

    fn long_double(&self) -> Type {
        self.convention.long_double()
    }

    fn repeat<'l>(&'l self, start: &[Num<'l>], round: Round<'_, 'l>) -> Nums<'l> {
        let f = self.f;
        let (after, body) = (f.split(), f.new_block());
        let so_far: Nums<'l> = start.iter().map(|x| self.phi(body, x.ty)).collect();
        let feed =
            |values: &[Num<'l>]| so_far.iter().zip(values).for_each(|(&phi, &x)| self.feed(phi, x));
        feed(start);
        f.successor(body, None);
        f.switch_to(body);
        let (next, again) = round(&so_far);
        feed(&next);
        f.branch(again.value, body, after);
        [body, after].into_iter().for_each(|to| f.successor(to, None));
        f.switch_to(after);
        next
    }

    #[cold]
    fn unsupported(&self, operation: Operation, ty: Type, operands: &[Num<'_>]) -> Num<'_> {
        let name = self.f.subtarget().machine().opcode_name(operation.opcode());
        let from = operands
            .iter()
            .find(|it| it.ty != ty)
            .map_or(String::new(), |it| format!(" with `{}`", it.ty));
        self.f.fail(format!("`{name}` is not supported for `{ty}`{from}"));
        self.undefined(ty)
    }
}

impl Operation {
    pub(super) fn opcode(self) -> G {
        match self {
            Operation::Plain(opcode) => opcode,
            Operation::Icmp(_) => G::G_ICMP,
            Operation::Fcmp(_) => G::G_FCMP,
        }
    }
}
