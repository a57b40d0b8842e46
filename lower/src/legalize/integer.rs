//! Integer operations that a target lacks, as formulas in simpler ones.

use dagmir_core::IntPredicate::*;
use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;

use super::emit::representation;
use super::number::{Num, Nums, Operation};
use super::{promote, wide};

pub(super) fn legalize<'l>(
    operation: Operation,
    ty: Type,
    operands: &[Num<'l>],
) -> Option<Num<'l>> {
    let (a, opcode) = (*operands.first()?, operation.opcode());
    match opcode {
        G::G_TRUNC | G::G_SEXT | G::G_ZEXT | G::G_ANYEXT => {
            return Some(
                promote::resize(opcode, ty, a).unwrap_or_else(|| wide::resize(opcode, ty, a)),
            );
        }
        G::G_PTRTOINT | G::G_INTTOPTR => return Some(a.zext(ty)),
        G::G_PTR_ADD => return Some(a + operands[1].sext(ty)),
        G::G_SCMP | G::G_UCMP => {
            let (above, below) = if opcode == G::G_SCMP { (Sgt, Slt) } else { (Ugt, Ult) };
            return Some(a.is(above, operands[1]).zext(ty) - a.is(below, operands[1]).zext(ty));
        }
        _ => {}
    }
    // A count may have a type of its own.
    let result = if opcode == G::G_ICMP { Type::I1 } else { a.ty };
    if ty != result || operands.iter().any(|it| it.ty != a.ty) {
        let alike: Nums<'l> = operands.iter().map(|it| it.zext(a.ty)).collect();
        return Some(a.emit.apply(operation, result, &alike).zext(ty));
    }

    let has_wider_rule =
        |&wider: &Type| wider.bits() > a.ty.bits() && has_either_rule(a, opcode, wider);
    let wider = match a.ty {
        Type::I1 => Some(Type::I8),
        _ if promote::is_padded(a, a.ty) => Some(representation(a.ty).1),
        _ if has_either_rule(a, opcode, a.ty) => None,
        _ => [Type::I32, Type::I64].into_iter().find(has_wider_rule),
    };
    let simpler = match wider {
        Some(wider) => promote::promote(operation, wider, operands),
        None if a.width() > 64 => wide::split(operation, operands),
        None => None,
    };
    simpler.or_else(|| expand(opcode, operands))
}

/// The other form of a count of zeros, which is or is not defined for zero.
fn twin(opcode: G) -> G {
    match opcode {
        G::G_CTLZ => G::G_CTLZ_ZERO_UNDEF,
        G::G_CTLZ_ZERO_UNDEF => G::G_CTLZ,
        G::G_CTTZ => G::G_CTTZ_ZERO_UNDEF,
        G::G_CTTZ_ZERO_UNDEF => G::G_CTTZ,
        other => other,
    }
}

fn has_either_rule(x: Num<'_>, opcode: G, ty: Type) -> bool {
    x.emit.is_held(ty) && (x.emit.has_rule(opcode, ty) || x.emit.has_rule(twin(opcode), ty))
}

/// The operands have one type.
fn expand<'l>(opcode: G, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (a, b, bits) =
        (operands[0], *operands.get(1).unwrap_or(&operands[0]), i128::from(operands[0].width()));
    // The nearest number to one that overflows in the direction of `a`'s sign.
    let signed_limit = || a.sign() ^ a.ones(a.width() - 1);
    Some(match opcode {
        G::G_PTRMASK => a & b,
        G::G_SMIN => a.is(Slt, b).select(a, b),
        G::G_SMAX => a.is(Sgt, b).select(a, b),
        G::G_UMIN => a.is(Ult, b).select(a, b),
        G::G_UMAX => a.is(Ugt, b).select(a, b),
        G::G_ABS => (a ^ a.sign()) - a.sign(),
        G::G_UMULH | G::G_SMULH => {
            let double = Type::integer(2 * a.width())?;
            let extend = if opcode == G::G_UMULH { Num::zext } else { Num::sext };
            ((extend(a, double) * extend(b, double)) >> bits).anyext(a.ty)
        }
        G::G_UADDSAT => (a + b).is(Ult, a).select(a.like(-1), a + b),
        G::G_USUBSAT => a.is(Ult, b).select(a.like(0), a - b),
        G::G_SADDSAT | G::G_SSUBSAT => {
            let [result, overflows] =
                with_overflow(if opcode == G::G_SADDSAT { G::G_SADDO } else { G::G_SSUBO }, a, b)?;
            overflows.select(signed_limit(), result)
        }
        G::G_USHLSAT => ((a << b) >> b).is(Eq, a).select(a << b, -1),
        G::G_SSHLSAT => (a << b).sar(b).is(Eq, a).select(a << b, signed_limit()),
        G::G_ROTL | G::G_ROTR | G::G_FSHL | G::G_FSHR => funnel(opcode, operands),
        G::G_CTLZ_ZERO_UNDEF | G::G_CTTZ_ZERO_UNDEF => a.unary(twin(opcode)),
        G::G_CTLZ | G::G_CTTZ if a.emit.has_rule(twin(opcode), a.ty) => {
            a.is(Eq, 0).select(a.like(bits), a.unary(twin(opcode)))
        }
        G::G_CTLZ => {
            (!halvings(a).fold(a, |smeared, by| smeared | (smeared >> by))).unary(G::G_CTPOP)
        }
        G::G_CTTZ => (!a & (a - 1)).unary(G::G_CTPOP),
        G::G_CTPOP => {
            let pairs = a - ((a >> 1) & lower_halves(a, 1));
            let nibbles = (pairs & lower_halves(a, 2)) + ((pairs >> 2) & lower_halves(a, 2));
            let bytes = (nibbles + (nibbles >> 4)) & lower_halves(a, 4);
            (bytes * 0x0101_0101_0101_0101) >> (bits - 8)
        }
        G::G_BSWAP => halvings(a).filter(|&by| by >= 8).fold(a, swap_halves),
        G::G_BITREVERSE => [4, 2, 1].into_iter().fold(a.unary(G::G_BSWAP), swap_halves),
        _ => return None,
    })
}

/// The result, and whether it has overflowed.
pub(super) fn with_overflow<'l>(opcode: G, a: Num<'l>, b: Num<'l>) -> Option<[Num<'l>; 2]> {
    Some(match opcode {
        G::G_UADDO => [a + b, (a + b).is(Ult, a)],
        G::G_USUBO => [a - b, a.is(Ult, b)],
        G::G_SADDO => [a + b, (((a + b) ^ a) & ((a + b) ^ b)).is(Slt, 0)],
        G::G_SSUBO => [a - b, ((a ^ b) & ((a - b) ^ a)).is(Slt, 0)],
        G::G_UMULO => [a * b, a.binary(G::G_UMULH, b).is(Ne, 0)],
        G::G_SMULO => [a * b, a.binary(G::G_SMULH, b).is(Ne, (a * b).sign())],
        _ => return None,
    })
}

/// A rotation or a funnel shift.
fn funnel<'l>(opcode: G, operands: &[Num<'l>]) -> Num<'l> {
    let (high, low, count) =
        (operands[0], operands[operands.len() - 2], operands[operands.len() - 1]);
    let (is_left, bits) = (matches!(opcode, G::G_ROTL | G::G_FSHL), i128::from(high.width()));
    let (own, opposite) = if is_left { (G::G_ROTL, G::G_ROTR) } else { (G::G_ROTR, G::G_ROTL) };
    let can_rotate = |opcode| {
        high.value == low.value && high.emit.is_held(high.ty) && high.emit.has_rule(opcode, high.ty)
    };
    if bits == 1 {
        return if is_left { high } else { low };
    }
    // A count is below the width, so a word holds it.
    let small = if bits > 64 { Type::I64 } else { high.ty };
    let reduced = |count: Num<'l>| match high.width().is_power_of_two() {
        true => count.anyext(small) & (bits - 1),
        false => count.binary(G::G_UREM, bits).anyext(small),
    };
    if can_rotate(own) {
        return high.binary(own, count.known().map_or(count, |_| reduced(count)));
    }
    if can_rotate(opposite) {
        return high.binary(opposite, count.known().map_or(-count, |_| reduced(-count)));
    }
    // Shifting in two steps gives zero where the count is.
    let (count, rest) = (reduced(count), |count: Num<'l>| count.like(bits - 1) - count);
    match (count.known(), is_left) {
        (Some(0), true) => high,
        (Some(0), false) => low,
        (Some(_), true) => (high << count) | (low >> (rest(count) + 1)),
        (Some(_), false) => (high << (rest(count) + 1)) | (low >> count),
        (None, true) => (high << count) | ((low >> 1) >> rest(count)),
        (None, false) => ((high << 1) << rest(count)) | (low >> count),
    }
}

/// Half of its width, a quarter, and so on down to one.
fn halvings(x: Num<'_>) -> impl Iterator<Item = i128> + use<> {
    (0..x.width().ilog2()).rev().map(|power| 1 << power)
}

/// The mask of the lower half of each group of twice `half` bits.
fn lower_halves(x: Num<'_>, half: i128) -> Num<'_> {
    x.like((u64::MAX / ((1 << half) + 1)).into())
}

fn swap_halves(x: Num<'_>, half: i128) -> Num<'_> {
    match 2 * half == x.width().into() {
        true => x.binary(G::G_ROTL, half),
        false => ((x & lower_halves(x, half)) << half) | ((x >> half) & lower_halves(x, half)),
    }
}
