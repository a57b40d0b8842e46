//! The functions that RISC-V's rules call. The build script takes this file in too.

use dagmir_mir::machine::Opcode;
use dagmir_select::{IntPredicate, Item, Kind, Native};

pub(crate) const NATIVES: &[Native] = &[
    // What `LUI` loads, so that adding the sign-extended low twelve bits gives the number.
    Native::renderer("upper", &[Kind::Int], |a| a.int(0).wrapping_add(0x800) >> 12 & 0xf_ffff),
    // Whether a value is a constant that an `ADDI` can hold.
    Native::predicate("is_small", &[Kind::Value], |a| {
        matches!(a.definition(a.item(0)), Some((Opcode::G_CONSTANT, [Item::Int(-2048..2048)])))
    }),
    // Whether a value's high bits are likely to be zeros, so that extending it will cost nothing.
    Native::predicate("is_masked", &[Kind::Value], |a| match a.definition(a.item(0)) {
        Some((Opcode::G_AND | Opcode::G_LSHR, &[_, by])) => {
            matches!(a.definition(by), Some((Opcode::G_CONSTANT, [Item::Int(1..)])))
        }
        _ => false,
    }),
    // There is no branch for "greater" or "less or equal": theirs is for swapped operands.
    Native::renderer("branch_code", &[Kind::IntPredicate], |a| {
        use IntPredicate::*;
        match a.int_predicate(0) {
            Eq => 0,
            Ne => 1,
            Slt | Sgt => 2,
            Sge | Sle => 3,
            Ult | Ugt => 4,
            Uge | Ule => 5,
        }
    }),
];
