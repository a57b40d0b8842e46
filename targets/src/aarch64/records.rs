//! Structures and unions in AAPCS64.

use dagmir_core::{Parameter, Record, Scalar, Type};
use dagmir_lower::{Passing, Role};

pub(super) fn classify(record: &Record, role: Role) -> Option<Passing> {
    if record.scalars().iter().any(|it| it.ty == Type::F80) {
        return None;
    }
    let mut parts = match homogeneous(record) {
        Some(parts) => parts,
        None if record.size() <= 16 => Passing::integers(record),
        None => return Some(Passing::Indirect),
    };
    let length = parts.len() as u8;
    if role != Role::Result && length > 1 {
        for ((_, part), index) in parts.iter_mut().zip(0..) {
            *part = Parameter::Element { ty: part.ty(), index, length };
        }
    }
    Some(Passing::Parts(parts))
}

/// Up to four floating-point numbers of one format, or vectors of one size, each take a register.
fn homogeneous(record: &Record) -> Option<Vec<(u64, Parameter)>> {
    let first = record.scalars().first()?;
    let is_like = |it: &Scalar| {
        !it.ty.is_integer() && it.size == first.size && it.ty.is_vector() == first.ty.is_vector()
    };
    let part = Parameter::Value(Type::float(8 * first.size as u32)?);
    (record.scalars().iter().all(is_like) && record.size() <= 4 * first.size).then(|| {
        (0..record.size()).step_by(first.size as usize).map(|offset| (offset, part)).collect()
    })
}
