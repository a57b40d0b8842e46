//! Division by a constant, as a multiplication by its reciprocal.
//!
//! The method is Granlund and Montgomery's: for a divisor of `l` bits, the reciprocal that is
//! rounded up to `l` more bits than the dividend has gives every quotient exactly.

use dagmir_core::IntPredicate::Uge;
use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;

use super::fold::unsigned;
use super::number::Num;

/// The quotient or the remainder, if the divisor is a constant other than zero. `is_exact` says that
/// there is no remainder.
pub(super) fn by_constant<'l>(
    opcode: G,
    a: Num<'l>,
    b: Num<'l>,
    is_exact: bool,
) -> Option<Num<'l>> {
    let divisor = b.known().filter(|&divisor| divisor != 0 && a.width() > 1)?;
    let size = unsigned(divisor, b.ty);
    Some(match opcode {
        G::G_UREM if size.is_power_of_two() => a & i128::from(size - 1),
        G::G_UREM => a - unsigned_quotient(a, size) * b,
        G::G_SREM => a - signed_quotient(a, divisor) * b,
        G::G_UDIV if is_exact => {
            (a >> i128::from(size.trailing_zeros())) * inverse(size >> size.trailing_zeros())
        }
        G::G_SDIV if is_exact => {
            a.sar(i128::from(size.trailing_zeros()))
                * inverse((divisor >> size.trailing_zeros()).cast_unsigned())
        }
        G::G_UDIV => unsigned_quotient(a, size),
        G::G_SDIV => signed_quotient(a, divisor),
        _ => return None,
    })
}

/// What an odd number has to be multiplied by to give 1. Each round doubles the bits that are right.
fn inverse(odd: u64) -> i128 {
    (0..5).fold(odd, |near, _| near.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(near)))).into()
}

/// Two to the power of `bits`, over the divisor and rounded up.
fn reciprocal(divisor: u64, bits: u32) -> i128 {
    (1u128 << bits).div_ceil(divisor.into()).cast_signed()
}

/// Whether a reciprocal of one bit fewer than usual errs by less than the largest dividend makes up.
fn is_close(divisor: u64, bits: u32) -> bool {
    reciprocal(divisor, bits).cast_unsigned() * u128::from(divisor) - (1 << bits)
        <= 1 << divisor.ilog2()
}

fn unsigned_quotient(a: Num<'_>, divisor: u64) -> Num<'_> {
    let log = divisor.ilog2();
    if divisor.is_power_of_two() {
        return a >> i128::from(log);
    }
    if log + 1 == a.width() {
        return a.is(Uge, i128::from(divisor)).zext(a.ty);
    }
    let (x, twos) = (a.zext(Type::I64), divisor.trailing_zeros());
    let is_close = |bits| is_close(divisor, bits);
    let quotient = match a.width() {
        bits @ ..=32 if is_close(bits + log) => {
            (x * reciprocal(divisor, bits + log)) >> i128::from(bits + log)
        }
        ..=32 => x.binary(G::G_UMULH, reciprocal(divisor, 64)),
        _ if is_close(64 + log) => {
            x.binary(G::G_UMULH, reciprocal(divisor, 64 + log)) >> i128::from(log)
        }
        // Dividing by the twos first leaves a shorter dividend, for which any reciprocal is close.
        _ if twos > 0 => {
            let (odd, log) = (divisor >> twos, log - twos);
            (x >> i128::from(twos)).binary(G::G_UMULH, reciprocal(odd, 64 + log)) >> i128::from(log)
        }
        // The reciprocal's 65th bit adds the dividend, which is averaged in so that nothing overflows.
        _ => {
            let high = x.binary(
                G::G_UMULH,
                (u128::MAX >> (63 - log)).div_euclid(divisor.into()).cast_signed() + 1,
            );
            (((x - high) >> 1) + high) >> i128::from(log)
        }
    };
    quotient.anyext(a.ty)
}

fn signed_quotient(a: Num<'_>, divisor: i64) -> Num<'_> {
    let (size, x) = (divisor.unsigned_abs(), a.sext(Type::I64));
    let (log, reciprocal) = (size.ilog2(), |bits| reciprocal(size, bits));
    // Shifts round down, so a negative dividend needs a push towards zero.
    let quotient = match a.width() {
        _ if size == 2 => (a + (a >> i128::from(a.width() - 1))).sar(1),
        _ if size.is_power_of_two() => (a + (a.sign() & a.ones(log))).sar(i128::from(log)),
        bits @ ..=32 => {
            let bits = bits + log - u32::from(is_close(size, bits + log - 1));
            (x * reciprocal(bits)).sar(i128::from(bits)).anyext(a.ty) - a.sign()
        }
        _ if is_close(size, 63 + log) => {
            let high = x.binary(G::G_SMULH, reciprocal(63 + log));
            (high.sar(i128::from(log - 1)) - x.sign()).anyext(a.ty)
        }
        // The reciprocal's top bit makes it look negative, which takes the dividend off once.
        _ => ((x.binary(G::G_SMULH, reciprocal(64 + log)) + x).sar(i128::from(log)) - x.sign())
            .anyext(a.ty),
    };
    if divisor < 0 { -quotient } else { quotient }
}
