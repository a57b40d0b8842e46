//! Integer operations.

use dagmir::prelude::*;

use super::{Generator, Known, NUMBERS, width, wrap};

#[rustfmt::skip]
const EDGES: [i64; 36] = [
    0, 0, 0, 0, 1, 1, -1, -1, -1, 2, 3, 8, 63, 127, -128, 255, 2047, 2048, -2048, -2049, 4095, 4096,
    -4096, 0x8000, 0xffff, 0xfff000, 0x7fff_f800, 0x7fff_ffff, 0x8000_0000, -0x8000_0000,
    0xffff_ffff, 1 << 40, 0x5555_5555_5555_5555, 0x00ff_00ff_00ff_00ff, i64::MAX, i64::MIN,
];

type Meaning = fn(i64, i64) -> Option<i64>;

/// The operations on an `i64` that only RISC-V has rules for, with how many operands they take.
const RISC_V: [(&str, usize, Meaning); 26] = [
    ("G_SLLW", 2, |a, n| Some((a as i32).wrapping_shl(n as u32).into())),
    ("G_SRLW", 2, |a, n| Some(((a as u32).wrapping_shr(n as u32) as i32).into())),
    ("G_SRAW", 2, |a, n| Some((a as i32).wrapping_shr(n as u32).into())),
    ("G_ROLW", 2, |a, n| Some((a as i32).rotate_left(n as u32).into())),
    ("G_RORW", 2, |a, n| Some((a as i32).rotate_right(n as u32).into())),
    ("G_ROTL", 2, |a, n| Some(a.rotate_left(n as u32))),
    ("G_ROTR", 2, |a, n| Some(a.rotate_right(n as u32))),
    ("G_DIVW", 2, |a, b| Some((a as i32).checked_div(b as i32)?.into())),
    ("G_DIVUW", 2, |a, b| Some(((a as u32).checked_div(b as u32)? as i32).into())),
    ("G_REMUW", 2, |a, b| Some(((a as u32).checked_rem(b as u32)? as i32).into())),
    ("G_SMIN", 2, |a, b| Some(a.min(b))),
    ("G_SMAX", 2, |a, b| Some(a.max(b))),
    ("G_UMIN", 2, |a, b| Some((a as u64).min(b as u64) as i64)),
    ("G_UMAX", 2, |a, b| Some((a as u64).max(b as u64) as i64)),
    ("G_PTRMASK", 2, |a, b| Some(a & b)),
    ("G_CTLZ", 1, |a, _| Some(a.leading_zeros().into())),
    ("G_CTTZ", 1, |a, _| Some(a.trailing_zeros().into())),
    ("G_CLZW", 1, |a, _| Some((a as u32).leading_zeros().into())),
    ("G_CTZW", 1, |a, _| Some((a as u32).trailing_zeros().into())),
    ("G_CTPOP", 1, |a, _| Some(a.count_ones().into())),
    ("G_BSWAP", 1, |a, _| Some(a.swap_bytes())),
    ("G_CONSTANT_FOLD_BARRIER", 1, |a, _| Some(a)),
    ("G_PTRTOINT", 1, |a, _| Some(a)),
    ("G_INTTOPTR", 1, |a, _| Some(a)),
    ("G_SMULH", 2, |a, b| Some(((i128::from(a) * i128::from(b)) >> 64) as i64)),
    ("G_UMULH", 2, |a, b| Some(((u128::from(a as u64) * u128::from(b as u64)) >> 64) as i64)),
];

/// How many of those, from the end, all targets have.
const SHARED: usize = 4;

const BINARY: [Opcode; 10] = [
    Opcode::G_AND,
    Opcode::G_OR,
    Opcode::G_XOR,
    Opcode::G_ADD,
    Opcode::G_SUB,
    Opcode::G_MUL,
    Opcode::G_SDIV,
    Opcode::G_SREM,
    Opcode::G_UDIV,
    Opcode::G_UREM,
];

impl Generator<'_, '_, '_> {
    pub(super) fn edge_integer(&mut self) -> u64 {
        if self.chance(6) { self.random.next() } else { self.random.pick(&EDGES) as u64 }
    }

    pub(super) fn integer_operation(&mut self, ty: Type) -> Known {
        match (self.random.below(16), ty) {
            (0..4, _) => self.conversion(ty),
            (4..14, I1) => self.comparison(),
            (4, _) => self.integer_from_float(ty),
            (5..8, _) => {
                let shift = self.random.pick(&[Opcode::G_SHL, Opcode::G_LSHR, Opcode::G_ASHR]);
                let a = if self.chance(3) { self.idiom(ty) } else { self.operand(ty) };
                self.shift(shift, a)
            }
            (8..10, I64) => self.tabled(),
            (10, I64) if self.target == "riscv64" => {
                let a = if self.chance(2) { self.idiom(ty) } else { self.operand(ty) };
                self.extension_in_register(a)
            }
            _ => {
                let opcode = self.random.pick(&BINARY[..if ty == I1 { 3 } else { BINARY.len() }]);
                let (a, b) = (self.operand(ty), self.operand(ty));
                self.binary(opcode, a, b)
            }
        }
    }

    /// One of the shapes that rules fold into their users.
    pub(super) fn idiom(&mut self, ty: Type) -> Known {
        let (a, b) = (self.operand(ty), self.operand(ty));
        match self.random.below(7) {
            0 => self.binary(Opcode::G_AND, a, self.constant(ty, 0xffff_ffff)),
            1 => self.binary(Opcode::G_XOR, a, self.constant(ty, u64::MAX)),
            2 => self.shift(Opcode::G_SHL, a),
            3 if ty == I64 && self.target == "riscv64" => self.extension_in_register(a),
            4 => self.binary(Opcode::G_ADD, a, b),
            5 => self.binary(Opcode::G_SUB, a, b),
            _ => self.binary(Opcode::G_MUL, a, b),
        }
    }

    /// Where the result would be undefined, it is the first operand.
    pub(super) fn binary(&self, opcode: Opcode, a: Known, b: Known) -> Known {
        let overflows = b.signed() == -1 && a.bits == 1 << (width(a.ty) - 1);
        let bits = match opcode {
            Opcode::G_AND => a.bits & b.bits,
            Opcode::G_OR => a.bits | b.bits,
            Opcode::G_XOR => a.bits ^ b.bits,
            Opcode::G_ADD => a.bits.wrapping_add(b.bits),
            Opcode::G_SUB => a.bits.wrapping_sub(b.bits),
            Opcode::G_MUL => a.bits.wrapping_mul(b.bits),
            Opcode::G_UDIV if b.bits != 0 => a.bits / b.bits,
            Opcode::G_UREM if b.bits != 0 => a.bits % b.bits,
            Opcode::G_SDIV if b.bits != 0 && !overflows => (a.signed() / b.signed()) as u64,
            Opcode::G_SREM if b.bits != 0 && !overflows => (a.signed() % b.signed()) as u64,
            _ => return a,
        };
        self.node(opcode, a.ty, &[a, b], bits)
    }

    fn shift(&mut self, opcode: Opcode, a: Known) -> Known {
        let (most, any) = (width(a.ty) - 1, self.random.next() as u32);
        let (count, ty) =
            (self.random.pick(&[0, 1, most, any & most, any & most]), self.random.pick(&NUMBERS));
        let bits = match opcode {
            Opcode::G_SHL => a.bits << count,
            Opcode::G_LSHR => a.bits >> count,
            _ => (a.signed() >> count) as u64,
        };
        let count = self.constant_or_opaque(ty, count.into());
        self.node(opcode, a.ty, &[a, count], bits)
    }

    fn tabled(&mut self) -> Known {
        let first = if self.target == "riscv64" { 0 } else { RISC_V.len() - SHARED };
        let (name, count, meaning) = self.random.pick(&RISC_V[first..]);
        let [a, b] = [self.operand(I64), self.operand(I64)];
        let result = meaning(a.signed(), b.signed());
        result.map_or(a, |bits| self.node(self.opcode(name), I64, &[a, b][..count], bits as u64))
    }

    fn extension_in_register(&mut self, mut a: Known) -> Known {
        if self.chance(4) && i32::try_from(a.signed()).is_ok() {
            a.value = self.f.op(Opcode::G_ASSERT_SEXT, I64, (a.value, 32));
        }
        let kept = self.random.pick(&[1, 8, 16, 32, 32, 32, 32, 32, 45]);
        let bits = (a.signed() << (64 - kept) >> (64 - kept)) as u64;
        Known { value: self.f.op(Opcode::G_SEXT_INREG, I64, (a.value, kept)), ty: I64, bits }
    }

    fn conversion(&mut self, ty: Type) -> Known {
        let from = self.random.pick(&[I1, I8, I16, I32, I64]);
        let a = if from != I1 && self.chance(3) { self.load(from) } else { self.operand(from) };
        match self.random.below(5) {
            0 if from == ty && ty != I1 => self.node(Opcode::G_ANYEXT, ty, &[a], a.bits),
            _ if from == I64 && self.chance(3) => self.node(Opcode::G_PTRTOINT, ty, &[a], a.bits),
            _ if ty == I64 && self.chance(3) => self.node(Opcode::G_INTTOPTR, ty, &[a], a.bits),
            _ if width(from) >= width(ty) => self.node(Opcode::G_TRUNC, ty, &[a], a.bits),
            0 | 1 => self.node(Opcode::G_SEXT, ty, &[a], a.signed() as u64),
            2 | 3 => self.node(Opcode::G_ZEXT, ty, &[a], a.bits),
            _ => {
                let wide = self.node(Opcode::G_ANYEXT, ty, &[a], a.bits);
                self.binary(Opcode::G_AND, wide, self.constant(ty, wrap(u64::MAX, from)))
            }
        }
    }

    pub(super) fn integer_comparison(&mut self) -> Known {
        use IntPredicate::*;
        let (ty, predicate) = (self.random.pick(&NUMBERS), self.random.pick(IntPredicate::ALL));
        let a = self.operand(ty);
        let near = a.bits.wrapping_add(self.random.pick(&[0, 0, 1, u64::MAX]));
        let b = match self.random.below(6) {
            0 | 1 => self.constant_or_opaque(ty, near),
            2 => self.constant(ty, 0),
            _ => self.operand(ty),
        };
        let holds = match predicate {
            Eq => a.bits == b.bits,
            Ne => a.bits != b.bits,
            Ugt => a.bits > b.bits,
            Uge => a.bits >= b.bits,
            Ult => a.bits < b.bits,
            Ule => a.bits <= b.bits,
            Sgt => a.signed() > b.signed(),
            Sge => a.signed() >= b.signed(),
            Slt => a.signed() < b.signed(),
            Sle => a.signed() <= b.signed(),
        };
        Known { value: self.f.icmp(predicate, a.value, b.value), ty: I1, bits: holds.into() }
    }
}
