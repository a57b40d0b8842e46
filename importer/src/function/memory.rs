//! Instructions on addresses and memory.

use dagmir_core::Type;
use dagmir_dag::{Draft, Value};
use dagmir_mir::AtomicOrdering::{Acquire, AcquireRelease, Monotonic, Release, Unordered};
use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{AtomicOrdering, LowType, MemFlags, MemOperand};

use super::arithmetic::is_integer;
use super::{Held, NOTHING, Outcome, Reader, Values};
use crate::Result;
use crate::constant::Const;
use crate::types::Ty;

/// A larger variable is taken off the stack when control gets to it, so that offsets in the frame stay small.
const LARGEST_SLOT: u64 = 1 << 30;

/// The words that an instruction has about its access.
#[derive(Clone, Copy, Default)]
struct Access {
    is_volatile: bool,
    orderings: [Option<AtomicOrdering>; 2],
    alignment: Option<u64>,
}

impl Access {
    /// The alignment of a value that lies `offset` bytes in, if that is less than its size.
    #[inline]
    fn short_alignment(self, (offset, ty): (u64, Type)) -> Option<u64> {
        let known = self.alignment.map(|bytes| 1 << (bytes | offset).trailing_zeros());
        known.filter(|&bytes| bytes < u64::from(ty.bits().unwrap_or(8) / 8))
    }

    #[inline]
    fn is_ordinary(self, leaf: (u64, Type)) -> bool {
        !self.is_volatile && self.orderings[0].is_none() && self.short_alignment(leaf).is_none()
    }

    /// Describes the access to such a value.
    fn describe<'b, 'a>(
        self,
        node: Draft<'b, 'a>,
        mut flags: MemFlags,
        leaf: (u64, Type),
    ) -> Draft<'b, 'a> {
        let (bits, align) = (leaf.1.bits().unwrap_or(8), self.short_alignment(leaf));
        flags.set(MemFlags::VOLATILE, self.is_volatile);
        let [ordering, failure_ordering] = self.orderings;
        node.memory(MemOperand {
            flags,
            ordering,
            failure_ordering,
            ty: Some(LowType::scalar(bits)),
            align,
            ..MemOperand::default()
        })
    }
}

impl Reader<'_, '_, '_> {
    /// Reads a scope, which is taken to be the whole system, and an ordering that is not `excluded`.
    fn ordering(&mut self, excluded: &[AtomicOrdering]) -> Result<AtomicOrdering> {
        if self.p.lex.eat_word("syncscope") {
            self.p.lex.skip_brackets()?;
        }
        let mut allowed = AtomicOrdering::WORDS.into_iter().filter(|it| !excluded.contains(&it.0));
        let found = allowed.find(|(_, word)| self.p.lex.eat_word(word)).map(|it| it.0);
        found.ok_or_else(|| self.p.lex.unexpected("an ordering that suits this, such as `seq_cst`"))
    }

    /// Reads what follows the operands: an ordering for each list of those that it cannot be, and
    /// an alignment.
    #[inline(always)]
    fn access(
        &mut self,
        ty: Ty,
        is_volatile: bool,
        excluded: &[&[AtomicOrdering]],
    ) -> Result<Access> {
        let mut orderings = [None; 2];
        for (ordering, excluded) in orderings.iter_mut().zip(excluded) {
            *ordering = Some(self.ordering(excluded)?);
        }
        let alignment = self.p.lex.eat_option("align").then(|| self.p.alignment()).transpose()?;
        if !excluded.is_empty() {
            let size = ty.value().and_then(|it| it.bits()).map(|bits| u64::from(bits / 8));
            let is_whole = |size: u64| size.is_power_of_two() && alignment.unwrap_or(size) >= size;
            if !size.is_some_and(is_whole) {
                let what = "an atomic access that is not of 2^n bytes, and aligned to as many";
                return Err(self.p.lex.unsupported(self.start, what));
            }
        }
        Ok(Access { is_volatile, orderings, alignment })
    }

    pub(super) fn load(&mut self) -> Outcome {
        let (is_atomic, is_volatile) =
            (self.p.lex.eat_word("atomic"), self.p.lex.eat_word("volatile"));
        let ty = self.p.ty()?;
        self.p.lex.expect(b',')?;
        let excluded: &[&[_]] = if is_atomic { &[&[Release, AcquireRelease]] } else { &[] };
        let (address, access) =
            (self.value_of_type(Ty::POINTER)?, self.access(ty, is_volatile, excluded)?);
        let load = |leaf: (u64, Type)| {
            let address = self.offset(address, leaf.0.cast_signed());
            if access.is_ordinary(leaf) {
                return self.f.op(G::G_LOAD, leaf.1, address);
            }
            access.describe(self.f.node(G::G_LOAD, address), MemFlags::LOAD, leaf).result(leaf.1)
        };
        if let Some(value) = ty.value() {
            return Ok((ty, Held::Value(load((0, value)))));
        }
        self.p.layout(self.start, ty)?;
        let values: Values = self.leaves(ty)?.into_iter().map(load).collect();
        Ok((ty, self.hold(ty, &values)))
    }

    pub(super) fn store(&mut self) -> Outcome {
        let (is_atomic, is_volatile) =
            (self.p.lex.eat_word("atomic"), self.p.lex.eat_word("volatile"));
        let (ty, mut values) = (self.p.ty()?, Values::new());
        self.values(ty, &mut values)?;
        self.p.lex.expect(b',')?;
        let excluded: &[&[_]] = if is_atomic { &[&[Acquire, AcquireRelease]] } else { &[] };
        let (address, access) =
            (self.value_of_type(Ty::POINTER)?, self.access(ty, is_volatile, excluded)?);
        let store = |(leaf, value): ((u64, Type), Value)| {
            let operands = (value, self.offset(address, leaf.0.cast_signed()));
            if access.is_ordinary(leaf) {
                return self.f.effect(G::G_STORE, operands);
            }
            access.describe(self.f.node(G::G_STORE, operands), MemFlags::STORE, leaf).add();
        };
        match ty.value() {
            Some(value) => store(((0, value), values[0])),
            None => self.leaves(ty)?.into_iter().zip(values).for_each(store),
        }
        Ok(NOTHING)
    }

    pub(super) fn alloca(&mut self) -> Outcome {
        if matches!(self.p.lex.peek_word(), "inalloca" | "swifterror") {
            return Err(self.p.lex.error_here("this kind of `alloca` is not supported"));
        }
        let (f, (_, layout)) = (self.f, self.p.sized_type()?);
        let (mut alignment, mut known, mut count) = (layout.alignment, 1, None);
        while self.p.lex.eat_comma() {
            if self.p.lex.eat_word("align") {
                alignment = self.p.alignment()?;
            } else if self.p.lex.peek_word() == "addrspace" {
                self.p.address_space()?;
            } else {
                let (ty, value) = self.value_type()?;
                match self.p.lex.peek() {
                    _ if ty != Ty::Number(value) || !value.is_integer() => {
                        return Err(self.unsuitable(ty));
                    }
                    b'0'..=b'9' => known = self.p.lex.number("a count")?,
                    _ => {
                        count = Some(
                            self.value(ty, value)
                                .map(|count| self.resize(G::G_ZEXT, count, value, Type::I64))?,
                        )
                    }
                }
            }
        }
        let size = layout.size.saturating_mul(known);
        if count.is_none() && size <= LARGEST_SLOT && f.current_block() == f.entry_block() {
            return Ok((Ty::POINTER, Held::Slot(f.stack_slot(size, alignment))));
        }
        let bytes = count.map_or_else(
            || self.int(Type::I64, size.cast_signed()),
            |count| self.scaled(count, Type::I64, size.cast_signed()),
        );
        Ok((
            Ty::POINTER,
            Held::Value(f.op(G::G_DYN_STACKALLOC, Type::I64, (bytes, alignment.cast_signed()))),
        ))
    }

    /// The same number in each lane of `ty`, if that has lanes.
    fn spread(&self, value: Value, ty: Type) -> Value {
        if ty.is_vector() && !self.f.type_of(value).is_vector() {
            self.f.op(G::G_SPLAT_VECTOR, ty, value)
        } else {
            value
        }
    }

    #[inline]
    fn scaled(&self, index: Value, ty: Type, size: i64) -> Value {
        let (opcode, operand) = if size.count_ones() == 1 {
            (G::G_SHL, size.trailing_zeros().into())
        } else {
            (G::G_MUL, size)
        };
        if size == 1 {
            index
        } else {
            self.f.op(opcode, ty, (index, self.spread(self.int(Type::I64, operand), ty)))
        }
    }

    pub(super) fn element_address(&mut self) -> Outcome {
        self.flags();
        let (mut ty, mut is_first, mut offset) = (self.p.ty()?, true, 0i64);
        self.p.lex.expect(b',')?;
        let (base_type, mut shape, mut address) = self.typed_value()?;
        if !matches!(base_type, Ty::Pointer(_)) {
            return Err(self.unsuitable(base_type));
        }
        while self.p.lex.eat_comma() {
            let (start, (index_type, width)) = (self.p.lex.offset(), self.value_type()?);
            if width.is_vector() {
                shape = width.with_element(Type::I64);
            }
            if let Some(index) = self.p.small_integer(index_type) {
                let is_first = std::mem::take(&mut is_first);
                offset = offset.wrapping_add(self.p.step(start, &mut ty, is_first, Some(index))?);
                continue;
            }
            let constant =
                (self.p.lex.peek() != b'%').then(|| self.p.constant(index_type)).transpose()?;
            let known = match &constant {
                _ if !is_integer(index_type) => return Err(self.unsuitable(index_type)),
                Some(Const::Int(index)) => Some(*index),
                Some(Const::Members(lanes)) if let Const::Int(first) = lanes[0] => lanes
                    .iter()
                    .all(|lane| matches!(lane, Const::Int(index) if *index == first))
                    .then_some(first),
                _ => None,
            };
            let index = match &constant {
                _ if known.is_some() => None,
                Some(constant) => Some(self.constant(width, constant)),
                None => Some(self.value(index_type, width)?),
            };
            let bytes = self.p.step(start, &mut ty, std::mem::take(&mut is_first), known)?;
            let Some(index) = index else {
                offset = offset.wrapping_add(bytes);
                continue;
            };
            let index = self
                .spread(self.resize(G::G_SEXT, index, width, width.with_element(Type::I64)), shape);
            address = self.f.op(
                G::G_PTR_ADD,
                shape,
                (self.spread(address, shape), self.scaled(index, shape, bytes)),
            );
        }
        let address = match shape.is_vector() {
            true => self.f.op(
                G::G_PTR_ADD,
                shape,
                [address, self.int(Type::I64, offset)].map(|it| self.spread(it, shape)),
            ),
            false => self.offset(address, offset),
        };
        Ok((Ty::Pointer(shape), Held::Value(address)))
    }

    pub(super) fn va_arg(&mut self) -> Outcome {
        let list = self.value_of_type(Ty::POINTER)?;
        self.p.lex.expect(b',')?;
        let (ty, value) = self.value_type()?;
        Ok((ty, Held::Value(self.f.op(G::G_VAARG, value, (list, 8)))))
    }

    pub(super) fn read_modify_write(&mut self) -> Outcome {
        let is_volatile = self.p.lex.eat_word("volatile");
        let name = format!("G_ATOMICRMW_{}", self.p.lex.peek_word().to_ascii_uppercase());
        let opcode = self
            .f
            .subtarget()
            .machine()
            .find_opcode(&name)
            .ok_or_else(|| self.p.lex.unexpected("an operation such as `add`"))?;
        self.p.lex.word();
        let address = self.value_of_type(Ty::POINTER)?;
        self.p.lex.expect(b',')?;
        let (ty, value, operand) = self.typed_value()?;
        let access = self.access(ty, is_volatile, &[&[Unordered]])?;
        if opcode != G::G_ATOMICRMW_XCHG && name.contains("_F") != value.element().is_float() {
            return Err(self.unsuitable(ty));
        }
        let node = access.describe(
            self.f.node(opcode, (address, operand)),
            MemFlags::LOAD | MemFlags::STORE,
            (0, value),
        );
        Ok((ty, Held::Value(node.result(value))))
    }

    pub(super) fn compare_exchange(&mut self) -> Outcome {
        self.p.lex.eat_word("weak");
        let (is_volatile, address) =
            (self.p.lex.eat_word("volatile"), self.value_of_type(Ty::POINTER)?);
        self.p.lex.expect(b',')?;
        let (ty, value, expected) = self.typed_value()?;
        self.p.lex.expect(b',')?;
        let (new, access) = (
            self.value_of_type(ty)?,
            self.access(ty, is_volatile, &[&[Unordered], &[Unordered, Release, AcquireRelease]])?,
        );
        let node = self.f.node(G::G_ATOMIC_CMPXCHG_WITH_SUCCESS, (address, expected, new));
        let results = access
            .describe(node, MemFlags::LOAD | MemFlags::STORE, (0, value))
            .results([value, Type::I1]);
        let pair = self.p.types.add(crate::types::Shape::Structure {
            fields: [ty, Ty::Number(Type::I1)].into(),
            is_packed: false,
        });
        Ok((pair, self.hold(pair, &results)))
    }

    pub(super) fn fence(&mut self) -> Outcome {
        let is_for_signals = self.p.lex.rest().starts_with(br#"syncscope("singlethread")"#);
        let ordering = self.ordering(&[Unordered, Monotonic])?.number();
        self.f.node(G::G_FENCE, (ordering, i64::from(!is_for_signals))).add();
        Ok(NOTHING)
    }
}
