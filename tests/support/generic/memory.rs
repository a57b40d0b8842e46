//! Loads and stores. Each access reaches its place by an address of another shape.

use dagmir::prelude::*;

use super::{Generator, Known, NUMBERS, width, wrap};

/// The bytes of each object.
pub(super) const SIZE: u64 = 32;

/// One of three objects, and an offset in it.
type Place = (usize, u64);

impl Generator<'_, '_, '_> {
    fn address(&mut self, (object, offset): Place, bytes: u64) -> Value {
        let f = self.f;
        let base = match object {
            0 => f.op(Opcode::G_FRAME_INDEX, I64, self.stack),
            1 => f.op(Opcode::G_GLOBAL_VALUE, I64, f.global("near")),
            _ => f.op(Opcode::G_GLOBAL_VALUE, I64, f.global("far")),
        };
        let step = self.random.pick(&[1, 2, 3, -1, -32, 255, 4095, 4096, 1i64 << 33]) as u64;
        let index = self.opaque(I64, step);
        let (last, distance) = match self.random.below(8) {
            0 if offset == 0 => return self.perhaps_hidden(base),
            0 | 1 => (self.constant(I64, offset), offset),
            2 => (index, step),
            3 => {
                let count = self.constant(I64, bytes.ilog2().into());
                (self.node(Opcode::G_SHL, I64, &[index, count], 0), step.wrapping_mul(bytes))
            }
            4 => (
                self.binary(Opcode::G_MUL, index, self.constant(I64, bytes)),
                step.wrapping_mul(bytes),
            ),
            5 => (self.constant(I64, step.wrapping_mul(bytes)), step.wrapping_mul(bytes)),
            _ => (self.constant(I64, step), step),
        };
        let mut start = base;
        if distance != offset {
            let rest = self.opaque(I64, offset.wrapping_sub(distance));
            start = f.op(Opcode::G_PTR_ADD, I64, (base, rest.value));
        }
        self.perhaps_hidden(f.op(Opcode::G_PTR_ADD, I64, (start, last.value)))
    }

    /// An address that cannot be folded has to be computed by itself.
    fn perhaps_hidden(&mut self, address: Value) -> Value {
        if self.chance(6) { self.f.op(Opcode::G_FREEZE, I64, address) } else { address }
    }

    fn store(&mut self, known: Known, place: Place, bits: u32) {
        let address = self.address(place, (bits / 8).into());
        self.f.node(Opcode::G_STORE, (known.value, address)).memory(MemOperand::store(bits)).add();
    }

    /// Fills a place, loads from it, and perhaps overwrites it before anything uses the result.
    pub(super) fn load(&mut self, ty: Type) -> Known {
        let (f, place) = (self.f, (self.random.below(3), self.random.pick(&[0, 0, 8, SIZE - 8])));
        let (mut opcode, mut from) = (Opcode::G_LOAD, ty);
        let mut bits = match ty {
            F32 | F64 => {
                let known = self.operand(ty);
                self.store(known, place, width(ty));
                known.bits
            }
            _ => self.fill(place),
        };
        let narrower = self.random.pick(&NUMBERS);
        if NUMBERS.contains(&ty) && width(narrower) < width(ty) && self.chance(2) {
            (opcode, from) =
                (self.random.pick(&[Opcode::G_SEXTLOAD, Opcode::G_ZEXTLOAD]), narrower);
            let known = Known { value: f.no_value(), ty: from, bits: wrap(bits, from) };
            bits = if opcode == Opcode::G_SEXTLOAD { known.signed() as u64 } else { known.bits };
        }
        let address = self.address(place, (width(from) / 8).into());
        let value = f.node(opcode, address).memory(MemOperand::load(width(from))).result(ty);
        if self.chance(4) {
            let other = self.opaque(I64, !bits);
            self.store(other, place, 64);
        }
        Known { value, ty, bits: wrap(bits, ty) }
    }

    /// Writes eight bytes, then changes the first few, and gives what they hold.
    fn fill(&mut self, place: Place) -> u64 {
        let (f, ty, before) = (self.f, self.random.pick(&NUMBERS), self.random.next());
        let (bits, mut known) =
            (width(self.random.pick(&NUMBERS)).min(width(ty)), self.operand(ty));
        let background = self.opaque(I64, before);
        self.store(background, place, 64);
        if bits == width(ty) && self.chance(5) {
            let address = self.address(place, (bits / 8).into());
            let old = f.node(Opcode::G_LOAD, address).memory(MemOperand::load(bits)).result(ty);
            known =
                self.binary(Opcode::G_ADD, Known { value: old, ty, bits: wrap(before, ty) }, known);
            f.node(Opcode::G_STORE, (known.value, address)).memory(MemOperand::store(bits)).add();
        } else {
            if ty != I64 && self.chance(6) {
                known =
                    self.node(Opcode::G_TRUNC, ty, &[self.constant(I64, known.bits)], known.bits);
            }
            self.store(known, place, bits);
        }
        let written = u64::MAX >> (64 - bits);
        before & !written | known.bits & written
    }
}
