//! Floating-point operations.

use std::cmp::Ordering::{Equal, Greater, Less};

use dagmir::prelude::*;

use super::{Generator, Known, width};

#[rustfmt::skip]
const EDGES: [f64; 20] = [
    0.0, 0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 0.125, 31.0, 200.7, -100.5, 40000.0, 2147483648.0, 1e-310,
    9223372036854775808.0, 1.5e19, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

fn bits_of(number: f64, ty: Type) -> u64 {
    if ty == F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

impl Known {
    pub(super) fn real(self) -> f64 {
        if self.ty == F32 {
            f32::from_bits(self.bits as u32).into()
        } else {
            f64::from_bits(self.bits)
        }
    }
}

impl Generator<'_, '_, '_> {
    pub(super) fn edge_float(&mut self, ty: Type) -> u64 {
        let any = self.random.next() as i32 as f64 / 1e5;
        bits_of(if self.chance(5) { any } else { self.random.pick(&EDGES) }, ty)
    }

    /// A `double` has enough digits that rounding these results twice changes no `float`.
    pub(super) fn float_operation(&mut self, ty: Type) -> Known {
        let other = if ty == F32 { F64 } else { F32 };
        let (a, b) = (self.operand(ty), self.operand(ty));
        let (x, y) = (a.real(), b.real());
        let (opcode, operands, result) = match self.random.below(15) {
            0 => (Opcode::G_FADD, vec![a, b], x + y),
            1 => (Opcode::G_FSUB, vec![a, b], x - y),
            2 => (Opcode::G_FMUL, vec![a, b], x * y),
            3 => (Opcode::G_FDIV, vec![a, b], x / y),
            4 => (Opcode::G_FNEG, vec![a], -x),
            5 => (Opcode::G_FABS, vec![a], x.abs()),
            6 => (Opcode::G_FSQRT, vec![a], x.sqrt()),
            7 => {
                let from = self.operand(other);
                (
                    if ty == F32 { Opcode::G_FPTRUNC } else { Opcode::G_FPEXT },
                    vec![from],
                    from.real(),
                )
            }
            8 => {
                let whole = self.constant_or_opaque(if ty == F32 { I32 } else { I64 }, a.bits);
                (Opcode::G_BITCAST, vec![whole], x)
            }
            9 if self.target != "x86_64" => return self.fused(a, b),
            10 | 11 if self.target == "riscv64" => match self.random.below(6) {
                // Which zero is the smaller, and what sign a NaN has, is not settled.
                0 if x != y => (Opcode::G_FMINNUM, vec![a, b], x.min(y)),
                1 if x != y => (Opcode::G_FMAXNUM, vec![a, b], x.max(y)),
                2 if x != y => (Opcode::G_FMINIMUMNUM, vec![a, b], x.min(y)),
                3 if x != y => (Opcode::G_FMAXIMUMNUM, vec![a, b], x.max(y)),
                4 => {
                    let from = self.random.pick(&[F32, F64]);
                    let sign = self.operand(from);
                    if sign.real().is_nan() {
                        return a;
                    }
                    (Opcode::G_FCOPYSIGN, vec![a, sign], x.copysign(sign.real()))
                }
                _ => (Opcode::G_FCANONICALIZE, vec![a], x),
            },
            _ => return self.float_from_integer(ty),
        };
        self.node(opcode, ty, &operands, bits_of(result, ty))
    }

    fn fused(&mut self, a: Known, b: Known) -> Known {
        let (ty, mut operands) = (a.ty, [a, b, self.operand(a.ty)]);
        if let Some(one) = operands.get_mut(self.random.below(4)) {
            *one = self.node(Opcode::G_FNEG, ty, &[*one], bits_of(-one.real(), ty));
        }
        let [x, y, z] = operands.map(Known::real);
        let result =
            if ty == F32 { (x as f32).mul_add(y as f32, z as f32).into() } else { x.mul_add(y, z) };
        self.node(Opcode::G_FMA, ty, &operands, bits_of(result, ty))
    }

    fn float_from_integer(&mut self, ty: Type) -> Known {
        let from = self.random.pick(&[I1, I8, I16, I32, I64, I64]);
        let a = self.operand(from);
        let (opcode, exact) = match self.chance(2) {
            true => (Opcode::G_SITOFP, i128::from(a.signed())),
            false => (Opcode::G_UITOFP, i128::from(a.bits)),
        };
        self.node(
            opcode,
            ty,
            &[a],
            bits_of(if ty == F32 { (exact as f32).into() } else { exact as f64 }, ty),
        )
    }

    pub(super) fn integer_from_float(&mut self, ty: Type) -> Known {
        let from = self.random.pick(&[F32, F64]);
        let (a, half) = (self.operand(from), 2f64.powi(width(ty) as i32 - 1));
        let (opcode, range, whole) = match self.random.below(6) {
            0 if ty == I64 && self.target == "riscv64" => (
                self.random.pick(&[Opcode::G_LROUND, Opcode::G_LLROUND]),
                -half..half,
                a.real().round(),
            ),
            0..3 => (Opcode::G_FPTOSI, -half..half, a.real().trunc()),
            _ => (Opcode::G_FPTOUI, 0.0..2.0 * half, a.real().trunc()),
        };
        match range.contains(&whole) {
            true => self.node(opcode, ty, &[a], whole as i128 as u64),
            false => self.opaque(ty, a.bits),
        }
    }

    pub(super) fn float_comparison(&mut self) -> Known {
        let (ty, predicate) =
            (self.random.pick(&[F32, F64]), self.random.pick(FloatPredicate::ALL));
        let a = self.operand(ty);
        let b = if self.chance(4) { self.opaque(ty, a.bits) } else { self.operand(ty) };
        // A predicate's number has a bit for each of the four outcomes.
        let outcomes = [Some(Equal), Some(Greater), Some(Less), None];
        let outcome =
            outcomes.iter().position(|&one| one == a.real().partial_cmp(&b.real())).unwrap();
        let bits = predicate as u64 >> outcome & 1;
        Known { value: self.f.fcmp(predicate, a.value, b.value), ty: I1, bits }
    }
}
