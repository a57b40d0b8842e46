//! The functions that AArch64's rules call. The build script takes this file in too.

use dagmir_select::{FloatPredicate, IntPredicate, Item, Kind, Native};

use super::imm;

const ONE: &[Kind] = &[Kind::Int];
const TWO: &[Kind] = &[Kind::Int; 2];

pub(crate) const NATIVES: &[Native] = &[
    // Twelve bits, and how far they are shifted.
    Native::complex("arithmetic", ONE, TWO, |a, out| give(out, imm::arithmetic(a.int(0) as u64)?)),
    // An offset in units of the size of its access.
    Native::complex("scaled", TWO, ONE, |a, out| {
        let units = a.int(0).checked_div(a.int(1)).filter(|units| (0..4096).contains(units))?;
        (units * a.int(1) == a.int(0)).then(|| give(out, [units]))?
    }),
    // These two take the bits of a number, and how many there are.
    Native::complex("logical", TWO, ONE, |a, out| match a.int(1) {
        32 => give(out, [imm::logical32(a.int(0) as u32)?]),
        _ => give(out, [imm::logical64(a.int(0) as u64)?]),
    }),
    Native::complex("short_float", TWO, ONE, |a, out| match a.int(1) {
        32 => give(out, [imm::float(f32::from_bits(a.int(0) as u32).into())?]),
        _ => give(out, [imm::float(f64::from_bits(a.int(0) as u64))?]),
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
