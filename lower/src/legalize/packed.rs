//! Vectors in the target's 128-bit registers.
//!
//! A vector is *packed* if it is a register's value, or a `G_CONCAT_VECTORS` that names several, or
//! one whose low bits it is. A vector of `i1` is packed as masks, whose lanes are all zeros or all
//! ones. Either form is made from the other where a reader wants it, so an operation that the target
//! lacks only costs its own lanes.

use dagmir_core::{Constant, Type};
use dagmir_dag::Value;
use dagmir_mir::machine::Opcode as G;

use super::Bits;
use super::number::{Emit, Num, Nums, integer, width};
use crate::HasRule;
use crate::driver::{Lowering, Values};

pub(crate) const REGISTER_BITS: u32 = 128;

/// The type of the registers that a vector fills, if the rules can move such lanes in and out.
pub(crate) fn register_type(ty: Type, has_rule: HasRule<'_>) -> Option<Type> {
    if !ty.is_vector() || !ty.bits()?.is_multiple_of(REGISTER_BITS) {
        return None;
    }
    let register = ty.element().vector(REGISTER_BITS / ty.element().scalar_bits()?)?;
    let is_listed = matches!(
        ty.element(),
        Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64
    );
    (is_listed && has_rule(G::G_SPLAT_VECTOR, register) && has_rule(G::G_BUILD_VECTOR, Type::V2I64))
        .then_some(register)
}

/// The register that is full of such lanes.
pub(super) fn register_of(lane: Type) -> Option<Type> {
    lane.vector(REGISTER_BITS / lane.scalar_bits()?).filter(|it| it.lanes() > 1)
}

impl Lowering<'_, '_> {
    /// The type of the registers that a vector fills, or of the one in whose low bits it can lie.
    pub(crate) fn holder_type(&self, ty: Type) -> Option<Type> {
        match ty.bits().filter(|_| ty.is_vector() && ty.lanes() > 1 && !ty.is_scalable())? {
            16 | 32 | 64 if (self.has_rule)(G::G_INSERT_VECTOR_ELT, Type::V2F64) => {
                self.register_type(register_of(ty.element())?)
            }
            _ => self.register_type(ty),
        }
    }

    /// The type of the registers in which a `PHI` has a vector. A mask takes one.
    pub(super) fn phi_type(&self, ty: Type) -> Option<Type> {
        match (ty.is_vector() && ty.element() == Type::I1, ty.lanes()) {
            (true, lanes @ (2 | 4 | 8 | 16)) if self.can_resize() => {
                self.register_type(ty.with_element(integer(REGISTER_BITS / lanes)))
            }
            _ => self.holder_type(ty),
        }
    }

    /// The number in which a vector that does not fill its register gets there and back.
    pub(crate) fn carrier_type(&self, ty: Type) -> Option<Type> {
        let carrier = match ty.bits().filter(|_| ty.is_vector())? {
            16 => Type::I16,
            32 => Type::F32,
            64 => Type::F64,
            _ => return None,
        };
        self.holder_type(ty).map(|_| carrier)
    }

    /// The vector with the bits of a number.
    pub(crate) fn unload(&self, carrier: Num<'_>, ty: Type) -> Option<Num<'_>> {
        let (f, register) = (self.f, register_of(carrier.ty)?);
        let (rest, first) = (f.op(G::G_IMPLICIT_DEF, register, ()), self.constant(Type::I64, 0));
        let whole = f.op(G::G_INSERT_VECTOR_ELT, register, (rest, carrier.value, first.value));
        Some(self.packed(ty, &[self.recast(whole, self.holder_type(ty)?)]))
    }

    /// The number with the bits of a vector, if that is in a register.
    pub(crate) fn carry(&self, x: Num<'_>, carrier: Type) -> Option<Num<'_>> {
        let (own, register) = (self.holder_type(x.ty)?, register_of(carrier)?);
        self.home_of(x)?;
        Some(self.extract(register, &[self.recast(self.pack(x, own)[0], register)], 0))
    }

    pub(crate) fn register_type(&self, ty: Type) -> Option<Type> {
        register_type(ty, self.has_rule)
    }

    /// The vector that these registers hold.
    pub(crate) fn packed(&self, ty: Type, registers: &[Value]) -> Num<'_> {
        self.number(match *registers {
            [only] if self.f.type_of(only) == ty => only,
            _ => self.f.op(G::G_CONCAT_VECTORS, ty, registers),
        })
    }

    /// A vector's registers, if it is packed.
    pub(super) fn registers_of(&self, x: Num<'_>) -> Option<Values> {
        // Where control never comes, a value can be read before it is legalised.
        if !x.ty.is_vector()
            || !self.is_reachable.get()
            || self.f.operand_of(x.value, G::G_BUILD_VECTOR, 0).is_some()
        {
            return None;
        }
        let registers = self.concatenated(x);
        (registers[0] != x.value || self.register_type(x.ty) == Some(x.ty)).then_some(registers)
    }

    /// The registers that a value names, or else the value.
    pub(super) fn concatenated(&self, x: Num<'_>) -> Values {
        let operands = self.f.operands_of(x.value, G::G_CONCAT_VECTORS).filter(|it| !it.is_empty());
        let registers = operands.and_then(|all| all.iter().map(|it| it.as_value()).collect());
        registers.unwrap_or_else(|| [x.value][..].into())
    }

    /// A value in the form that `PHI`s of its type have. That is made where the value is, since
    /// the edge's block may have been split.
    pub(crate) fn as_phi_input<'l>(&'l self, x: Num<'l>) -> Num<'l> {
        match (self.phi_type(x.ty), self.registers_of(x).map(|it| self.f.type_of(it[0]))) {
            (Some(register), own) if own != Some(register) => {
                self.f.move_to_producer(x.value);
                self.packed(x.ty, &self.pack(x, register))
            }
            (None, Some(_)) => {
                self.f.move_to_producer(x.value);
                x.with_parts(x.parts())
            }
            _ => x,
        }
    }

    /// The type of a register that a vector is in, or that its first lane has come from.
    pub(super) fn home_of(&self, x: Num<'_>) -> Option<Type> {
        let first_lane = || self.f.operand_of(x.value, G::G_BUILD_VECTOR, 0)?.as_value();
        let register = match self.registers_of(x) {
            Some(registers) => registers[0],
            None => self.origin(first_lane()?)?.0,
        };
        Some(self.f.type_of(register))
    }

    /// Whether packing it is worth more than handling its lanes.
    pub(crate) fn is_easily_packed(&self, x: Num<'_>) -> bool {
        self.home_of(x).is_some() || {
            let lanes = x.parts();
            lanes.iter().all(|lane| lane.value == lanes[0].value || self.bits_of(*lane).is_some())
        }
    }

    /// One lane of a vector of type `ty`.
    pub(super) fn extract(&self, ty: Type, registers: &[Value], index: usize) -> Num<'_> {
        let each = ty.lanes() as usize / registers.len();
        let (register, position) = (registers[index / each], (index % each) as i64);
        let position = self.f.op(G::G_CONSTANT, Type::I64, position);
        let element = self.f.type_of(register).element();
        let lane = self.number(self.f.op(G::G_EXTRACT_VECTOR_ELT, element, (register, position)));
        if element == ty.element() { lane } else { lane.anyext(Type::I1) }
    }

    /// A vector in registers of this type, which has as wide lanes or is for its masks.
    pub(crate) fn pack(&self, x: Num<'_>, register: Type) -> Values {
        if let Some(registers) = self.registers_of(x)
            && (self.f.type_of(registers[0]) == register || self.can_resize())
        {
            return self.resize_registers(G::G_SEXT, registers, register, x.ty.lanes());
        }
        let widen = |lane: Num<'_>| match lane.ty {
            Type::I1 => self.number(lane.sext(register.element()).value),
            _ => self.number(lane.value),
        };
        let mut lanes: Nums<'_> = x.parts().into_iter().map(widen).collect();
        if lanes.len() < register.lanes() as usize {
            lanes.resize(register.lanes() as usize, self.undefined(register.element()));
        }
        lanes.chunks(register.lanes() as usize).map(|lanes| self.gather(register, lanes)).collect()
    }

    /// The same bits in a register of another type.
    pub(crate) fn recast(&self, register: Value, ty: Type) -> Value {
        match self.f.type_of(register) == ty {
            true => register,
            false => self.f.op(G::G_BITCAST, ty, register),
        }
    }

    /// A bit cast that leaves a vector in its registers.
    pub(super) fn recast_packed(&self, x: Num<'_>, ty: Type) -> Option<Num<'_>> {
        if matches!(ty, Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64) {
            return self.carry(x, ty);
        }
        let (from, to) = (self.holder_type(x.ty)?, self.holder_type(ty)?);
        self.home_of(x)?;
        let registers: Values = self.pack(x, from).iter().map(|&it| self.recast(it, to)).collect();
        Some(self.packed(ty, &registers))
    }

    pub(super) fn gather<'l>(&'l self, register: Type, lanes: &[Num<'l>]) -> Value {
        let f = self.f;
        let is_defined = |lane: &Num<'_>| f.operands_of(lane.value, G::G_IMPLICIT_DEF).is_none();
        let defined = || lanes.iter().zip(0..).filter(|(lane, _)| is_defined(lane));
        let Some((first, _)) = defined().next() else {
            return f.op(G::G_IMPLICIT_DEF, register, ());
        };
        if let Some((source, _)) = self.origin(first.value)
            && f.type_of(source) == register
            && defined().all(|(lane, at)| self.origin(lane.value) == Some((source, at)))
        {
            return source;
        }
        let pick = |lane: &Num<'_>| match is_defined(lane) {
            true => self.origin(lane.value).filter(|it| f.type_of(it.0) == register).map(Some),
            false => Some(None),
        };
        if width(register) < 32
            && let Some(picks) = lanes.iter().map(pick).collect::<Option<Vec<_>>>()
            && let Some(shuffled) = self.shuffle(register, &picks)
        {
            return shuffled;
        }
        let lanes: Nums<'l> =
            lanes.iter().map(|it| *if is_defined(it) { it } else { first }).collect();
        let bits: Option<Vec<u64>> = lanes.iter().map(|&lane| self.bits_of(lane)).collect();
        let is_uniform = match &bits {
            Some(bits) => bits.iter().all(|&lane| lane == bits[0]),
            None => lanes.iter().all(|lane| lane.value == first.value),
        };
        if is_uniform {
            return f.op(G::G_SPLAT_VECTOR, register, first.value);
        }
        let join = |high: u128, &lane: &u64| high << width(register) | u128::from(lane);
        let whole = bits.and_then(|it| Constant::scalar(Type::I128, it.iter().rev().fold(0, join)));
        if let Some(whole) = whole {
            return self.recast(self.load_from_pool(whole, Type::V2I64), register);
        }
        if (self.has_rule)(G::G_BUILD_VECTOR, register) {
            let values: Values = lanes.iter().map(|lane| lane.value).collect();
            return f.op(G::G_BUILD_VECTOR, register, &*values);
        }
        let mut bits = Bits::new(self);
        lanes.iter().for_each(|&lane| bits.push(lane));
        let halves = (bits.take(Type::I64).value, bits.take(Type::I64).value);
        self.recast(f.op(G::G_BUILD_VECTOR, Type::V2I64, halves), register)
    }

    /// The register that a lane has been taken from, and its place there.
    fn origin(&self, lane: Value) -> Option<(Value, i64)> {
        let operand = |at| self.f.operand_of(lane, G::G_EXTRACT_VECTOR_ELT, at)?.as_value();
        Some((operand(0).filter(|_| self.is_reachable.get())?, self.number(operand(1)?).known()?))
    }

    fn bits_of(&self, lane: Num<'_>) -> Option<u64> {
        if let Some(number) = lane.known() {
            return Some(super::fold::unsigned(number, lane.ty));
        }
        let number = self.f.number_of(self.f.operand_of(lane.value, G::G_FCONSTANT, 0)?)?;
        number.bits()?.try_into().ok()
    }
}
