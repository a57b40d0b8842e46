//! Operations on [packed](super::packed) vectors, register by register.
//!
//! A comparison is a `G_SEXT` of a `G_ICMP` (`eq`, `sgt`) or a `G_FCMP` (`oeq`, `olt`, `ole`), and a
//! shift is by a `G_SPLAT_VECTOR`. Any other operation needs a rule for all operands.

use dagmir_core::{FloatPredicate as F, IntPredicate as I, Type};
use dagmir_dag::{Opened, Value};
use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{InstrFlags, Operand};

use super::number::{Emit, Num, integer, width};
use super::packed::REGISTER_BITS;
use super::vector::reduction_step;
use crate::abi::leaf;
use crate::driver::{Lowering, Values};

/// Builds operations on registers whose lanes have one width.
struct Simd<'l, 'f, 'a> {
    lowering: &'l Lowering<'f, 'a>,
    /// The register of integers, which masks are too.
    integers: Type,
}

/// Makes one register of a result from one of each operand.
type Formula<'s> = Box<dyn Fn(&[Value]) -> Value + 's>;

impl Lowering<'_, '_> {
    /// The result, if an operand is in registers and the target can do without its lanes.
    pub(super) fn on_registers(&self, opcode: G, node: &Opened, of: &[Num<'_>]) -> Option<Num<'_>> {
        let &[ty] = &*node.results else { return None };
        // Gathering the lanes of floats costs less than the arithmetic or the branches that it spares.
        let gathered = || match opcode {
            G::G_FADD | G::G_FSUB | G::G_FMUL | G::G_FDIV | G::G_FMAD | G::G_SELECT => {
                self.register_type(ty).filter(|it| it.element().is_float())
            }
            _ => None,
        };
        let home = of.iter().find_map(|&x| self.home_of(x)).or_else(gathered)?;
        let is_signed = opcode == G::G_UITOFP && node.flags.contains(InstrFlags::NON_NEGATIVE);
        let opcode = if is_signed { G::G_SITOFP } else { opcode };
        let numbers = || of.iter().map(|x| x.ty).chain([ty]).filter(|it| !is_mask(*it));
        let bits = width(numbers().next().unwrap_or(home));
        let integers = integer(bits).vector(REGISTER_BITS / bits)?;
        if numbers().any(|it| width(it) != bits) {
            return self.convert_packed(opcode, ty, of[0]);
        }
        if !numbers().all(|it| self.holder_type(it).is_some())
            || !ty.lanes().is_multiple_of(integers.lanes()) && ty.lanes() > integers.lanes()
        {
            return None;
        }
        let register =
            |ty: Type| if is_mask(ty) { integers } else { integers.with_element(ty.element()) };
        let simd = Simd { lowering: self, integers };
        let formula = simd.formula(opcode, node, of, register(ty))?;
        let count = ty.lanes().div_ceil(integers.lanes()) as usize;
        let pack = |&x: &Num<'_>| match x.ty.is_vector() {
            true => self.pack(x, register(x.ty)),
            false => {
                let lane = x.sext(integers.element()).value;
                Values::from_elem(self.f.op(G::G_SPLAT_VECTOR, integers, lane), count)
            }
        };
        let operands: Vec<Values> = of.iter().map(pack).collect();
        let result = |at: usize| formula(&Values::from_iter(operands.iter().map(|it| it[at])));
        Some(self.packed(ty, &Values::from_iter((0..count).map(result))))
    }

    /// Combines the registers of a vector of integers, then their halves and quarters, and only
    /// then single lanes.
    pub(super) fn reduce_packed(&self, opcode: G, ty: Type, x: Num<'_>) -> Option<Num<'_>> {
        let (f, step) = (self.f, reduction_step(opcode, false)?);
        let register = self.register_type(x.ty).filter(|it| it.element() == ty)?;
        let registers = self.registers_of(x).filter(|_| ty.is_integer())?;
        if !self.has_rule(step, register) {
            return None;
        }
        let combine = |a, b| f.op(step, register, (a, b));
        let (mut all, mut lanes) = (registers.into_iter().reduce(combine)?, register.lanes());
        for parts in [Type::V2I64, Type::V4I32].into_iter().filter(|&it| width(it) >= width(ty)) {
            let whole = [self.recast(all, parts)];
            let swapped = (0..parts.lanes() as usize).map(|at| self.extract(parts, &whole, at ^ 1));
            all = combine(all, self.recast(self.gather(parts, &Vec::from_iter(swapped)), register));
            lanes /= 2;
        }
        let rest = (0..lanes as usize).map(|at| self.extract(register, &[all], at));
        rest.reduce(|so_far, lane| so_far.binary(step, lane))
    }
}

fn is_mask(ty: Type) -> bool {
    ty.element() == Type::I1
}

impl Simd<'_, '_, '_> {
    fn formula(&self, opcode: G, node: &Opened, of: &[Num<'_>], ty: Type) -> Option<Formula<'_>> {
        let (f, has) = (self.lowering.f, |opcode| self.lowering.has_rule(opcode, ty));
        let plain = |opcode| -> Option<Formula<'_>> {
            has(opcode).then(|| Box::new(move |it: &[Value]| f.op(opcode, ty, it)) as _)
        };
        let can_compare = self.lowering.has_rule(G::G_SEXT, self.integers);
        let (takes_mask, gives_mask) = (is_mask(of[0].ty), is_mask(node.results[0]));
        let predicate = node.operands.first().and_then(|it| leaf(*it));
        Some(match (opcode, predicate) {
            (G::G_AND | G::G_OR | G::G_XOR | G::G_FREEZE, _) => plain(opcode)?,
            (G::G_SELECT, _) => Box::new(|it| self.select(it[0], it[1], it[2])),
            (G::G_SEXT | G::G_ANYEXT, _) if takes_mask => Box::new(|it| it[0]),
            (G::G_ZEXT, _) if takes_mask && !gives_mask => {
                Box::new(|it| self.op(G::G_AND, it[0], self.splat(1)))
            }
            _ if takes_mask => return None,
            (G::G_ICMP, Some(Operand::IntPredicate(how))) if can_compare && gives_mask => {
                Box::new(move |it| self.compare(how, it[0], it[1]))
            }
            (G::G_FCMP, Some(Operand::FloatPredicate(how))) if can_compare && gives_mask => {
                Box::new(move |it| self.compare_floats(how, it[0], it[1]))
            }
            _ if gives_mask => return None,
            (G::G_SEXT | G::G_ZEXT | G::G_TRUNC, _) => return None,
            (G::G_SHL | G::G_LSHR | G::G_ASHR, _) => match self.uniform(of[1])?.known() {
                Some(count) if !(1..width(ty).into()).contains(&count) => return None,
                Some(count) if self.can_shift(opcode) => {
                    Box::new(move |it| self.shift(opcode, it[0], count))
                }
                _ => plain(opcode)?,
            },
            (G::G_FSHL | G::G_FSHR, _) if self.can_shift(G::G_SHL) && self.can_shift(G::G_LSHR) => {
                let bits = i64::from(width(ty));
                let count = self.uniform(of[2])?.known().filter(|it| (1..bits).contains(it))?;
                let left = if opcode == G::G_FSHL { count } else { bits - count };
                Box::new(move |it| {
                    self.op(
                        G::G_OR,
                        self.shift(G::G_SHL, it[0], left),
                        self.shift(G::G_LSHR, it[1], bits - left),
                    )
                })
            }
            (G::G_SDIV, _) if has(G::G_ASHR) && has(G::G_LSHR) && has(G::G_ADD) => {
                let divisor =
                    self.uniform(of[1])?.known().filter(|&it| it > 1 && it.count_ones() == 1)?;
                let (bits, log) = (i64::from(width(ty)), i64::from(divisor.ilog2()));
                Box::new(move |it| {
                    let push =
                        self.shift(G::G_LSHR, self.shift(G::G_ASHR, it[0], bits - 1), bits - log);
                    self.shift(G::G_ASHR, self.op(G::G_ADD, it[0], push), log)
                })
            }
            (G::G_FMAD, _)
                if node.flags.contains(InstrFlags::CONTRACT)
                    && self.lowering.has_rule(G::G_FMA, ty.element()) =>
            {
                plain(G::G_FMA)?
            }
            (G::G_FMAD, _) if has(G::G_FMUL) && has(G::G_FADD) => {
                Box::new(|it| self.op(G::G_FADD, self.op(G::G_FMUL, it[0], it[1]), it[2]))
            }
            _ if has(opcode) => plain(opcode)?,
            _ if !can_compare => return None,
            (G::G_SMIN, _) => self.extreme(I::Slt),
            (G::G_SMAX, _) => self.extreme(I::Sgt),
            (G::G_UMIN, _) => self.extreme(I::Ult),
            (G::G_UMAX, _) => self.extreme(I::Ugt),
            (G::G_USUBSAT, _) if has(G::G_SUB) => Box::new(|it| {
                self.op(
                    G::G_AND,
                    self.op(G::G_SUB, it[0], it[1]),
                    self.compare(I::Ugt, it[0], it[1]),
                )
            }),
            (G::G_ABS, _) if has(G::G_SUB) => Box::new(|it| {
                let sign = self.compare(I::Slt, it[0], self.splat(0));
                self.op(G::G_SUB, self.op(G::G_XOR, it[0], sign), sign)
            }),
            _ => return None,
        })
    }

    /// What all lanes of a vector are, if that is plain to see.
    fn uniform<'n>(&self, x: Num<'n>) -> Option<Num<'n>> {
        let lanes = self.lowering.registers_of(x).is_none().then(|| x.parts())?;
        let is_first = |it: &Num<'_>| {
            it.value == lanes[0].value || it.known().is_some() && it.known() == lanes[0].known()
        };
        lanes.iter().all(is_first).then(|| lanes[0])
    }

    fn can_shift(&self, opcode: G) -> bool {
        let has = |ty| self.lowering.has_rule(opcode, ty);
        has(self.integers)
            || self.integers == Type::V16I8 && opcode != G::G_ASHR && has(Type::V8I16)
    }

    /// Bytes may have to move in pairs, and then lose what they have got from their neighbours.
    fn shift(&self, opcode: G, x: Value, count: i64) -> Value {
        let lowering = self.lowering;
        if lowering.has_rule(opcode, self.integers) {
            return self.op(opcode, x, self.splat(count.into()));
        }
        let pairs = Simd { lowering, integers: Type::V8I16 };
        let moved = pairs.op(opcode, lowering.recast(x, Type::V8I16), pairs.splat(count.into()));
        let kept = if opcode == G::G_SHL { 0xff << count } else { 0xff >> count };
        self.op(G::G_AND, lowering.recast(moved, self.integers), self.splat(kept))
    }

    fn extreme(&self, first_wins: I) -> Formula<'_> {
        Box::new(move |it| self.select(self.compare(first_wins, it[0], it[1]), it[0], it[1]))
    }

    fn op(&self, opcode: G, a: Value, b: Value) -> Value {
        self.lowering.f.op(opcode, self.lowering.f.type_of(a), (a, b))
    }

    fn splat(&self, number: i128) -> Value {
        let lane = self.lowering.constant(self.integers.element(), number).value;
        self.lowering.f.op(G::G_SPLAT_VECTOR, self.integers, lane)
    }

    fn not(&self, x: Value) -> Value {
        self.op(G::G_XOR, x, self.splat(-1))
    }

    fn select(&self, mask: Value, a: Value, b: Value) -> Value {
        let lowering = self.lowering;
        let part = |x, mask| self.op(G::G_AND, lowering.recast(x, self.integers), mask);
        let bits = self.op(G::G_OR, part(a, mask), part(b, self.not(mask)));
        lowering.recast(bits, lowering.f.type_of(a))
    }

    fn mask(&self, truths: impl FnOnce(Type) -> Value) -> Value {
        self.lowering.f.op(G::G_SEXT, self.integers, truths(self.integers.with_element(Type::I1)))
    }

    fn compare(&self, how: I, a: Value, b: Value) -> Value {
        let signed = |x| self.op(G::G_XOR, x, self.splat(1 << (width(self.integers) - 1)));
        match how {
            I::Eq | I::Sgt => self.mask(|ty| self.lowering.f.op(G::G_ICMP, ty, (how, a, b))),
            I::Ugt => self.compare(I::Sgt, signed(a), signed(b)),
            I::Slt => self.compare(I::Sgt, b, a),
            I::Ult => self.compare(I::Ugt, b, a),
            I::Ne => self.not(self.compare(I::Eq, a, b)),
            I::Sle => self.not(self.compare(I::Sgt, a, b)),
            I::Sge => self.not(self.compare(I::Slt, a, b)),
            I::Ule => self.not(self.compare(I::Ugt, a, b)),
            I::Uge => self.not(self.compare(I::Ult, a, b)),
        }
    }

    fn compare_floats(&self, how: F, a: Value, b: Value) -> Value {
        let is = |how| self.compare_floats(how, a, b);
        match how {
            F::Oeq | F::Olt | F::Ole => {
                self.mask(|ty| self.lowering.f.op(G::G_FCMP, ty, (how, a, b)))
            }
            F::Ogt => self.compare_floats(F::Olt, b, a),
            F::Oge => self.compare_floats(F::Ole, b, a),
            F::One => self.op(G::G_OR, is(F::Olt), is(F::Ogt)),
            F::Ord => self.op(G::G_OR, is(F::Olt), is(F::Oge)),
            F::False => self.splat(0),
            F::True => self.splat(-1),
            F::Une => self.not(is(F::Oeq)),
            F::Uge => self.not(is(F::Olt)),
            F::Ugt => self.not(is(F::Ole)),
            F::Ule => self.not(is(F::Ogt)),
            F::Ult => self.not(is(F::Oge)),
            F::Ueq => self.not(is(F::One)),
            F::Uno => self.not(is(F::Ord)),
        }
    }
}
