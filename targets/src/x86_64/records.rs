//! Structures and unions in the System V convention, which classifies each eightbyte.

use dagmir_core::{Parameter, Record, Scalar, Type};
use dagmir_lower::{Passing, Role};

pub(super) fn classify(record: &Record, role: Role) -> Option<Passing> {
    let scalars = record.scalars();
    if record.size() > 16 || scalars.iter().any(|it| it.offset % it.size != 0) {
        return Some(Passing::OnStack);
    }
    let within = |start: u64| {
        scalars.iter().filter(move |it| it.offset < start + 8 && start < it.offset + it.size)
    };
    let is_integer = |start| within(start).any(|it| it.ty.is_integer());
    let whole = |ty| vec![(0, Parameter::Value(ty))];
    let is_x87 = |it: &Scalar| it.ty == Type::F80;
    if scalars.iter().any(is_x87) {
        return match role {
            Role::Result if scalars.iter().all(is_x87) => Some(Passing::Parts(whole(Type::F80))),
            // The class of such a union depends on the order and the nesting of its fields.
            _ if is_integer(0) && is_integer(8) => None,
            _ => Some(Passing::OnStack),
        };
    }
    let eightbyte = |start: u64| {
        let bits = 8 * (record.size() - start).min(8) as u32;
        let ty = if is_integer(start) { Type::integer(bits) } else { Type::float(bits) };
        Some((start, Parameter::Value(ty?)))
    };
    let is_vector = record.size() == 16 && !is_integer(0) && within(8).all(|it| it.size == 16);
    let parts = match is_vector {
        true => whole(Type::F128),
        false => (0..record.size()).step_by(8).map(eightbyte).collect::<Option<_>>()?,
    };
    if let Role::Argument(taken) | Role::Unnamed(taken) = role {
        let integers = parts.iter().filter(|part| part.1.ty().is_integer()).count();
        if taken.integers + integers > 6 || taken.floats + parts.len() - integers > 8 {
            return Some(Passing::OnStack);
        }
    }
    Some(Passing::Parts(parts))
}
