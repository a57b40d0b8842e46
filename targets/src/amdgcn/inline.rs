//! The constants that fit in a source operand's own field, and so cost nothing.

use dagmir_mir::machine::Subtarget;

use super::*;

/// The bits of 0.5, 1, 2 and 4, which may also be negated, and of 1/(2π), which may not.
struct Format {
    powers: [u64; 4],
    sign: u64,
    inverse_two_pi: u64,
}

const HALF: Format =
    Format { powers: [0x3800, 0x3c00, 0x4000, 0x4400], sign: 1 << 15, inverse_two_pi: 0x3118 };
const BRAIN: Format =
    Format { powers: [0x3f00, 0x3f80, 0x4000, 0x4080], sign: 1 << 15, inverse_two_pi: 0x3e22 };
const SINGLE: Format = Format {
    powers: [0x3f0 << 20, 0x3f8 << 20, 0x400 << 20, 0x408 << 20],
    sign: 1 << 31,
    inverse_two_pi: 0x3e22_f983,
};
const DOUBLE: Format = Format {
    powers: [0x3fe << 52, 0x3ff << 52, 0x400 << 52, 0x401 << 52],
    sign: 1 << 63,
    inverse_two_pi: 0x3fc4_5f30_6dc9_c882,
};

fn is_small(value: i64) -> bool {
    (-16..=64).contains(&value)
}

/// Whether `value` is inline in an operand with this tag, such as `imm-f32`.
pub(super) fn is_inline(subtarget: &Subtarget, tag: Option<&str>, value: i64) -> bool {
    let Some((kind, ty)) = tag.and_then(|tag| tag.split_once('-')) else { return true };
    // Only the low `bits` of `value` count.
    let fits = |value: i64, bits: u32, format: &Format| {
        let unsigned = value.cast_unsigned() << (64 - bits) >> (64 - bits);
        is_small(value << (64 - bits) >> (64 - bits))
            || format.powers.contains(&(unsigned & !format.sign))
            || unsigned == format.inverse_two_pi && subtarget.has(feature::INV_2PI_INLINE_IMM)
    };
    let fits_half = |format| {
        subtarget.has(feature::_16_BIT_INSTS)
            && (-0x8000..=0xffff).contains(&value)
            && fits(value, 16, format)
    };
    match ty {
        _ if kind == "literal" => false,
        "i16" => is_small(value),
        "f16" => fits_half(&HALF),
        "bf16" => fits_half(&BRAIN),
        "i64" | "f64" => fits(value, 64, &DOUBLE),
        "v2f16-noinline" => false,
        "v2f16-splat" if subtarget.has(feature::GFX11_INSTS) => {
            (value ^ value >> 16) & 0xffff == 0 && fits(value & 0xffff, 32, &HALF)
        }
        "v2f16" | "v2f16-splat" => fits(value, 32, &HALF),
        "v2bf16" => fits(value, 32, &BRAIN),
        _ => fits(value, 32, &SINGLE),
    }
}
