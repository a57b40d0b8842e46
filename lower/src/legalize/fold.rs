//! Constants and identities among the integers that registers hold. Expansions are full of them.

use dagmir_core::{IntPredicate, Type};
use dagmir_mir::machine::Opcode as G;

use super::number::{Num, Operation, width};

/// The low bits of a number, sign-extended.
pub(super) fn wrap(number: i64, ty: Type) -> i64 {
    let spare = 64u32.saturating_sub(width(ty));
    number << spare >> spare
}

/// The same, extended with zeros.
pub(super) fn unsigned(number: i64, ty: Type) -> u64 {
    number.cast_unsigned() & u64::MAX >> 64u32.saturating_sub(width(ty))
}

/// What an operation gives, if that takes no node for it.
pub(super) fn fold<'l>(operation: Operation, ty: Type, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (&a, opcode) = (operands.first()?, operation.opcode());
    let constant = |number: i64| Some(a.constant(ty, number.into()));
    match (opcode, operands) {
        (G::G_SELECT, &[_, then, otherwise]) if then.value == otherwise.value => Some(then),
        (G::G_SELECT, &[_, then, otherwise]) => {
            Some(if a.known()? != 0 { then } else { otherwise })
        }
        (G::G_TRUNC | G::G_SEXT, _) => constant(a.known()?),
        (G::G_ZEXT | G::G_ANYEXT | G::G_BITCAST, _) if ty.is_scalar() => {
            constant(unsigned(a.known()?, a.ty).cast_signed())
        }
        (_, &[_, b]) if ty.is_integer() && a.ty.is_integer() => {
            match (opcode, a.known(), b.known()) {
                (_, Some(x), Some(y)) => constant(evaluate(operation, a.ty, x, y)?),
                (
                    G::G_ADD
                    | G::G_SUB
                    | G::G_OR
                    | G::G_XOR
                    | G::G_PTR_ADD
                    | G::G_SHL
                    | G::G_LSHR
                    | G::G_ASHR,
                    _,
                    Some(0),
                )
                | (
                    G::G_MUL | G::G_UMULH | G::G_AND | G::G_SHL | G::G_LSHR | G::G_ASHR,
                    Some(0),
                    _,
                )
                | (G::G_MUL, _, Some(1))
                | (G::G_AND, _, Some(-1)) => Some(a),
                (G::G_MUL | G::G_UMULH | G::G_AND, _, Some(0)) | (G::G_OR, _, Some(-1)) => Some(b),
                // Rules look for a constant on the right.
                (G::G_ADD | G::G_MUL | G::G_AND | G::G_OR | G::G_XOR, Some(_), None) => {
                    Some(b.binary(opcode, a))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn evaluate(operation: Operation, ty: Type, a: i64, b: i64) -> Option<i64> {
    use IntPredicate::*;
    let (ua, ub) = (unsigned(a, ty), unsigned(b, ty));
    Some(match operation {
        Operation::Plain(G::G_ADD) => a.wrapping_add(b),
        Operation::Plain(G::G_SUB) => a.wrapping_sub(b),
        Operation::Plain(G::G_MUL) => a.wrapping_mul(b),
        Operation::Plain(G::G_AND) => a & b,
        Operation::Plain(G::G_OR) => a | b,
        Operation::Plain(G::G_XOR) => a ^ b,
        Operation::Plain(G::G_SHL) => a.wrapping_shl(b as u32),
        Operation::Plain(G::G_LSHR) => ua.wrapping_shr(b as u32).cast_signed(),
        Operation::Plain(G::G_ASHR) => a.wrapping_shr(b as u32),
        Operation::Plain(G::G_UREM) => ua.checked_rem(ub)?.cast_signed(),
        Operation::Icmp(predicate) => i64::from(match predicate {
            Eq => a == b,
            Ne => a != b,
            Ugt => ua > ub,
            Uge => ua >= ub,
            Ult => ua < ub,
            Ule => ua <= ub,
            Sgt => a > b,
            Sge => a >= b,
            Slt => a < b,
            Sle => a <= b,
        }),
        _ => return None,
    })
}
