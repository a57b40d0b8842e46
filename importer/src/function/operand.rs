//! Operands: names and constants, as values of the current block.

use dagmir_core::{Constant, GlobalId, Label, Locality, Type};
use dagmir_dag::{Abi, Input, Slot, Value};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{AddressKind, Operand, Properties};

use super::{Held, Reader, Values, one};
use crate::Result;
use crate::constant::Const;
use crate::types::Ty;

/// An aggregate is taken apart into at most so many values.
const MOST_LEAVES: u64 = 1 << 16;
/// Every target can add so much to a near symbol as it takes its address.
const MOST_OFFSET: i64 = 1 << 20;

impl Reader<'_, '_, '_> {
    /// Reads a type that takes one value.
    #[inline]
    pub(super) fn value_type(&mut self) -> Result<(Ty, Type)> {
        let (start, ty) = (self.p.lex.offset(), self.p.ty()?);
        let why =
            || self.p.lex.error_from(start, "this needs to be a number, a pointer or a vector");
        Ok((ty, ty.value().ok_or_else(why)?))
    }

    /// Reads such a type, and an operand of it.
    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<(Ty, Type, Value)> {
        let (ty, value) = self.value_type()?;
        Ok((ty, value, self.value(ty, value)?))
    }

    /// Reads a type that has to be `wanted`, and an operand of it.
    #[inline]
    pub(super) fn value_of_type(&mut self, wanted: Ty) -> Result<Value> {
        let (start, (ty, value)) = (self.p.lex.offset(), self.value_type()?);
        if ty == wanted { self.value(ty, value) } else { Err(self.p.mistyped(start, ty, wanted)) }
    }

    /// Reads an operand of a type that takes one value, which is `value`.
    pub(super) fn value(&mut self, ty: Ty, value: Type) -> Result<Value> {
        if self.p.lex.peek() != b'%' {
            return self.constant_value(ty, value);
        }
        let (start, name) = (self.p.lex.offset(), self.read_name()?);
        Ok(match self.local(name, ty, start)? {
            Held::Value(value) => value,
            Held::Slot(slot) => self.slot_address(slot),
            _ => self.f.no_value(),
        })
    }

    #[inline(never)]
    fn constant_value(&mut self, ty: Ty, value: Type) -> Result<Value> {
        if let Some(number) = self.p.small_integer(ty) {
            return Ok(self.int(value, number));
        }
        self.p.constant(ty).map(|constant| self.constant(value, &constant))
    }

    fn slot_address(&self, slot: Slot) -> Value {
        self.f.op(Opcode::G_FRAME_INDEX, Type::I64, slot)
    }

    /// Reads an operand of any type.
    #[inline]
    pub(super) fn values(&mut self, ty: Ty, into: &mut Values) -> Result<()> {
        if let Some(value) = ty.value() {
            return self.value(ty, value).map(|value| into.push(value));
        }
        if self.p.lex.peek() != b'%' {
            let constant = self.p.constant(ty)?;
            return self.constants(ty, &constant, into);
        }
        let (start, name) = (self.p.lex.offset(), self.read_name()?);
        let held = self.local(name, ty, start)?;
        into.extend(self.values_of(held));
        Ok(())
    }

    pub(super) fn typed_values(&mut self) -> Result<(Ty, Values)> {
        let (ty, mut values) = (self.p.sized_type()?.0, Values::new());
        self.values(ty, &mut values).map(|()| (ty, values))
    }

    #[inline]
    pub(super) fn values_of(&self, held: Held) -> Values {
        match held {
            Held::Value(value) => one(value),
            Held::Values(start, end) => self.locals.pool[start as usize..end as usize].into(),
            Held::Slot(slot) => one(self.slot_address(slot)),
            Held::Block(_) => Values::new(),
        }
    }

    #[inline]
    pub(super) fn hold(&mut self, ty: Ty, values: &[Value]) -> Held {
        if let (Some(_), &[only]) = (ty.value(), values) {
            return Held::Value(only);
        }
        let start = self.locals.pool.len() as u32;
        self.locals.pool.extend(values);
        Held::Values(start, self.locals.pool.len() as u32)
    }

    /// The offset and the type of each value that a type takes.
    pub(super) fn leaves(&self, ty: Ty) -> Result<Vec<(u64, Type)>> {
        let mut leaves = Vec::new();
        if ty != Ty::Void && self.p.layout(self.start, ty)?.leaves > MOST_LEAVES {
            return Err(
                self.unsupported(format_args!("a value with more than {MOST_LEAVES} members"))
            );
        }
        self.p.types.leaves(ty, 0, &mut leaves);
        Ok(leaves)
    }

    #[inline]
    pub(super) fn int(&self, ty: Type, number: i64) -> Value {
        self.f.op(Opcode::G_CONSTANT, ty, if ty == Type::I1 { number & 1 } else { number })
    }

    pub(super) fn constants(&self, ty: Ty, constant: &Const, into: &mut Values) -> Result<()> {
        if let Some(value) = ty.value() {
            into.push(self.constant(value, constant));
            return Ok(());
        }
        let leaves = self.leaves(ty)?;
        match constant {
            Const::Members(members) => {
                let types = (0..).map_while(|index| self.p.types.member(ty, index));
                members
                    .iter()
                    .zip(types)
                    .try_for_each(|(member, (ty, _))| self.constants(ty, member, into))?;
            }
            Const::Bytes(bytes) => {
                into.extend(bytes.iter().map(|&byte| self.int(Type::I8, byte.cast_signed().into())))
            }
            all_alike => into.extend(leaves.iter().map(|leaf| self.constant(leaf.1, all_alike))),
        }
        Ok(())
    }

    pub(super) fn constant(&self, ty: Type, constant: &Const) -> Value {
        let f = self.f;
        match constant {
            Const::Int(number) if ty.is_integer() => self.int(ty, *number),
            Const::Int(_) => match Constant::scalar(ty, 0) {
                Some(zero) => f.fconstant(zero),
                None => f.op(Opcode::G_SPLAT_VECTOR, ty, self.constant(ty.element(), constant)),
            },
            Const::Undefined | Const::Bytes(_) => f.op(Opcode::G_IMPLICIT_DEF, ty, ()),
            Const::Number(number) if ty.is_float() => f.fconstant(Constant::clone(number)),
            Const::Number(number) => {
                f.op(Opcode::G_CONSTANT, ty, f.immediate(Constant::clone(number)))
            }
            Const::Global(id, offset) => self.global_address(*id, *offset),
            Const::Block(label) => {
                let (Label::Block(name) | Label::Global(name)) = &**label;
                f.op(Opcode::G_GLOBAL_VALUE, ty, self.symbol(AddressKind::BlockAddress, name))
            }
            Const::Members(lanes) => {
                let lanes: Values =
                    lanes.iter().map(|lane| self.constant(ty.element(), lane)).collect();
                f.op(Opcode::G_BUILD_VECTOR, ty, &*lanes)
            }
            Const::Operation(opcode, operands) => {
                let operands: Values =
                    operands.iter().map(|(ty, it)| self.constant(*ty, it)).collect();
                f.op(*opcode, ty, &*operands)
            }
        }
    }

    pub(super) fn global_address(&self, id: GlobalId, offset: i64) -> Value {
        let near = match self.file.globals()[id].locality() {
            Locality::ThreadLocal => {
                let symbol = self.global_symbol(id);
                return self.offset(self.f.abi(Abi::Address, Some(Type::I64), symbol), offset);
            }
            Locality::Local if (0..MOST_OFFSET).contains(&offset) => offset,
            _ => 0,
        };
        let symbol = self.global_symbol(id).plus(near as i32);
        self.offset(self.f.op(Opcode::G_GLOBAL_VALUE, Type::I64, symbol), offset - near)
    }

    pub(super) fn global_symbol(&self, id: GlobalId) -> Input {
        let globals = self.file.globals();
        // Whatever names such a function may go on to call it through any register.
        if globals[id].as_function().is_some_and(|function| function.returns_twice) {
            self.f.add_properties(Properties::RETURNS_TWICE);
        }
        self.symbol(AddressKind::Global, globals.name(id))
    }

    fn symbol(&self, kind: AddressKind, spelled: &str) -> Input {
        self.f
            .interned([spelled], |[name]| Operand::Address {
                kind,
                name,
                offset: 0,
                flags: Default::default(),
            })
            .into()
    }

    /// The address this many bytes further on.
    #[inline]
    pub(super) fn offset(&self, address: Value, bytes: i64) -> Value {
        if bytes == 0 {
            address
        } else {
            self.f.op(Opcode::G_PTR_ADD, Type::I64, (address, self.int(Type::I64, bytes)))
        }
    }

    /// An integer or a vector of them in another width, extended as `opcode` says.
    #[inline]
    pub(super) fn resize(&self, opcode: Opcode, value: Value, from: Type, to: Type) -> Value {
        match from == to {
            true => value,
            false => {
                self.f.op(if from.bits() < to.bits() { opcode } else { Opcode::G_TRUNC }, to, value)
            }
        }
    }
}
