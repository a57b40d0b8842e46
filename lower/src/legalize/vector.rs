//! Vectors that no register holds, lane by lane.

use dagmir_core::IntPredicate::Eq;
use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;

use super::number::{Num, Nums, Operation};

/// The operands of each lane. One that is no vector serves them all.
pub(super) fn lanes<'l>(
    count: u32,
    operands: &[Num<'l>],
) -> impl Iterator<Item = Nums<'l>> + use<'l> {
    let parts = |x: &Num<'l>| if x.ty.is_vector() { x.parts() } else { [*x].into_iter().collect() };
    let all: Vec<Nums<'l>> = operands.iter().map(parts).collect();
    (0..count as usize).map(move |lane| all.iter().map(|parts| parts[lane % parts.len()]).collect())
}

pub(super) fn by_lanes<'l>(operation: Operation, ty: Type, operands: &[Num<'l>]) -> Num<'l> {
    let emit = operands[0].emit;
    emit.join(
        ty,
        &Nums::from_iter(
            lanes(ty.lanes(), operands).map(|lane| emit.apply(operation, ty.element(), &lane)),
        ),
    )
}

/// The lanes of a vector from `start` on, unless it has too few.
pub(super) fn subvector<'l>(ty: Type, x: Num<'l>, start: i64) -> Option<Num<'l>> {
    let lanes = (ty.is_vector() && x.ty.is_vector() && x.ty.element() == ty.element())
        .then(|| x.parts())?;
    Some(x.emit.join(ty, lanes.get(start.try_into().ok()?..)?.get(..ty.lanes() as usize)?))
}

/// An operation that moves or combines lanes, unless its types do not suit it.
pub(super) fn across_lanes<'l>(opcode: G, ty: Type, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (&first, &last) = (operands.first()?, operands.last()?);
    let is_at = |position: usize| last.zext(Type::I64).is(Eq, position as i128);
    let known = || Some(super::fold::unsigned(last.known()?, last.ty));
    let of_lanes =
        |x: Num<'l>| (x.ty.is_vector() && x.ty.element() == ty.element()).then(|| x.parts());
    let lanes: Nums<'l> = match (opcode, operands) {
        (G::G_BUILD_VECTOR, _) => operands.into(),
        (G::G_SPLAT_VECTOR, [_]) => (0..ty.lanes()).map(|_| first).collect(),
        (G::G_CONCAT_VECTORS, _) => {
            operands.iter().map(|&x| of_lanes(x)).collect::<Option<Vec<_>>>()?.concat().into()
        }
        (G::G_INSERT_VECTOR_ELT, &[_, new, _])
            if last.ty.is_integer() && new.ty == ty.element() =>
        {
            let known = known();
            let lane = |(at, old)| match known {
                Some(known) => {
                    if known == at as u64 {
                        new
                    } else {
                        old
                    }
                }
                None => is_at(at).select(new, old),
            };
            of_lanes(first)?.into_iter().enumerate().map(lane).collect()
        }
        _ if ty.is_vector() => return None,
        (G::G_EXTRACT_VECTOR_ELT, [_, _]) if last.ty.is_integer() => {
            if let Some(at) = known().filter(|_| first.ty.is_vector() && first.ty.element() == ty) {
                return Some(first.emit.part(first, (at % u64::from(first.ty.lanes())) as usize));
            }
            let lanes = of_lanes(first)?;
            return Some(
                lanes
                    .iter()
                    .enumerate()
                    .fold(lanes[0], |other, (at, &lane)| is_at(at).select(lane, other)),
            );
        }
        (G::G_VECREDUCE_SEQ_FADD | G::G_VECREDUCE_SEQ_FMUL, [_, _])
            if first.ty == ty && ty.is_float() =>
        {
            let step = if opcode == G::G_VECREDUCE_SEQ_FADD { G::G_FADD } else { G::G_FMUL };
            return Some(
                of_lanes(last)?.into_iter().fold(first, |so_far, lane| so_far.binary(step, lane)),
            );
        }
        (_, [_]) => {
            let step = reduction_step(opcode, ty.is_float())?;
            return of_lanes(first)?.into_iter().reduce(|so_far, lane| so_far.binary(step, lane));
        }
        _ => return None,
    };
    let fits = ty.is_vector()
        && lanes.len() == ty.lanes() as usize
        && lanes.iter().all(|lane| lane.ty == ty.element());
    fits.then(|| first.emit.join(ty, &lanes))
}

pub(super) fn reduction_step(opcode: G, is_float: bool) -> Option<G> {
    Some(match (opcode, is_float) {
        (G::G_VECREDUCE_ADD, false) => G::G_ADD,
        (G::G_VECREDUCE_MUL, false) => G::G_MUL,
        (G::G_VECREDUCE_AND, false) => G::G_AND,
        (G::G_VECREDUCE_OR, false) => G::G_OR,
        (G::G_VECREDUCE_XOR, false) => G::G_XOR,
        (G::G_VECREDUCE_SMIN, false) => G::G_SMIN,
        (G::G_VECREDUCE_SMAX, false) => G::G_SMAX,
        (G::G_VECREDUCE_UMIN, false) => G::G_UMIN,
        (G::G_VECREDUCE_UMAX, false) => G::G_UMAX,
        (G::G_VECREDUCE_FADD, true) => G::G_FADD,
        (G::G_VECREDUCE_FMUL, true) => G::G_FMUL,
        (G::G_VECREDUCE_FMIN, true) => G::G_FMINNUM,
        (G::G_VECREDUCE_FMAX, true) => G::G_FMAXNUM,
        (G::G_VECREDUCE_FMINIMUM, true) => G::G_FMINIMUM,
        (G::G_VECREDUCE_FMAXIMUM, true) => G::G_FMAXIMUM,
        _ => return None,
    })
}
