//! Changes the width of the lanes of [packed](super::packed) vectors, by halves and doubles.
//!
//! A register is widened by a `G_ZEXT`, `G_SEXT` or `G_FPEXT` of a `G_EXTRACT_SUBVECTOR` of one of
//! its halves. Two are narrowed by a `G_TRUNC` or `G_FPTRUNC` of their `G_CONCAT_VECTORS`.

use dagmir_core::Type;
use dagmir_dag::Value;
use dagmir_mir::machine::Opcode as G;

use super::number::{Num, integer, width};
use super::packed::register_of;
use crate::driver::{Lowering, Values};

impl Lowering<'_, '_> {
    /// Whether the rules widen and narrow the lanes of integers.
    pub(super) fn can_resize(&self) -> bool {
        (self.has_rule)(G::G_TRUNC, Type::V4I32)
    }

    /// A conversion between lanes of different widths, if registers can do that.
    pub(super) fn convert_packed(&self, opcode: G, ty: Type, x: Num<'_>) -> Option<Num<'_>> {
        let (from, to) = (self.holder_type(x.ty)?, self.holder_type(ty)?);
        let has = |opcode, ty| (self.has_rule)(opcode, ty);
        let resize = |opcode, all| self.resize_registers(opcode, all, to, ty.lanes());
        let each =
            |opcode, ty, all: Values| all.iter().map(|&it| self.f.op(opcode, ty, it)).collect();
        let integers = |like: Type| like.with_element(integer(width(like)));
        let registers = match opcode {
            _ if !self.can_resize() => return None,
            G::G_ZEXT | G::G_ANYEXT => resize(G::G_ZEXT, self.pack(x, from)),
            G::G_SEXT | G::G_TRUNC => resize(opcode, self.pack(x, from)),
            G::G_FPEXT | G::G_FPTRUNC if has(opcode, to) => resize(opcode, self.pack(x, from)),
            // The wider integer holds an unsigned number as a signed one.
            G::G_SITOFP | G::G_UITOFP if width(from) < width(to) && has(G::G_SITOFP, to) => {
                let how = if opcode == G::G_SITOFP { G::G_SEXT } else { G::G_ZEXT };
                let wide = self.resize_registers(how, self.pack(x, from), integers(to), ty.lanes());
                each(G::G_SITOFP, to, wide)
            }
            G::G_FPTOSI | G::G_FPTOUI
                if width(to) < width(from) && has(G::G_FPTOSI, integers(from)) =>
            {
                resize(G::G_TRUNC, each(G::G_FPTOSI, integers(from), self.pack(x, from)))
            }
            _ => return None,
        };
        Some(self.packed(ty, &registers))
    }

    /// So many lanes in registers of another type. `extension` is the operation if those are wider.
    pub(super) fn resize_registers(
        &self,
        extension: G,
        mut all: Values,
        to: Type,
        lanes: u32,
    ) -> Values {
        let (f, mut own) = (self.f, self.f.type_of(all[0]));
        while width(own) != width(to) {
            let bits = if width(own) < width(to) { 2 * width(own) } else { width(own) / 2 };
            let next =
                if bits == width(to) { to } else { register_of(integer(bits)).unwrap_or(to) };
            let count = lanes.div_ceil(next.lanes()) as usize;
            let step = |at: usize| match bits > width(own) {
                true => {
                    let start = i64::from(next.lanes()) * (at % 2) as i64;
                    let half = next.with_element(own.element());
                    f.op(extension, next, f.op(G::G_EXTRACT_SUBVECTOR, half, (all[at / 2], start)))
                }
                false => self.halve([all[2 * at], all[(2 * at + 1).min(all.len() - 1)]], next),
            };
            (all, own) = ((0..count).map(step).collect(), next);
        }
        all
    }

    /// The lanes of two registers, at half their width.
    pub(super) fn halve(&self, [a, b]: [Value; 2], to: Type) -> Value {
        let (f, both) = (self.f, to.with_element(self.f.type_of(a).element()));
        let opcode = if to.element().is_float() { G::G_FPTRUNC } else { G::G_TRUNC };
        f.op(opcode, to, f.op(G::G_CONCAT_VECTORS, both, (a, b)))
    }
}
