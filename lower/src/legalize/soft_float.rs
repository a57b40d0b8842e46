//! Floating-point types that no register holds. Those of 16 bits compute as `float`, and `fp128` in
//! the compiler's runtime.

use dagmir_core::FloatPredicate::{self, *};
use dagmir_core::{IntPredicate, Type};
use dagmir_mir::machine::Opcode as G;

use super::float::mode;
use super::number::{Num, Nums, Operation, width};

/// The operation, unless it is done as for any other floating-point type.
pub(super) fn soften<'l>(operation: Operation, ty: Type, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (a, b, opcode) = (*operands.first()?, *operands.last()?, operation.opcode());
    let is_short = |ty: Type| ty.is_float() && width(ty) == 16;
    let is_strange = |ty: Type| matches!(ty, Type::F80 | Type::Ppcf128);
    Some(match opcode {
        G::G_FNEG | G::G_FABS | G::G_FCOPYSIGN if a.ty != Type::Ppcf128 => return None,
        _ if is_strange(ty) || is_strange(a.ty) => a.emit.unsupported(operation, ty, operands),
        G::G_FPEXT if is_short(a.ty) => widen(to_float(a), ty),
        G::G_FPTRUNC if is_short(ty) => from_float(ty, rounded_to_odd(a)),
        G::G_FPEXT => a.call(&format!("__extend{}{}2", mode(a.ty)?, mode(ty)?), ty, &[]),
        G::G_FPTRUNC => a.call(&format!("__trunc{}{}2", mode(a.ty)?, mode(ty)?), ty, &[]),
        _ if is_short(ty) || is_short(a.ty) => {
            // With more than twice the digits, rounding again changes nothing.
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

/// Each function gives a number whose sign is the order, and that fails its own test for a NaN.
fn compare<'l>(predicate: FloatPredicate, a: Num<'l>, b: Num<'l>) -> Num<'l> {
    use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt};
    let (name, test) = match predicate {
        False | True => return a.constant(Type::I1, (predicate == True).into()),
        One => return compare(Olt, a, b) | compare(Ogt, a, b),
        Ueq => return !compare(One, a, b),
        Oeq => ("eq", Eq),
        Une => ("ne", Ne),
        Ord => ("unord", Eq),
        Uno => ("unord", Ne),
        Olt => ("lt", Slt),
        Uge => ("lt", Sge),
        Ole => ("le", Sle),
        Ugt => ("le", Sgt),
        Ogt => ("gt", Sgt),
        Ule => ("gt", Sle),
        Oge => ("ge", Sge),
        Ult => ("ge", Slt),
    };
    a.call(&format!("__{name}tf2"), Type::I32, &[b]).is(test, 0)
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
