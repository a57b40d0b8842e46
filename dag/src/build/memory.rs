//! Generic accesses to memory.

use dagmir_core::Type;
use dagmir_mir::machine::Opcode;
use dagmir_mir::{AtomicOrdering, LowType, MemFlags, MemOperand, Run};

use super::{Builder, Slot, State, Term, Value};

/// Where an access to memory goes, and how. An address or a [`Slot`] converts to it, and so does a
/// pair of either and an offset in bytes.
///
/// Unless it is told otherwise, it is neither volatile nor atomic, and its address is a multiple of
/// its size. The alignment in a slot is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Access {
    base: Base,
    offset: i64,
    alignment: Option<u64>,
    is_volatile: bool,
    ordering: Option<AtomicOrdering>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Base {
    Address(Value),
    Slot(Slot),
}

impl Access {
    /// An ordinary access to this place.
    pub fn at(place: impl Into<Access>) -> Access {
        place.into()
    }

    /// Says only that the address is a multiple of so many bytes.
    pub fn aligned(self, bytes: u64) -> Access {
        Access { alignment: Some(bytes), ..self }
    }

    /// Has it happen exactly as written, in order with all other effects.
    pub fn volatile(self) -> Access {
        Access { is_volatile: true, ..self }
    }

    /// Makes it atomic.
    pub fn atomic(self, ordering: AtomicOrdering) -> Access {
        Access { ordering: Some(ordering), ..self }
    }

    fn new(base: Base) -> Access {
        Access { base, offset: 0, alignment: None, is_volatile: false, ordering: None }
    }
}

impl From<Value> for Access {
    fn from(address: Value) -> Access {
        Access::new(Base::Address(address))
    }
}

impl From<Slot> for Access {
    fn from(slot: Slot) -> Access {
        Access::new(Base::Slot(slot))
    }
}

impl<T: Into<Access>> From<(T, i64)> for Access {
    fn from((place, offset): (T, i64)) -> Access {
        let access = place.into();
        Access { offset: access.offset.wrapping_add(offset), ..access }
    }
}

/// Generic accesses to memory.
impl Builder<'_> {
    /// Reads a value from memory.
    #[track_caller]
    pub fn load(&self, ty: Type, from: impl Into<Access>) -> Value {
        let (address, access) = self.access(from.into(), MemFlags::LOAD, Some(ty));
        self.add_load(Opcode::G_LOAD, ty, address, access)
    }

    /// Reads a `narrow` integer, and widens it with zeros. Unlike [`zext`](Builder::zext) of a
    /// load, that is one instruction even if the access is volatile.
    #[track_caller]
    pub fn zext_load(&self, ty: Type, narrow: Type, from: impl Into<Access>) -> Value {
        self.extending_load(Opcode::G_ZEXTLOAD, [ty, narrow], from.into())
    }

    /// The same with copies of its sign.
    #[track_caller]
    pub fn sext_load(&self, ty: Type, narrow: Type, from: impl Into<Access>) -> Value {
        self.extending_load(Opcode::G_SEXTLOAD, [ty, narrow], from.into())
    }

    /// Writes a value to memory.
    #[track_caller]
    pub fn store(&self, value: Value, to: impl Into<Access>) {
        let (address, access) = self.access(to.into(), MemFlags::STORE, Some(self.type_of(value)));
        let operands = [self.operand(value.into()), self.operand(address.into())];
        self.add_effect(Opcode::G_STORE, &operands, self.shared_access(access));
    }

    /// Changes memory in one step, by an opcode such as `G_ATOMICRMW_ADD`, and gives what was there.
    /// With no ordering, it is sequentially consistent.
    #[track_caller]
    pub fn atomic_rmw(&self, opcode: Opcode, at: impl Into<Access>, value: Value) -> Value {
        let ty = self.type_of(value);
        let (address, access) = self.access(at.into(), MemFlags::LOAD | MemFlags::STORE, Some(ty));
        self.node(opcode, (address, value)).memory(access).result(ty)
    }

    /// Writes `new` in one step with finding `expected` there. It gives what was there, and an `i1`
    /// for whether that was equal. With no ordering, it is sequentially consistent.
    #[track_caller]
    pub fn compare_exchange(
        &self,
        at: impl Into<Access>,
        expected: impl Into<Term>,
        new: Value,
    ) -> [Value; 2] {
        let ty = self.type_of(new);
        let expected = self.typed(ty, expected.into(), "the comparison");
        let (address, access) = self.access(at.into(), MemFlags::LOAD | MemFlags::STORE, Some(ty));
        let failure_ordering = access.ordering.map(|ordering| match ordering {
            AtomicOrdering::Release => AtomicOrdering::Monotonic,
            AtomicOrdering::AcquireRelease => AtomicOrdering::Acquire,
            same => same,
        });
        self.node(Opcode::G_ATOMIC_CMPXCHG_WITH_SUCCESS, (address, expected, new))
            .memory(MemOperand { failure_ordering, ..access })
            .results([ty, Type::I1])
    }

    /// Orders this thread's accesses, as other threads see them.
    #[track_caller]
    pub fn fence(&self, ordering: AtomicOrdering) {
        if ordering < AtomicOrdering::Acquire {
            self.fail(format!("a fence cannot be `{ordering:?}`"));
        }
        self.node(Opcode::G_FENCE, (ordering.number(), 1)).add();
    }

    /// Copies bytes between places that do not overlap. Any address will do, unless it is
    /// [said](Access::aligned) to be aligned.
    #[track_caller]
    pub fn memcpy(&self, to: impl Into<Access>, from: impl Into<Access>, size: impl Into<Term>) {
        self.copy(Opcode::G_MEMCPY, to.into(), from.into(), size.into());
    }

    /// The same for places that may overlap.
    #[track_caller]
    pub fn memmove(&self, to: impl Into<Access>, from: impl Into<Access>, size: impl Into<Term>) {
        self.copy(Opcode::G_MEMMOVE, to.into(), from.into(), size.into());
    }

    /// Fills bytes with an `i8`.
    #[track_caller]
    pub fn memset(&self, to: impl Into<Access>, byte: impl Into<Term>, size: impl Into<Term>) {
        let (to, access) = self.access(to.into(), MemFlags::STORE, None);
        let byte = self.typed(Type::I8, byte.into(), "a byte");
        let size = self.typed(Type::I64, size.into(), "a size");
        self.node(Opcode::G_MEMSET, (to, byte, size, 0)).memory(access).add();
    }

    /// Takes bytes off the stack until the function returns, each time that control gets here, and
    /// gives their address. For a size that is known, a [slot](Builder::stack_slot) is faster.
    #[track_caller]
    pub fn alloca(&self, size: impl Into<Term>, alignment: u64) -> Value {
        self.check_alignment(alignment);
        let size = self.typed(Type::I64, size.into(), "a size");
        self.op(Opcode::G_DYN_STACKALLOC, Type::I64, (size, alignment.cast_signed()))
    }

    #[track_caller]
    fn extending_load(&self, opcode: Opcode, [ty, narrow]: [Type; 2], from: Access) -> Value {
        let is_narrow = matches!(narrow, Type::I8 | Type::I16 | Type::I32);
        if !is_narrow
            || !matches!(ty, Type::I16 | Type::I32 | Type::I64)
            || ty.bits() <= narrow.bits()
        {
            self.fail(format!(
                "a load widens `i8`, `i16` or `i32` up to `i64`, not `{narrow}` to `{ty}`"
            ));
        }
        let (address, access) = self.access(from, MemFlags::LOAD, Some(narrow));
        self.add_load(opcode, ty, address, access)
    }

    #[inline]
    #[track_caller]
    fn add_load(&self, opcode: Opcode, ty: Type, address: Value, access: MemOperand) -> Value {
        let memory = self.shared_access(access);
        self.add_plain(opcode, ty, &[self.operand(address.into())], (Default::default(), memory))
    }

    /// Most loads and stores are of a few kinds.
    fn shared_access(&self, access: MemOperand) -> Run {
        let State { graph, accesses, .. } = &mut *self.state.borrow_mut();
        let shell = &mut graph.store.shell;
        accesses.iter().copied().find(|&run| shell.memory(run) == [access]).unwrap_or_else(|| {
            let run = shell.add_memory([access]);
            if accesses.len() < accesses.inline_size() {
                accesses.push(run);
            }
            run
        })
    }

    #[track_caller]
    fn copy(&self, opcode: Opcode, to: Access, from: Access, size: Term) {
        let (to, store) = self.access(to, MemFlags::STORE, None);
        let (from, load) = self.access(from, MemFlags::LOAD, None);
        let size = self.typed(Type::I64, size, "a size");
        self.node(opcode, (to, from, size, 0)).memory(store).memory(load).add();
    }

    /// The address and the description of an access to a value of a type, or to any bytes.
    #[track_caller]
    fn access(&self, access: Access, mut flags: MemFlags, ty: Option<Type>) -> (Value, MemOperand) {
        let bits = ty.and_then(Type::bits);
        let size = bits.map(|bits| u64::from(bits.div_ceil(8)));
        let (mut address, known) = match access.base {
            Base::Address(address) => {
                (self.as_pointer(self.typed(Type::I64, address.into(), "an address")), None)
            }
            Base::Slot(slot) => (
                self.op(Opcode::G_FRAME_INDEX, Type::I64, slot),
                self.alignment_in(slot, access.offset, size.unwrap_or(0)),
            ),
        };
        if access.offset != 0 {
            address = self.binary(Opcode::G_PTR_ADD, address, access.offset);
        }
        if let Some(bytes) = access.alignment {
            self.check_alignment(bytes);
        }
        let align = match (access.alignment.or(known), size) {
            (stated, Some(size)) => stated.filter(|&bytes| bytes < size),
            (stated, None) => stated.or(Some(1)),
        };
        let ordering = self.ordering(access.ordering, flags, size);
        flags.set(MemFlags::VOLATILE, access.is_volatile);
        (
            address,
            MemOperand {
                flags,
                ordering,
                align,
                ty: bits.map(LowType::scalar),
                ..Default::default()
            },
        )
    }

    #[track_caller]
    fn alignment_in(&self, slot: Slot, offset: i64, size: u64) -> Option<u64> {
        let (length, alignment) = self.is_own(slot.tag, "stack slot").then(|| {
            let state = self.state.borrow();
            let object = &state.graph.shell()[slot.id];
            (object.size, object.alignment)
        })?;
        if length > 0 && !u64::try_from(offset).is_ok_and(|start| start + size <= length) {
            self.fail(format!("{size} bytes at offset {offset} are outside this slot of {length}"));
        }
        Some(1 << (alignment.max(1) | offset.cast_unsigned()).trailing_zeros())
    }

    #[track_caller]
    fn ordering(
        &self,
        stated: Option<AtomicOrdering>,
        flags: MemFlags,
        size: Option<u64>,
    ) -> Option<AtomicOrdering> {
        use AtomicOrdering::*;
        let (loads, stores) = (flags.contains(MemFlags::LOAD), flags.contains(MemFlags::STORE));
        let ordering = stated.or((loads && stores).then_some(SequentiallyConsistent))?;
        let (what, is_possible) = match (loads, stores) {
            (true, true) => ("an update", ordering != Unordered),
            (true, false) => ("a load", !matches!(ordering, Release | AcquireRelease)),
            _ => ("a store", !matches!(ordering, Acquire | AcquireRelease)),
        };
        if !size.is_some_and(u64::is_power_of_two) {
            self.fail("an atomic access is to one value, whose size is a power of two");
        } else if !is_possible {
            self.fail(format!("{what} cannot be `{ordering:?}`"));
        }
        Some(ordering)
    }
}
