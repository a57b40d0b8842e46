//! Shuffles of narrow lanes, as operations on lanes of twice their width.

use dagmir_core::Type;
use dagmir_dag::Value;
use dagmir_mir::machine::Opcode as G;

use super::number::{Emit, Nums, integer, width};
use super::packed::register_of;
use crate::driver::{Lowering, Values};

/// A register and a place in it, or nothing if any value will do.
pub(super) type Pick = Option<(Value, i64)>;

/// The register and the start from which these picks go on by `step`, if there are such.
fn run(picks: impl Iterator<Item = Pick>, step: i64) -> Option<Pick> {
    let mut starts = picks.zip(0..).filter_map(|(it, at)| it.map(|it| (it.0, it.1 - step * at)));
    let first = starts.next();
    starts.all(|it| Some(it) == first).then_some(first)
}

impl Lowering<'_, '_> {
    /// A register of integers with these lanes of others of its type, if they are in a regular order.
    pub(super) fn shuffle(&self, ty: Type, picks: &[Pick]) -> Option<Value> {
        let (f, bits, half) = (self.f, width(ty), picks.len() / 2);
        let wide = register_of(integer(2 * bits)).filter(|_| self.can_resize())?;
        let shift = |opcode, x| {
            let count = self.constant(wide.element(), bits.into()).value;
            f.op(opcode, wide, (x, f.op(G::G_SPLAT_VECTOR, wide, count)))
        };
        // Lanes that move in pairs, in their own order or swapped.
        let pairs = |step: i64| {
            let lane = |pair: &[Pick]| match run(pair.iter().copied(), step)? {
                Some((from, at)) => (at >= 0 && at % 2 == i64::from(step < 0))
                    .then(|| self.extract(wide, &[self.recast(from, wide)], at as usize / 2)),
                None => Some(self.undefined(wide.element())),
            };
            Some(self.gather(wide, &picks.chunks(2).map(lane).collect::<Option<Nums<'_>>>()?))
        };
        let swapped =
            || pairs(-1).map(|x| f.op(G::G_OR, wide, (shift(G::G_SHL, x), shift(G::G_LSHR, x))));
        let interleaved = || {
            let source = |first: usize| {
                let (from, at) = run(picks[first..].iter().copied().step_by(2), 1)??;
                let lanes = 2 * wide.lanes();
                let halves =
                    || self.resize_registers(G::G_ZEXT, Values::from_slice(&[from]), wide, lanes);
                [0, half as i64].contains(&at).then(|| halves()[usize::from(at > 0)])
            };
            Some(f.op(G::G_OR, wide, (source(0)?, shift(G::G_SHL, source(1)?))))
        };
        let alternate = || {
            let source = |picks: &[Pick]| match run(picks.iter().copied(), 2)? {
                Some((from, 0)) => Some(self.recast(from, wide)),
                Some((from, 1)) => Some(shift(G::G_LSHR, self.recast(from, wide))),
                Some(_) => None,
                None => Some(f.op(G::G_IMPLICIT_DEF, wide, ())),
            };
            Some(self.halve([source(&picks[..half])?, source(&picks[half..])?], ty))
        };
        let made = pairs(1).or_else(swapped).or_else(interleaved).or_else(alternate)?;
        Some(self.recast(made, ty))
    }
}
