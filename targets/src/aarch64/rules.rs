//! AArch64's rules, and the functions that they call.

use dagmir_select::{FloatPredicate, IntPredicate, Item, Kind, Native, RuleSet};

pub(super) static RULES: RuleSet = RuleSet::new(
    super::machine,
    "aarch64/selection.rules",
    include_str!("selection.rules"),
    NATIVES,
);

const ONE: &[Kind] = &[Kind::Int];
const TWO: &[Kind] = &[Kind::Int; 2];

const NATIVES: &[Native] = &[
    // Twelve bits, and how far they are shifted.
    Native::complex("arithmetic", ONE, TWO, |a, out| {
        let shift = [0, 12].into_iter().find(|shift| a.int(0) & !(0xfff << shift) == 0)?;
        give(out, [a.int(0) >> shift, shift])
    }),
    // An offset in units of the size of its access.
    Native::complex("scaled", TWO, ONE, |a, out| {
        let units = a.int(0).checked_div(a.int(1)).filter(|units| (0..4096).contains(units))?;
        (units * a.int(1) == a.int(0)).then(|| give(out, [units]))?
    }),
    Native::complex("logical", TWO, ONE, |a, out| give(out, [logical(a.int(0) as u64, a.int(1))?])),
    Native::complex("short_float", TWO, ONE, |a, out| {
        give(out, [short_float(a.int(0), a.int(1))?])
    }),
    Native::renderer("opposite", ONE, |a| a.int(0) ^ 1),
    Native::renderer("int_code", &[Kind::IntPredicate], |a| {
        use IntPredicate::*;
        match a.int_predicate(0) {
            Eq => 0,
            Ne => 1,
            Uge => 2,
            Ult => 3,
            Ugt => 8,
            Ule => 9,
            Sge => 10,
            Slt => 11,
            Sgt => 12,
            Sle => 13,
        }
    }),
    // No single code stands for `one` or `ueq`.
    Native::renderer("float_code", &[Kind::FloatPredicate], |a| {
        use FloatPredicate::*;
        match a.float_predicate(0) {
            Oeq | Ueq | True => 0,
            Une | One | False => 1,
            Olt => 4,
            Uge => 5,
            Uno => 6,
            Ord => 7,
            Ugt => 8,
            Ole => 9,
            Oge => 10,
            Ult => 11,
            Ogt => 12,
            Ule => 13,
        }
    }),
];

fn give<const N: usize>(out: &mut [Item], numbers: [i64; N]) -> Option<()> {
    out.copy_from_slice(&numbers.map(Item::Int));
    Some(())
}

/// The encoding of a mask that repeats one rotated run of ones, in a register of so many bits.
fn logical(mask: u64, bits: i64) -> Option<i64> {
    let mask = if bits == 32 { u64::from(mask as u32) * 0x1_0000_0001 } else { mask };
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&by| mask.rotate_right(by) == mask)?;
    let starts = mask & !mask.rotate_left(1);
    if starts.count_ones() != 64 / period {
        return None;
    }
    let start = starts.trailing_zeros();
    let (ones, rotation) = (mask.rotate_right(start).trailing_ones(), (period - start) % period);
    // The period is told by the first zero among the leading bits of the length.
    let length = (!(2 * period - 1) | (ones - 1)) & 0x3f;
    Some((u32::from(period == 64) << 12 | rotation << 6 | length).into())
}

/// The eight bits for a number with a sign, a power of two from -3 to 4, and four bits of fraction.
fn short_float(number: i64, bits: i64) -> Option<i64> {
    let (fraction_bits, bias) = if bits == 32 { (23, 127) } else { (52, 1023) };
    let (top, power) =
        (number >> (fraction_bits - 4), (number >> fraction_bits & (2 * bias + 1)) - bias);
    let fits = top << (fraction_bits - 4) == number && (-3..=4).contains(&power);
    fits.then(|| i64::from(number < 0) << 7 | ((power + 3) ^ 4) << 4 | top & 0xf)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_logical_mask_is_found_again_from_its_meaning() {
        for period in [2u32, 4, 8, 16, 32, 64] {
            for (ones, rotation) in
                (1..period).flat_map(|ones| (0..period).map(move |by| (ones, by)))
            {
                let runs = (0..64).step_by(period as usize).map(|at| ((1u64 << ones) - 1) << at);
                let code = logical(runs.sum::<u64>().rotate_right(rotation), 64).unwrap() as u32;
                assert_eq!((code >> 6 & 63, (code & (period - 1)) + 1), (rotation, ones));
                assert_eq!(1 << (code >> 6 & 64 | !code & 63).ilog2(), period);
            }
        }
        assert_eq!([0, u64::MAX, 5].map(|mask| logical(mask, 64)), [None; 3]);
    }
}
