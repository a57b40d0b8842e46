//! The functions that AArch64's rules call. The build script takes this file in too.

use dagmir_mir::Type;
use dagmir_mir::machine::Opcode;
use dagmir_select::{Arguments, FloatPredicate, IntPredicate, Item, Kind, Native};

use super::imm;

const ONE: &[Kind] = &[Kind::Int];
const TWO: &[Kind] = &[Kind::Int; 2];
const INDEX: &[Kind] = &[Kind::Value, Kind::Int];
/// The kind of shift, as a shifter operand has it.
const LEFT: i64 = 0;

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
    // A value that is shifted by a constant, and the shifter operand for that.
    Native::complex("shifted", &[Kind::Value], &[Kind::Value, Kind::Int], |a, out| {
        let (value, kind, count) = shift(a, a.item(0))?;
        out.copy_from_slice(&[value, Item::Int(kind << 6 | count)]);
        Some(())
    }),
    // A narrow value that is extended and perhaps shifted, and the operand for that.
    Native::complex("extended", &[Kind::Value], &[Kind::Value, Kind::Int], |a, out| {
        let (value, kind, count) = extension(a, a.item(0)).filter(|it| it.2 <= 4)?;
        out.copy_from_slice(&[value, Item::Int(kind << 3 | count)]);
        Some(())
    }),
    // An `i32` that indexes accesses of so many bytes, whether it is signed, and whether scaled.
    Native::complex("word_index", INDEX, &[Kind::Value, Kind::Int, Kind::Int], |a, out| {
        let (value, kind, count) = extension(a, a.item(0))?;
        let fits = kind & 3 == 2 && (count == 0 || 1 << count == a.int(1));
        fits.then(|| out.copy_from_slice(&[value, Item::Int(kind >> 2), Item::Int(count.min(1))]))
    }),
    // Whether an address can take an index as it is. Another shift is free in an addition.
    Native::predicate("fits_index", INDEX, |a| {
        shift(a, a.item(0)).is_none_or(|(_, kind, count)| kind == LEFT && 1 << count == a.int(1))
    }),
    // The highest bit of the field that a shift and a mask take from so many bits.
    Native::complex("field", &[Kind::Int; 3], ONE, |a, out| {
        let (low, mask, bits) = (a.int(0), a.int(1), a.int(2));
        let is_field = (0..bits).contains(&low) && mask > 0 && mask & mask.wrapping_add(1) == 0;
        is_field.then(|| give(out, [(low + i64::from(mask.count_ones())).min(bits) - 1]))?
    }),
    Native::renderer("opposite", ONE, |a| a.int(0) ^ 1),
    // A condition code, or its opposite if the second argument is 1.
    Native::renderer("toggle", TWO, |a| a.int(0) ^ a.int(1)),
    // Flags under which an integer condition holds, if the second argument is 1, or else fails.
    Native::renderer("flags_for", TWO, |a| {
        let (negative, zero, carry) = (8, 4, 2);
        match a.int(0) ^ a.int(1) ^ 1 {
            0 | 13 => zero,
            2 | 8 => carry,
            11 => negative,
            _ => 0,
        }
    }),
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

fn constant(a: &Arguments<'_>, item: Item) -> Option<i64> {
    match a.definition(item)? {
        (Opcode::G_CONSTANT, &[Item::Int(number)]) => Some(number),
        _ => None,
    }
}

/// What is shifted, how, and how far. A narrow integer would shift rubbish in from the left.
fn shift(a: &Arguments<'_>, item: Item) -> Option<(Item, i64, i64)> {
    let (opcode, &[value, by]) = a.definition(item)? else { return None };
    let bits = a.type_of(item)?.bits()?;
    let (kind, count) = match opcode {
        Opcode::G_SHL => (LEFT, constant(a, by)?),
        Opcode::G_LSHR if bits >= 32 => (1, constant(a, by)?),
        Opcode::G_ASHR if bits >= 32 => (2, constant(a, by)?),
        Opcode::G_MUL => {
            (LEFT, constant(a, by).filter(|it| it.count_ones() == 1)?.trailing_zeros().into())
        }
        _ => return None,
    };
    (0..bits.into()).contains(&count).then_some((value, kind, count))
}

/// What is extended, how, and how far it is then shifted left.
fn extension(a: &Arguments<'_>, item: Item) -> Option<(Item, i64, i64)> {
    let (wide, _, count) = shift(a, item).filter(|it| it.1 == LEFT).unwrap_or((item, LEFT, 0));
    let (opcode @ (Opcode::G_ZEXT | Opcode::G_SEXT), &[value]) = a.definition(wide)? else {
        return None;
    };
    let size =
        [Type::I8, Type::I16, Type::I32].iter().position(|&ty| a.type_of(value) == Some(ty))?;
    Some((value, i64::from(opcode == Opcode::G_SEXT) << 2 | size as i64, count))
}

fn give<const N: usize>(out: &mut [Item], numbers: [i64; N]) -> Option<()> {
    out.copy_from_slice(&numbers.map(Item::Int));
    Some(())
}
