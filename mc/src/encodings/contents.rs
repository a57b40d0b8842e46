//! What each field of an instruction can hold, for checks that come long before encoding.

use dagmir_mir::machine::{Numbers, Opcode};

use super::Encodings;
use super::tables::{Field, Kind, List, within};

/// What the field of an operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A register with one of these numbers, where `$noreg` is -1.
    Register(Numbers),
    /// One of these immediates.
    Immediate(Numbers),
}

impl Encodings {
    /// All that [`Encodings::encode`] takes for an operand, unless that has no field.
    pub fn contents(&'static self, opcode: Opcode, position: usize) -> Option<Contents> {
        let field = within(&self.0.fields, self.entry(opcode)?.fields).get(position)?;
        let numbers = match field.list {
            List::Any => span(field),
            List::OneOf(choices) => Numbers::among(within(&self.0.ranges, choices)),
            List::Except(holes) => span(field).except(within(&self.0.ranges, holes)),
        };
        match field.kind {
            Kind::Ignored => None,
            Kind::Register => Some(Contents::Register(numbers)),
            Kind::Signed | Kind::Unsigned => Some(Contents::Immediate(numbers)),
        }
    }

    /// The bits of an instruction that no operand supplies.
    pub fn fixed_bits(&self, opcode: Opcode) -> Option<u64> {
        self.entry(opcode).map(|entry| entry.bits)
    }
}

/// The numbers that its bits can stand for.
fn span(field: &Field) -> Numbers {
    let used = i128::from(field.used);
    let sign =
        used.checked_ilog2().filter(|_| field.kind == Kind::Signed).map_or(0, |bit| 1 << bit);
    let (low, high, origin) = (-sign, used - sign, i128::from(field.origin));
    let ends = match field.counts_down {
        true => [origin - high, origin - low],
        false => [origin + low, origin + high],
    };
    let within = u64::MAX.checked_shr(field.used.leading_zeros()).unwrap_or(0);
    match ends.map(i64::try_from) {
        [Ok(least), Ok(greatest)] => {
            Numbers::between(least, greatest).with_zeros(within & !field.used)
        }
        _ => Numbers::between(i64::MIN, i64::MAX),
    }
}
