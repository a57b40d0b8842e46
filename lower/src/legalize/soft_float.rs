//! Floating-point types that no register holds. Those of 16 bits compute as `float`, `fp128` in the
//! compiler's runtime, and that of 80 bits on the target's stack of floating-point registers.

use dagmir_core::FloatPredicate::{self, *};
use dagmir_core::{IntPredicate, Type};
use dagmir_mir::machine::Opcode as G;

use super::float::{is_in_class, mode};
use super::number::{Num, Nums, Operation, width};

/// The operation, unless it is done as for any other floating-point type.
pub(super) fn soften<'l>(operation: Operation, ty: Type, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (a, b, opcode) = (*operands.first()?, *operands.last()?, operation.opcode());
    let is_short = |ty: Type| ty.is_float() && width(ty) == 16;
    let has = |wanted: Type| ty == wanted || a.ty == wanted;
    Some(match opcode {
        _ if has(Type::Ppcf128) => a.emit.unsupported(operation, ty, operands),
        G::G_FNEG | G::G_FABS | G::G_FCOPYSIGN => return None,
        _ if has(Type::F80) && a.emit.long_double() != Type::F80 => {
            a.emit.unsupported(operation, ty, operands)
        }
        _ if has(Type::F80)
            && let Some(result) = on_stack(opcode, ty, operands) =>
        {
            result
        }
        G::G_FPEXT if is_short(a.ty) => widen(to_float(a), ty),
        G::G_FPTRUNC if is_short(ty) => from_float(ty, rounded_to_odd(a)),
        G::G_FPEXT => a.call(&format!("__extend{}{}2", mode(a.ty)?, mode(ty)?), ty, &[]),
        G::G_FPTRUNC => a.call(&format!("__trunc{}{}2", mode(a.ty)?, mode(ty)?), ty, &[]),
        // These exact results can have more digits than a `double`, and still be in a `bfloat`'s range.
        G::G_SITOFP | G::G_UITOFP if ty == Type::Bf16 && a.width() > f64::MANTISSA_DIGITS => {
            from_float(ty, integer_rounded_to_odd(opcode == G::G_SITOFP, a))
        }
        G::G_FMA if ty == Type::Bf16 => {
            let [x, y, z] = [a, operands[1], b].map(|it| it.convert(G::G_FPEXT, Type::F64));
            sum_rounded_to_odd(x.binary(G::G_FMUL, y), z).convert(G::G_FPTRUNC, ty)
        }
        _ if is_short(ty) || is_short(a.ty) => {
            // For arithmetic, twice the digits make the second rounding harmless.
            let through = if matches!(opcode, G::G_FMA | G::G_SITOFP | G::G_UITOFP) {
                Type::F64
            } else {
                Type::F32
            };
            let wider: Nums<'l> = operands
                .iter()
                .map(|&x| if is_short(x.ty) { x.convert(G::G_FPEXT, through) } else { x })
                .collect();
            match is_short(ty) {
                true => a.emit.apply(operation, through, &wider).convert(G::G_FPTRUNC, ty),
                false => a.emit.apply(operation, ty, &wider),
            }
        }
        _ if let Operation::Fcmp(predicate) = operation => compare(predicate, a, b).zext(ty),
        G::G_FADD => a.call("__addtf3", ty, &[b]),
        G::G_FSUB => a.call("__subtf3", ty, &[b]),
        G::G_FMUL => a.call("__multf3", ty, &[b]),
        G::G_FDIV => a.call("__divtf3", ty, &[b]),
        _ => return None,
    })
}

/// Numbers are ordered as their magnitudes with their signs are. A predicate's number has a bit each
/// for equal, greater, less and unordered.
fn compare<'l>(predicate: FloatPredicate, a: Num<'l>, b: Num<'l>) -> Num<'l> {
    use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt};
    let rank = |x: Num<'l>| {
        let (size, sign) =
            (x.unary(G::G_FABS).to_bits().zext(Type::I128), x.to_bits().sext(Type::I128).sign());
        (size ^ sign) - sign
    };
    let order = match predicate as u8 & 7 {
        outcomes @ (0 | 7) => a.constant(Type::I1, (outcomes == 7).into()),
        outcomes => rank(a).is([Eq, Sgt, Sge, Slt, Sle, Ne][usize::from(outcomes) - 1], rank(b)),
    };
    is_nan(a).binary(G::G_OR, is_nan(b)).select(order.like((predicate as u8 >> 3).into()), order)
}

/// What a stack of floating-point registers does, which has no way to round towards zero.
fn on_stack<'l>(opcode: G, ty: Type, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (a, is_usual) = (operands[0], |ty| matches!(ty, Type::F32 | Type::F64));
    match opcode {
        G::G_FADD | G::G_FSUB | G::G_FMUL | G::G_FDIV => {
            a.emit.on_float_stack(Some(opcode), ty, operands)
        }
        G::G_FPEXT | G::G_FPTRUNC if is_usual(ty) || is_usual(a.ty) => {
            a.emit.on_float_stack(None, ty, operands)
        }
        G::G_SITOFP if a.ty == Type::I64 => a.emit.on_float_stack(None, ty, operands),
        G::G_UITOFP if a.ty == Type::I64 => Some(a.zext(Type::I128).convert(G::G_SITOFP, ty)),
        G::G_FPTOSI | G::G_FPTOUI if ty == Type::I64 => {
            Some(a.convert(G::G_FPTOSI, Type::I128).anyext(ty))
        }
        _ => None,
    }
}

fn is_nan(x: Num<'_>) -> Num<'_> {
    is_in_class(x, 0b11)
}

fn widen(x: Num<'_>, to: Type) -> Num<'_> {
    if x.ty == to { x } else { x.convert(G::G_FPEXT, to) }
}

fn to_float(x: Num<'_>) -> Num<'_> {
    let bits = x.to_bits().zext(Type::I32);
    if x.ty == Type::Bf16 {
        return (bits << 16).bitcast(Type::F32);
    }
    // Multiplying by the difference of the biases also makes a subnormal number normal.
    let fields = (bits & 0x7fff) << 13;
    let finite = fields.bitcast(Type::F32).binary(G::G_FMUL, (127 + 112) << 23).to_bits();
    let size = fields.is(IntPredicate::Uge, 0x7c00 << 13).select(fields | 0x7f80_0000, finite);
    (size | ((bits & 0x8000) << 16)).bitcast(Type::F32)
}

/// The nearest number of 16 bits, and of two the even one.
fn from_float(to: Type, x: Num<'_>) -> Num<'_> {
    use IntPredicate::{Uge, Ugt, Ult};
    let bits = x.to_bits();
    let size = bits & 0x7fff_ffff;
    let is_nan = size.is(Ugt, 0x7f80_0000);
    let short = if to == Type::Bf16 {
        is_nan.select((size >> 16) | 0x40, round_off(size, 16))
    } else {
        // Adding one half leaves a subnormal number's bits at the bottom, rounded.
        let subnormal =
            size.bitcast(Type::F32).binary(G::G_FADD, 0x3f00_0000).to_bits() - 0x3f00_0000;
        let finite =
            size.is(Ult, (127 - 14) << 23).select(subnormal, round_off(size - (112 << 23), 13));
        let beyond = is_nan.select(((size >> 13) & 0x3ff) | 0x7e00, 0x7c00);
        size.is(Uge, (127 + 16) << 23).select(beyond, finite)
    };
    (short | ((bits >> 16) & 0x8000)).anyext(Type::I16).bitcast(to)
}

/// Drops low bits, rounding to the nearest, and of two to the even one.
fn round_off(x: Num<'_>, count: i128) -> Num<'_> {
    (x + (((x >> count) & 1) + ((1 << (count - 1)) - 1))) >> count
}

/// The `float` next to a number, and the odd one if it lies between two. That rounds on as the
/// number itself would.
fn rounded_to_odd(x: Num<'_>) -> Num<'_> {
    if x.ty == Type::F32 {
        return x;
    }
    let near = x.convert(G::G_FPTRUNC, Type::F32);
    let back = near.convert(G::G_FPEXT, x.ty);
    let has_grown = back.unary(G::G_FABS).compare(Ogt, x.unary(G::G_FABS));
    ((near.to_bits() - has_grown.zext(Type::I32)) | back.compare(One, x).zext(Type::I32))
        .bitcast(Type::F32)
}

/// The same for an integer, though with a digit to spare.
fn integer_rounded_to_odd(is_signed: bool, x: Num<'_>) -> Num<'_> {
    let size = if is_signed { x.unary(G::G_ABS) } else { x };
    let dropped = (x.like(-1) >> 23) >> (size | 1).unary(G::G_CTLZ);
    let near = ((size | ((size & dropped) + dropped)) & !dropped).convert(G::G_UITOFP, Type::F32);
    if is_signed { x.is(IntPredicate::Slt, 0).select(near.unary(G::G_FNEG), near) } else { near }
}

/// The same for a sum, as a number of its own type. Knuth's two-sum gives its error exactly.
fn sum_rounded_to_odd<'l>(a: Num<'l>, b: Num<'l>) -> Num<'l> {
    let (sum, less) = (a.binary(G::G_FADD, b), |x: Num<'l>, y: Num<'l>| x.binary(G::G_FSUB, y));
    let of_b = less(sum, a);
    let error = less(a, less(sum, of_b)).binary(G::G_FADD, less(b, of_b));
    let (bits, is_inexact) = (sum.to_bits(), error.compare(One, error.like(0)));
    let has_grown = is_inexact & (bits ^ error.to_bits()).is(IntPredicate::Slt, 0);
    ((bits - has_grown.zext(bits.ty)) | is_inexact.zext(bits.ty)).bitcast(sum.ty)
}
