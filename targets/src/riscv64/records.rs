//! Structures and unions in LP64D.

use dagmir_core::{Parameter, Record, Scalar, Type};
use dagmir_lower::{Passing, Role, Taken};

pub(super) fn classify(record: &Record, role: Role) -> Option<Passing> {
    let scalars = record.scalars();
    if scalars.iter().any(|it| it.ty == Type::F80) {
        return None;
    }
    let is_flattened = match role {
        Role::Argument(taken) => fits_flattened(record, taken),
        Role::Unnamed(_) => false,
        Role::Result => fits_flattened(record, Taken::default()),
    };
    Some(if is_flattened {
        Passing::Parts(scalars.iter().map(|it| (it.offset, Parameter::Value(it.ty))).collect())
    } else if record.size() <= 16 {
        Passing::Parts(Passing::integers(record))
    } else {
        Passing::Indirect
    })
}

/// One or two floating-point numbers, or one with an integer, each take a register if they all can.
fn fits_flattened(record: &Record, taken: Taken) -> bool {
    let scalars = record.scalars();
    let is_plain = |it: &Scalar| it.ty.is_scalar() && it.size <= 8 && !it.is_pointer;
    let floats = scalars.iter().filter(|it| it.ty.is_float()).count();
    !record.has_union()
        && floats > 0
        && scalars.len() <= 2
        && scalars.iter().all(is_plain)
        && taken.floats + floats <= 8
        && (floats == scalars.len() || taken.integers < 8)
}
