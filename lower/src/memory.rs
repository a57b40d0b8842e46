//! Loads and stores of any type, and copies and fills.

use dagmir_core::{Parameter, Signature, Type};
use dagmir_dag::Interned;
use dagmir_mir::machine::Opcode;
use dagmir_mir::{LowType, MemFlags, MemOperand, Pointer};

use smallvec::{SmallVec, smallvec};

use crate::Callee;
use crate::driver::{Lowering, Values};
use crate::legalize::{Bits, Num, Nums};

/// A copy or a fill that takes more stores is left to the C library.
const MOST_STORES: usize = 8;

/// An access whose size is yet to be filled in.
pub(crate) type Access = Interned<MemOperand>;

impl Lowering<'_, '_> {
    pub(crate) fn load<'l>(&'l self, ty: Type, address: Num<'l>, access: Access) -> Num<'l> {
        if let Some((register, accesses)) = self.by_registers(ty, access) {
            let load = |(offset, access)| {
                self.f
                    .node(Opcode::G_LOAD, address.at(offset).value)
                    .memory(access)
                    .result(register)
            };
            return self.packed(ty, &Values::from_iter(accesses.map(load)));
        }
        if let Some(carrier) = self.carrier_type(ty).filter(|_| access.get().ordering.is_none())
            && let Some(vector) = self.unload(self.load(carrier, address, by_lanes(access, ty)), ty)
        {
            return vector;
        }
        let mut bits = Bits::new(self);
        for (offset, piece) in self.pieces(ty, access) {
            let load = self.f.node(Opcode::G_LOAD, address.at(offset).value);
            bits.push(self.number(load.memory(part_of(access, offset, piece)).result(piece)));
        }
        bits.take(ty)
    }

    pub(crate) fn store<'l>(&'l self, value: Num<'l>, address: Num<'l>, access: Access) {
        if let Some((register, accesses)) = self.by_registers(value.ty, access)
            && self.is_easily_packed(value)
        {
            return self.pack(value, register).into_iter().zip(accesses).for_each(
                |(x, (at, access))| {
                    self.f.node(Opcode::G_STORE, (x, address.at(at).value)).memory(access).add();
                },
            );
        }
        if let Some(carrier) =
            self.carrier_type(value.ty).filter(|_| access.get().ordering.is_none())
            && let Some(number) = self.carry(value, carrier)
        {
            return self.store(number, address, by_lanes(access, value.ty));
        }
        let mut bits = Bits::of(value);
        for (offset, piece) in self.pieces(value.ty, access) {
            let store =
                self.f.node(Opcode::G_STORE, (bits.take(piece).value, address.at(offset).value));
            store.memory(part_of(access, offset, piece)).add();
        }
    }

    /// The type of the registers that a vector is moved in, and the offset and the access of each.
    fn by_registers(
        &self,
        ty: Type,
        access: Access,
    ) -> Option<(Type, impl Iterator<Item = (i64, Access)>)> {
        let register = self.register_type(ty).filter(|_| access.get().ordering.is_none())?;
        let access = by_lanes(access, ty);
        let offsets = (0..i64::from(ty.lanes() / register.lanes())).map(|index| 16 * index);
        Some((register, offsets.map(move |offset| (offset, part_of(access, offset, register)))))
    }

    /// The offsets and the types of the accesses that a value takes.
    fn pieces(&self, ty: Type, access: Access) -> SmallVec<[(i64, Type); 4]> {
        let (lane, size) = (ty.element(), u64::from(ty.bits().unwrap_or(8).div_ceil(8)));
        let pieces: SmallVec<_> = match lane.scalar_bits() {
            _ if self.held.contains(ty) && ty != Type::I1 => smallvec![(0, ty)],
            Some(bits @ 8..) if self.held.contains(lane) && access.get().ordering.is_none() => {
                (0..ty.lanes()).map(|index| (i64::from(index * bits / 8), lane)).collect()
            }
            _ => words(size, 8, false).collect(),
        };
        if pieces.len() > 1 && access.get().ordering.is_some() {
            self.f.fail(format!("no instruction loads or stores `{ty}` atomically"));
        }
        pieces
    }

    /// Copies between places that do not overlap, or are the same.
    pub(crate) fn copy<'l>(&'l self, to: Num<'l>, from: Num<'l>, size: u64, alignment: u64) {
        self.copy_or_fill(
            Opcode::G_MEMCPY,
            [to, from, to.constant(Type::I64, size.into())],
            alignment,
            MemFlags::empty(),
        );
    }

    /// The same with no call, whatever the size.
    pub(crate) fn copy_inline<'l>(
        &'l self,
        [to, from]: [Num<'l>; 2],
        size: u64,
        alignment: u64,
        flags: MemFlags,
    ) {
        if size > 1 << 20 {
            return self.f.fail("at most 1 MiB can be copied with no call");
        }
        for (offset, ty) in words(size, self.widest(alignment), false) {
            let word = self.load(ty, from.at(offset), unaligned(MemOperand::load(0), flags));
            self.store(word, to.at(offset), unaligned(MemOperand::store(0), flags));
        }
    }

    /// A `G_MEMCPY`, `G_MEMMOVE` or `G_MEMSET`. Both addresses are multiples of `alignment`.
    pub(crate) fn copy_or_fill<'l>(
        &'l self,
        opcode: Opcode,
        [to, from, size]: [Num<'l>; 3],
        alignment: u64,
        flags: MemFlags,
    ) {
        let (size, flags) = (size.zext(Type::I64), flags & MemFlags::VOLATILE);
        let overlaps = self.convention.has_fast_misaligned_access() && flags.is_empty();
        let plan = |size: i64| {
            let has_vectors = size >= 16 && overlaps && self.has_vectors();
            let widest = if has_vectors { 16 } else { self.widest(alignment) };
            words(size.cast_unsigned(), widest, overlaps).take(MOST_STORES + 1)
        };
        let Some(plan) = size
            .known()
            .map(|size| Vec::from_iter(plan(size)))
            .filter(|it| it.len() <= MOST_STORES)
        else {
            let (name, from) = match opcode {
                Opcode::G_MEMSET => ("memset", from.zext(Type::I32)),
                Opcode::G_MEMMOVE => ("memmove", from),
                _ => ("memcpy", from),
            };
            self.call_runtime(name, None, &[to, from, size]);
            return;
        };
        let access = |plain| unaligned(plain, flags);
        let fill = (opcode == Opcode::G_MEMSET)
            .then(|| from.zext(Type::I8).zext(Type::I64) * 0x0101_0101_0101_0101);
        let word = |&(offset, ty): &(i64, Type)| match fill {
            Some(fill) if ty.is_vector() => {
                self.number(self.f.op(Opcode::G_SPLAT_VECTOR, ty, fill.value))
            }
            Some(fill) => fill.zext(ty),
            None => self.load(ty, from.at(offset), access(MemOperand::load(0))),
        };
        // What may overlap is read wholly before any of it is written.
        for batch in plan.chunks(if opcode == Opcode::G_MEMMOVE { MOST_STORES } else { 2 }) {
            for (value, &(offset, _)) in
                batch.iter().map(word).collect::<Nums<'_>>().into_iter().zip(batch)
            {
                self.store(value, to.at(offset), access(MemOperand::store(0)));
            }
        }
    }

    fn has_vectors(&self) -> bool {
        self.f.subtarget().type_class(Type::V2I64, Default::default()).is_some()
            && self.register_type(Type::V2I64).is_some()
    }

    fn widest(&self, alignment: u64) -> u64 {
        if self.convention.has_fast_misaligned_access() { 8 } else { alignment.clamp(1, 8) }
    }

    /// Calls a function of the C library or of the compiler's runtime. An `i32` is an `int`.
    pub(crate) fn call_runtime<'l>(
        &'l self,
        name: &str,
        result: Option<Type>,
        arguments: &[Num<'l>],
    ) -> Option<Num<'l>> {
        let parameter =
            |ty| if ty == Type::I32 { Parameter::Signed(ty) } else { Parameter::Value(ty) };
        let signature =
            Signature::of(arguments.iter().map(|it| parameter(it.ty)), result.map(parameter));
        let values: Values = arguments.iter().map(|argument| argument.value).collect();
        let results = self.call(
            Callee::Named(self.f.external(name)),
            &signature,
            &values,
            result.as_slice(),
        )?;
        results.first().map(|&value| self.number(value))
    }
}

/// A vector that states no alignment has only that of its lanes.
fn by_lanes(access: Access, ty: Type) -> Access {
    let lane = ty.element().scalar_bits().map(|bits| u64::from(bits / 8));
    access.map(|old| MemOperand { align: old.align.or(lane), ..old })
}

/// One access of a copy or a fill, which is volatile if that is.
fn unaligned(plain: MemOperand, of_whole: MemFlags) -> Access {
    MemOperand { flags: plain.flags | of_whole & MemFlags::VOLATILE, align: Some(1), ..plain }
        .into()
}

/// The offsets and types of words of at most `widest` bytes that cover `size` bytes. If they may
/// overlap, the last is as wide as it takes to be the only short one.
fn words(size: u64, widest: u64, overlaps: bool) -> impl Iterator<Item = (i64, Type)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let left = (size - end).min(widest);
        let mut bytes = 1 << left.checked_ilog2()?;
        if overlaps && end > 0 && bytes != left {
            (bytes, end) = (2 * bytes, size - 2 * bytes);
        }
        end += bytes;
        let ty = if bytes == 16 { Type::V2I64 } else { Type::integer(8 * bytes as u32)? };
        Some(((end - bytes).cast_signed(), ty))
    })
}

/// The access to the part of type `ty` that lies `offset` bytes in.
fn part_of(access: Access, offset: i64, ty: Type) -> Access {
    access.map(|whole| {
        let bits = ty.bits().unwrap_or(8);
        let known =
            whole.align.map(|bytes| 1 << (bytes | offset.cast_unsigned()).trailing_zeros().min(32));
        let offset =
            if whole.pointer == Pointer::Unknown { 0 } else { whole.offset.wrapping_add(offset) };
        let align = known.filter(|&bytes| bytes < u64::from(bits / 8));
        MemOperand {
            ty: Some(LowType::scalar(bits)),
            offset,
            align,
            base_align: None,
            metadata: [None; 5],
            ..whole
        }
    })
}
