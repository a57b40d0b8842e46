//! All that comes before the opcode byte.

use dagmir_mc::Refusal;

use super::fields::Fields;
use super::form::*;

/// Bit `from` of a number, moved to position `to`.
#[inline(always)]
fn bit(number: u8, from: u8, to: u8) -> u8 {
    (number >> from & 1) << to
}

fn write_rare_prefixes(flags: u16, out: &mut Vec<u8>) {
    let all =
        [(REPEAT, 0xf3), (ADDRESS_32, 0x67), (OPERAND_16, 0x66), (LOCK, 0xf0), (NO_TRACK, 0x3e)];
    out.extend(all.into_iter().filter(|it| flags & it.0 != 0).map(|it| it.1));
}

impl Fields {
    #[inline(always)]
    pub(super) fn write_prefixes(&self, out: &mut Vec<u8>) -> Result<(), Refusal> {
        if let Some(prefix) = self.segment_prefix {
            out.push(prefix);
        }
        let is_legacy = self.form.shape.scheme == Scheme::Legacy;
        if self.form.has(REPEAT | ADDRESS_32 | OPERAND_16 | LOCK | NO_TRACK) {
            write_rare_prefixes(
                self.form.shape.flags & if is_legacy { u16::MAX } else { ADDRESS_32 },
                out,
            );
        }
        let is_extended = match self.form.shape.scheme {
            Scheme::Legacy => self.write_legacy(out),
            Scheme::Vex | Scheme::Xop => {
                self.write_vex(out);
                true
            }
            Scheme::Evex => {
                self.write_evex(out);
                true
            }
        };
        if is_extended && self.forbids_rex {
            return Err(Refusal::Invalid("needs a prefix, with which it cannot name `ah` to `dh`"));
        }
        Ok(())
    }

    /// R, X and B: this bit of the three registers that ModRM and SIB name.
    #[inline(always)]
    fn extensions(&self, from: u8) -> u8 {
        bit(self.reg, from, 2) | bit(self.index, from, 1) | bit(self.rm, from, 0)
    }

    #[inline(always)]
    fn flag(&self, flag: u16, position: u8) -> u8 {
        u8::from(self.form.has(flag)) << position
    }

    /// Whether it has a REX or REX2 prefix.
    #[inline(always)]
    fn write_legacy(&self, out: &mut Vec<u8>) -> bool {
        let Form { map, prefix, .. } = self.form;
        if prefix != 0 {
            out.push([0x66, 0xf3, 0xf2][usize::from(prefix - 1)]);
        }
        let (rex, rex2) = (self.flag(WIDE, 3) | self.extensions(3), self.extensions(4));
        if rex2 != 0 || self.form.has(REX2) {
            out.extend([0xd5, map << 7 | rex2 << 4 | rex]);
            return true;
        }
        let has_rex = rex != 0 || self.needs_rex;
        if has_rex {
            out.push(0x40 | rex);
        }
        match map {
            0 => {}
            1 => out.push(0x0f),
            2 => out.extend([0x0f, 0x38]),
            3 => out.extend([0x0f, 0x3a]),
            _ => out.extend([0x0f, 0x0f]),
        }
        has_rex
    }

    fn write_vex(&self, out: &mut Vec<u8>) {
        let Form { map, prefix, shape, .. } = self.form;
        let inverted = !self.extensions(3) << 5;
        let last = self.flag(WIDE, 7) | (!self.vvvv & 15) << 3 | self.flag(LENGTH_256, 2) | prefix;
        match shape.scheme {
            Scheme::Xop => out.extend([0x8f, inverted | map, last]),
            _ if map == 1 && self.extensions(3) & 3 == 0 && !self.form.has(WIDE) => {
                out.extend([0xc5, inverted & 0x80 | last]);
            }
            _ => out.extend([0xc4, inverted | map, last]),
        }
    }

    fn write_evex(&self, out: &mut Vec<u8>) {
        let Form { map, prefix, .. } = self.form;
        let halves = |number, is_vector| if is_vector { (0, number) } else { (number, 0) };
        let (base, rm_vector) = halves(self.rm, self.rm_is_vector);
        let (index, index_vector) = halves(self.index, self.index_is_vector);
        let high = self.extensions(3) << 5 | bit(rm_vector, 4, 6) | bit(self.reg, 4, 4);
        let length = self.rounding.unwrap_or(self.flag(LENGTH_512, 1) | self.flag(LENGTH_256, 0));
        let modes = self.flag(ZEROING, 7) | length << 5 | self.flag(EVEX_B, 4);
        out.extend([
            0x62,
            high ^ 0xf0 | bit(base, 4, 3) | map,
            self.flag(WIDE, 7) | (!self.vvvv & 15) << 3 | bit(!index, 4, 2) | prefix,
            modes | bit(!(self.vvvv | index_vector), 4, 3) | self.flag(NO_FLAGS, 2) | self.mask,
        ]);
    }
}
