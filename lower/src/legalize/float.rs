//! Floating-point operations that a target lacks, by their bits or from the C library.

use dagmir_core::FloatPredicate::*;
use dagmir_core::{IntPredicate, Type};
use dagmir_mir::machine::Opcode as G;

use super::number::{Num, Nums, integer, width};
use super::operations::library_name;

/// The fields of a format.
#[derive(Clone, Copy)]
struct Format {
    /// The bits below the exponent.
    significand: u32,
    bias: i128,
    /// The significand's leading one, if that is stored.
    leading_one: i128,
}

impl Format {
    fn of(ty: Type) -> Format {
        let exponent = match ty.element() {
            Type::F16 => 5,
            Type::Bf16 | Type::F32 => 8,
            Type::F64 => 11,
            _ => 15,
        };
        let leading_one = if ty.element() == Type::F80 { 1 << 63 } else { 0 };
        Format {
            significand: width(ty) - 1 - exponent,
            bias: (1 << (exponent - 1)) - 1,
            leading_one,
        }
    }

    /// The bits of two to this power, which are infinity's if that is too large.
    fn power_of_two(self, power: i128) -> i128 {
        (power.min(self.bias + 1) + self.bias) << self.significand | self.leading_one
    }
}

/// The name of a function of the C library for this type, given that for `double`.
fn name_for(name: &str, x: Num<'_>) -> String {
    let suffix = match x.ty {
        Type::F32 => "f",
        Type::F64 => "",
        ty if ty == x.emit.long_double() => "l",
        _ => "f128",
    };
    format!("{name}{suffix}")
}

/// What the runtime's names call a type.
pub(super) fn mode(ty: Type) -> Option<&'static str> {
    let modes = [
        (Type::I32, "si"),
        (Type::I64, "di"),
        (Type::I128, "ti"),
        (Type::F32, "sf"),
        (Type::F64, "df"),
        (Type::F80, "xf"),
        (Type::F128, "tf"),
    ];
    modes.iter().find(|mode| mode.0 == ty).map(|mode| mode.1)
}

pub(super) fn expand<'l>(opcode: G, ty: Type, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (a, b) = (*operands.first()?, *operands.last()?);
    let magnitude = |x: Num<'l>| x.to_bits() & x.to_bits().ones(x.width() - 1);
    Some(match opcode {
        G::G_FNEG => (a.to_bits() ^ !a.to_bits().ones(a.width() - 1)).bitcast(ty),
        G::G_FABS => magnitude(a).bitcast(ty),
        G::G_FCOPYSIGN => {
            let sign = (b.to_bits() >> i128::from(b.width() - 1)).zext(integer(a.width()));
            (magnitude(a) | (sign << i128::from(a.width() - 1))).bitcast(ty)
        }
        G::G_FMAD => a.binary(G::G_FMUL, operands[1]).binary(G::G_FADD, b),
        G::G_FCANONICALIZE => a.binary(G::G_FMUL, Format::of(ty).power_of_two(0)),
        G::G_FMINNUM | G::G_FMINIMUMNUM | G::G_FMAXNUM | G::G_FMAXIMUMNUM => {
            let is_minimum = matches!(opcode, G::G_FMINNUM | G::G_FMINIMUMNUM);
            b.compare(Uno, b).select(a, extreme(is_minimum, a, b))
        }
        G::G_FMINIMUM | G::G_FMAXIMUM => {
            a.compare(Uno, b).select(a.binary(G::G_FADD, b), extreme(opcode == G::G_FMINIMUM, a, b))
        }
        G::G_SITOFP | G::G_UITOFP => from_integer(opcode, ty, a)?,
        G::G_FPTOSI | G::G_FPTOUI => to_integer(opcode, ty, a)?,
        G::G_FPTOSI_SAT | G::G_FPTOUI_SAT => saturate(opcode == G::G_FPTOSI_SAT, ty, a),
        G::G_LROUND | G::G_LLROUND => a.call(&name_for("lround", a), Type::I64, &[]).sext(ty),
        G::G_INTRINSIC_LRINT | G::G_INTRINSIC_LLRINT => {
            a.call(&name_for("lrint", a), Type::I64, &[]).sext(ty)
        }
        G::G_FPOWI => a.call(&format!("__powi{}2", mode(ty)?), ty, &[b.sext(Type::I32)]),
        G::G_FLDEXP => {
            let near = if b.width() > 32 {
                b.binary(G::G_SMIN, 1 << 20).binary(G::G_SMAX, -1 << 20)
            } else {
                b
            };
            a.call(&name_for("ldexp", a), ty, &[near.sext(Type::I32)])
        }
        _ => a.call(&name_for(library_name(opcode)?, a), ty, &operands[1..]),
    })
}

/// The results of an operation that has two.
pub(super) fn with_two_results<'l>(opcode: G, second: Type, x: Num<'l>) -> Option<[Num<'l>; 2]> {
    if x.width() == 16 {
        let [a, b] = with_two_results(
            opcode,
            if second.is_float() { Type::F32 } else { second },
            x.convert(G::G_FPEXT, Type::F32),
        )?;
        return Some(
            [a, b].map(|it| if it.ty.is_float() { it.convert(G::G_FPTRUNC, x.ty) } else { it }),
        );
    }
    let call = |name, result, outputs: &[Type]| -> Nums<'l> {
        x.emit.call(&name_for(name, x), result, &[x], outputs)
    };
    let results = match opcode {
        G::G_FFREXP => call("frexp", Some(x.ty), &[Type::I32]),
        G::G_FMODF => call("modf", Some(x.ty), &[x.ty]),
        G::G_FSINCOS => call("sincos", None, &[x.ty; 2]),
        _ => return None,
    };
    Some([results[0], results[1].sext(second)])
}

/// The lesser or the greater, where a negative zero is less than a positive one. It is `b` if either
/// is a NaN.
fn extreme<'l>(is_minimum: bool, a: Num<'l>, b: Num<'l>) -> Num<'l> {
    let of_equals = a.to_bits().binary(if is_minimum { G::G_OR } else { G::G_AND }, b.to_bits());
    a.compare(Oeq, b).select(
        of_equals.bitcast(a.ty),
        a.compare(if is_minimum { Olt } else { Ogt }, b).select(a, b),
    )
}

/// The integer type through which one of `bits` bits is converted.
fn converted_as(bits: u32) -> Option<Type> {
    [Type::I64, Type::I128].into_iter().find(|&ty| width(ty) >= bits)
}

fn from_integer(opcode: G, to: Type, x: Num<'_>) -> Option<Num<'_>> {
    let is_signed = opcode == G::G_SITOFP;
    let Some(through) = converted_as(x.width()) else {
        return Some(from_wider_integer(is_signed, to, x));
    };
    if x.ty != through {
        return Some(
            if is_signed { x.sext(through) } else { x.zext(through) }.convert(G::G_SITOFP, to),
        );
    }
    Some(x.call(
        &format!("__float{}{}{}", if is_signed { "" } else { "un" }, mode(x.ty)?, mode(to)?),
        to,
        &[],
    ))
}

fn to_integer(opcode: G, to: Type, x: Num<'_>) -> Option<Num<'_>> {
    let Some(through) = converted_as(width(to)) else { return to_wider_integer(to, x) };
    if to != through {
        return Some(x.convert(G::G_FPTOSI, through).anyext(to));
    }
    Some(x.call(
        &format!(
            "__fix{}{}{}",
            if opcode == G::G_FPTOSI { "" } else { "uns" },
            mode(x.ty)?,
            mode(to)?
        ),
        to,
        &[],
    ))
}

/// Converts its 128 highest digits, of which the last says whether any others follow, and scales that.
fn from_wider_integer(is_signed: bool, to: Type, x: Num<'_>) -> Num<'_> {
    let size = if is_signed { x.unary(G::G_ABS) } else { x };
    let spare = size.unary(G::G_CTLZ).zext(Type::I32);
    let dropped = (-spare + i128::from(x.width() - 128)).binary(G::G_SMAX, 0);
    let top = size >> dropped;
    let sticky =
        top.zext(Type::I128) | (top << dropped).is(IntPredicate::Ne, size).zext(Type::I128);
    let near = sticky.convert(G::G_UITOFP, to).binary(G::G_FLDEXP, dropped);
    if is_signed { x.is(IntPredicate::Slt, 0).select(near.unary(G::G_FNEG), near) } else { near }
}

/// Scales it down to 128 bits, which hold all its digits, and shifts those back.
fn to_wider_integer(to: Type, x: Num<'_>) -> Option<Num<'_>> {
    let [_, exponent] = with_two_results(G::G_FFREXP, Type::I32, x)?;
    let excess = (exponent - 128).binary(G::G_SMAX, 0);
    let scaled = x.unary(G::G_FABS).binary(G::G_FLDEXP, -excess);
    let size = scaled.convert(G::G_FPTOUI, Type::I128).zext(to) << excess;
    Some(x.to_bits().is(IntPredicate::Slt, 0).select(-size, size))
}

fn saturate(is_signed: bool, to: Type, x: Num<'_>) -> Num<'_> {
    let near = x.convert(if is_signed { G::G_FPTOSI } else { G::G_FPTOUI }, to);
    let bits = width(to) - u32::from(is_signed);
    let (limit, most) = (x.like(Format::of(x.ty).power_of_two(bits.into())), near.ones(bits));
    let within = x.compare(Oge, limit).select(most, near);
    match is_signed {
        true => x
            .compare(Ord, x)
            .select(x.compare(Ole, limit.unary(G::G_FNEG)).select(!most, within), 0),
        false => x.compare(Ogt, x.like(0)).select(within, 0),
    }
}

/// Whether a number is in one of the classes that are the bits of `classes`: from the lowest, a
/// signalling and a quiet NaN, and then infinite, normal, subnormal and zero, and back as positive.
pub(super) fn is_in_class(x: Num<'_>, classes: i64) -> Num<'_> {
    let (format, bits) = (Format::of(x.ty), x.to_bits());
    let (mut size, is_negative) = (bits & bits.ones(x.width() - 1), bits.is(IntPredicate::Slt, 0));
    let (infinity, least_normal) =
        (format.power_of_two(format.bias + 1), format.power_of_two(1 - format.bias));
    let quiet = infinity | 1 << (format.significand - 1 - u32::from(format.leading_one != 0));
    if format.leading_one != 0 {
        // The x87 takes a number that has an exponent and lacks its leading one for a quiet NaN.
        let lacks_one = (size & format.leading_one).is(IntPredicate::Eq, 0);
        size = (lacks_one & size.is(IntPredicate::Uge, 1 << 64)).select(size.like(quiet), size);
    }
    let ranges = [
        ((0, 0), infinity + 1, quiet - 1),
        ((1, 1), quiet, i128::MAX >> (128 - x.width())),
        ((2, 9), infinity, infinity),
        ((3, 8), least_normal, infinity - 1),
        ((4, 7), 1, least_normal - 1),
        ((5, 6), 0, 0),
    ];
    ranges.into_iter().fold(is_negative.like(0), |any, ((negative, positive), first, last)| {
        let is_within = || (size - first).is(IntPredicate::Ule, last - first);
        match (classes >> negative & 1 != 0, classes >> positive & 1 != 0) {
            (true, true) => any | is_within(),
            (true, false) => any | (is_within() & is_negative),
            (false, true) => any | (is_within() & !is_negative),
            (false, false) => any,
        }
    })
}
