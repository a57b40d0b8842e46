//! Turns arguments and results into what travels in their places, and back.

use std::fmt::Display;

use dagmir_core::{CType, Parameter, Type};
use dagmir_dag::{Slot, Value};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{MemOperand, StackObject};
use smallvec::SmallVec;

use crate::driver::{Lowering, Values};
use crate::legalize::{Bits, HeldTypes, Num};
use crate::{Place, StackAddress};

/// Values with their places. For a copy of memory, they are its address and then have its size.
pub(crate) type Placed = SmallVec<[(Value, Place, Option<u32>); 8]>;

/// Every target's stores reach so far from the stack pointer.
const NEAR: u32 = 2040;

impl Lowering<'_, '_> {
    /// Adds the parts of a value to `placed`.
    pub(crate) fn send(
        &self,
        parameter: Parameter,
        value: Value,
        places: &[Place],
        what: &dyn Display,
        placed: &mut Placed,
    ) -> Option<()> {
        let &[first, ..] = places else {
            return self.refuse(format!("this target cannot pass `{parameter}`"));
        };
        if let (Parameter::C(of), 1) = (parameter, places.len()) {
            placed.push((
                self.sequences.pack(self.f, self.widen(value, of, what), of, first.ty()),
                first,
                None,
            ));
            return Some(());
        }
        if places.len() == 1 && self.is_as_it_travels(parameter, value, first.ty()) {
            placed.push((value, first, None));
            return Some(());
        }
        let (mut x, width) = (self.exact(parameter, value, what)?, first.ty().bits());
        let is_narrow = x.ty.is_integer() && first.ty().is_integer() && x.ty.bits() < width;
        x = match parameter {
            Parameter::ByValue { size, alignment } if first.ty() == Type::Untyped => {
                // The stack pointer is as aligned as any object of the frame.
                if alignment > 16 {
                    self.f.stack_slot(1, alignment.into());
                }
                placed.push((value, first, Some(size)));
                return Some(());
            }
            Parameter::ByValue { size, alignment } => {
                let copy = self.temporary(size.into(), alignment.into());
                self.copy(copy, x, size.into(), alignment.into());
                copy
            }
            Parameter::Signed(_) if is_narrow => x.sext(first.ty()),
            Parameter::Unsigned(_) if is_narrow => x.zext(first.ty()),
            _ if is_narrow => x.anyext(first.ty()),
            // A processor may take it for a NaN unless the rest of its register is ones.
            _ if x.ty.is_float() && x.width() == 16 => x.to_bits().zext(Type::I32) | -0x1_0000,
            _ => x,
        };
        if let Some(register) = self.vector_register(x.ty, places.iter().map(|it| it.ty())) {
            let parts = self.pack(x, register).into_iter().map(|it| self.recast(it, Type::V2I64));
            placed.extend(parts.zip(places).map(|(part, &place)| (part, place, None)));
            return Some(());
        }
        let mut bits = Bits::of(x);
        for &place in places {
            let part = match place.ty() {
                Type::F80 => x.value,
                Type::V2I64 if !self.held.contains(x.ty) || x.ty != Type::V2I64 => {
                    let slot = self.f.stack_slot(16, 16);
                    self.store(
                        bits.take(Type::I128),
                        self.slot_address(slot),
                        MemOperand::store(0).into(),
                    );
                    self.sequences.load(self.f, slot, Type::V2I64)
                }
                ty => bits.take(ty).value,
            };
            placed.push((part, place, None));
        }
        Some(())
    }

    /// One of the function's own arguments, as a value of type `ty`.
    pub(crate) fn receive(
        &self,
        parameter: Parameter,
        places: &[Place],
        ty: Type,
    ) -> Option<Value> {
        if let (Parameter::ByValue { size, .. }, &[Place::Stack(offset, Type::Untyped)]) =
            (parameter, places)
        {
            return self.expect(
                self.slot_address(self.incoming_slot(offset.into(), size.into())).value,
                ty,
                &"the argument",
            );
        }
        let arrive = |place: &Place| match *place {
            Place::Register(reg, ty) => self.f.live_in(reg, ty),
            Place::Stack(offset, ty) => {
                self.sequences.load(self.f, self.incoming_slot(offset.into(), 8), ty)
            }
        };
        self.assemble(parameter, &places.iter().map(arrive).collect::<Values>(), ty)
    }

    /// A value of type `ty`, from the parts in which it has travelled.
    pub(crate) fn assemble(
        &self,
        parameter: Parameter,
        parts: &[Value],
        ty: Type,
    ) -> Option<Value> {
        let &[first, ..] = parts else {
            return self.refuse(format!("this target cannot pass `{parameter}`"));
        };
        if let (Parameter::C(of), 1) = (parameter, parts.len()) {
            return Some(self.narrow(self.sequences.unpack(self.f, first, of), of, ty));
        }
        if parts.len() == 1 && self.is_as_it_travels(parameter, first, ty) {
            return Some(first);
        }
        // The convention has had the other side extend it.
        if parameter == Parameter::Signed(Type::I32)
            && self.f.type_of(first) == Type::I64
            && (self.has_rule)(Opcode::G_ASSERT_SEXT, Type::I64)
        {
            let whole = self.number(self.f.op(Opcode::G_ASSERT_SEXT, Type::I64, (first, 32)));
            return self.expect(whole.anyext(Type::I32).value, ty, &"the value");
        }
        let carriers = parts.iter().map(|&part| self.f.type_of(part));
        if let Some(register) = self.vector_register(parameter.ty(), carriers) {
            let parts: Values = parts.iter().map(|&part| self.recast(part, register)).collect();
            return self.expect(self.packed(parameter.ty(), &parts).value, ty, &"the value");
        }
        let mut bits = Bits::new(self);
        for &part in parts {
            bits.push(match self.f.type_of(part) {
                Type::V2I64 if !self.held.contains(ty) || ty != Type::V2I64 => {
                    let slot = self.f.stack_slot(16, 16);
                    self.sequences.store(self.f, part, StackAddress::Within(slot, 0));
                    self.load(Type::I128, self.slot_address(slot), MemOperand::load(0).into())
                }
                _ => self.number(part),
            });
        }
        self.expect(bits.take(parameter.ty()).value, ty, &"the value")
    }

    /// Whether a value and its parameter both have this type, which needs no conversion.
    #[inline]
    fn is_as_it_travels(&self, parameter: Parameter, value: Value, ty: Type) -> bool {
        !matches!(parameter, Parameter::C(_) | Parameter::ByValue { .. })
            && HeldTypes::is_everywhere(ty)
            && [parameter.ty(), self.f.type_of(value)] == [ty; 2]
    }

    /// The type of a vector's registers, if it travels in just those.
    fn vector_register(
        &self,
        ty: Type,
        mut carriers: impl ExactSizeIterator<Item = Type>,
    ) -> Option<Type> {
        let register = self.register_type(ty)?;
        let is_whole = carriers.len() == (ty.lanes() / register.lanes()) as usize;
        (is_whole && carriers.all(|it| it == Type::V2I64)).then_some(register)
    }

    /// Stores an argument, or copies `size` bytes from an address.
    pub(crate) fn put_on_stack(&self, value: Value, offset: u32, size: Option<u32>, is_tail: bool) {
        let f = self.f;
        if is_tail {
            return self.sequences.store(
                f,
                value,
                StackAddress::Within(self.incoming_slot(offset.into(), 8), 0),
            );
        }
        if size.is_none() && offset <= NEAR {
            return self.sequences.store(f, value, StackAddress::Outgoing(offset));
        }
        let (to, x) = (self.stack_pointer().at(offset.into()), self.number(value));
        match size {
            None => self.store(x, to, MemOperand::store(0).into()),
            Some(size) if size > 128 && self.sequences.copy_memory(f, to.value, value, size) => {}
            // A call to `memcpy` cannot come between a call's arguments.
            Some(size) => self.copy_inline([to, x], size.into(), 1, Default::default()),
        }
    }

    /// A value in exactly its parameter's type.
    pub(crate) fn exact(
        &self,
        parameter: Parameter,
        value: Value,
        what: &dyn Display,
    ) -> Option<Num<'_>> {
        match parameter {
            Parameter::C(of) => {
                Some(self.number(self.widen(value, of, what)).anyext(of.exact_type()))
            }
            _ => Some(self.number(self.expect(value, parameter.ty(), what)?)),
        }
    }

    pub(crate) fn expect(&self, value: Value, wanted: Type, what: &dyn Display) -> Option<Value> {
        match self.f.type_of(value) {
            found if found == wanted => Some(value),
            found => self.refuse(format!(
                "{what} has the type `{found}`, and the signature says `{wanted}`"
            )),
        }
    }

    /// A value of a C type, in the type that the target holds it in.
    pub(crate) fn widen(&self, value: Value, of: CType, what: impl Display) -> Value {
        let (held, found) = (self.convention.value_type(of), self.f.type_of(value));
        if found != held && found == of.exact_type() {
            return self.f.op(Opcode::G_ANYEXT, held, value);
        }
        self.f.expect_type(value, of, held, what);
        value
    }

    /// The reverse of [`Lowering::widen`], for a node that gives `wanted`.
    fn narrow(&self, value: Value, of: CType, wanted: Type) -> Value {
        if wanted == self.convention.value_type(of) {
            return value;
        }
        if wanted != of.exact_type() {
            self.f.fail(format!("a value of type `{wanted}` cannot stand for `{of:?}`"));
        }
        self.f.op(Opcode::G_TRUNC, wanted, value)
    }

    /// Bytes of the caller's frame. They are not immutable, since a tail call may put its own
    /// arguments there.
    pub(crate) fn incoming_slot(&self, offset: i64, size: u64) -> Slot {
        let alignment = if offset % 8 == 0 { 8 } else { 2 };
        let object = StackObject::new(0, size.max(1), alignment);
        self.f.stack_object(StackObject { fixed: true, offset, aliased: true, ..object })
    }
}
