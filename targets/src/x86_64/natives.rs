//! The functions that x86-64's rules call. The build script takes this file in too.

use dagmir_select::{FloatPredicate, IntPredicate, Kind, Native};

pub(crate) const NATIVES: &[Native] = &[
    Native::renderer("int_code", &[Kind::IntPredicate], |a| {
        use IntPredicate::*;
        match a.int_predicate(0) {
            Ult => 2,
            Uge => 3,
            Eq => 4,
            Ne => 5,
            Ule => 6,
            Ugt => 7,
            Slt => 12,
            Sge => 13,
            Sle => 14,
            Sgt => 15,
        }
    }),
    // A test of a bit leaves it in the carry.
    Native::renderer("carry_code", &[Kind::IntPredicate], |a| {
        if a.int_predicate(0) == IntPredicate::Eq { 3 } else { 2 }
    }),
    // Unordered looks like less and equal, so the second of each pair is for swapped operands.
    // No single code stands for `oeq` or `une`.
    Native::renderer("float_code", &[Kind::FloatPredicate], |a| {
        use FloatPredicate::*;
        match a.float_predicate(0) {
            Ult | Ugt => 2,
            Oge | Ole => 3,
            Ueq | Oeq | True => 4,
            One | Une | False => 5,
            Ule | Uge => 6,
            Ogt | Olt => 7,
            Uno => 10,
            Ord => 11,
        }
    }),
];
