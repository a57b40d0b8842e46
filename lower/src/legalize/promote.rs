//! Does an integer operation in a wider type.

use dagmir_core::IntPredicate::{Sge, Sgt, Sle, Slt};
use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;

use super::emit::representation;
use super::number::{Num, Operation, width};

/// Whether an integer is held in a wider one.
pub(super) fn is_padded(x: Num<'_>, ty: Type) -> bool {
    !x.emit.is_held(ty) && representation(ty).0 == G::G_TRUNC
}

/// An extension or a truncation, if either of its types is padded.
pub(super) fn resize<'l>(opcode: G, to: Type, x: Num<'l>) -> Option<Num<'l>> {
    if is_padded(x, x.ty) {
        let padded = x.parts()[0];
        let spare = i128::from(padded.width() - x.width());
        let clean = match opcode {
            G::G_ZEXT => padded & padded.ones(x.width()),
            G::G_SEXT => (padded << spare).sar(spare),
            _ => padded,
        };
        return Some(clean.resize(opcode, to));
    }
    is_padded(x, to).then(|| x.emit.join(to, &[x.resize(opcode, representation(to).1)]))
}

/// The operation in the type `wider`, unless it has no simple form there. Its operands have one type.
pub(super) fn promote<'l>(
    operation: Operation,
    wider: Type,
    operands: &[Num<'l>],
) -> Option<Num<'l>> {
    let (a, opcode) = (*operands.first()?, operation.opcode());
    let (b, spare) = (operands[operands.len() - 1], i128::from(width(wider) - a.width()));
    let result = match operation {
        Operation::Icmp(predicate @ (Sgt | Sge | Slt | Sle)) => {
            return Some(a.sext(wider).is(predicate, b.sext(wider)));
        }
        Operation::Icmp(predicate) => return Some(a.zext(wider).is(predicate, b.zext(wider))),
        _ => match opcode {
            G::G_ADD | G::G_SUB | G::G_MUL | G::G_AND | G::G_OR | G::G_XOR => {
                a.anyext(wider).binary(opcode, b.anyext(wider))
            }
            G::G_SHL => a.anyext(wider) << b.zext(wider),
            G::G_ASHR => a.sext(wider).sar(b.zext(wider)),
            G::G_LSHR | G::G_UDIV | G::G_UREM | G::G_UMIN | G::G_UMAX => {
                a.zext(wider).binary(opcode, b.zext(wider))
            }
            G::G_SDIV | G::G_SREM | G::G_SMIN | G::G_SMAX => {
                a.sext(wider).binary(opcode, b.sext(wider))
            }
            G::G_CTPOP => a.zext(wider).unary(opcode),
            G::G_CTLZ | G::G_CTLZ_ZERO_UNDEF => a.zext(wider).unary(opcode) - spare,
            G::G_CTTZ => (a.anyext(wider) | (a.constant(wider, 1) << i128::from(a.width())))
                .unary(G::G_CTTZ_ZERO_UNDEF),
            G::G_CTTZ_ZERO_UNDEF => a.anyext(wider).unary(opcode),
            G::G_BSWAP | G::G_BITREVERSE => a.anyext(wider).unary(opcode) >> spare,
            _ => return None,
        },
    };
    Some(result.anyext(a.ty))
}
