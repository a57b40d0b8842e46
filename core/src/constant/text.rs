//! Constants as LLVM IR writes them.

use std::borrow::Cow;
use std::fmt;

use super::Constant;
use crate::Type;

/// No instruction loads so much, and a short text could otherwise ask for any amount of memory.
const MOST_BYTES: usize = 1 << 16;

const FLOAT_WORDS: [(Type, &str); 7] = [
    (Type::F64, "double"),
    (Type::F32, "float"),
    (Type::F16, "half"),
    (Type::Bf16, "bfloat"),
    (Type::F80, "x86_fp80"),
    (Type::F128, "fp128"),
    (Type::Ppcf128, "ppc_fp128"),
];

impl Type {
    /// The number type that IR calls `word`, such as `i24` or `double`.
    pub fn from_ir_word(word: &str) -> Option<Type> {
        let float = FLOAT_WORDS.iter().find(|float| float.1 == word).map(|float| float.0);
        float.or_else(|| Type::from_name(word).filter(|ty| ty.is_integer()))
    }

    /// What IR calls a number type.
    pub fn ir_word(self) -> Cow<'static, str> {
        FLOAT_WORDS
            .iter()
            .find(|float| float.0 == self)
            .map_or_else(|| self.name(), |float| float.1.into())
    }
}

impl Constant {
    /// Reads a literal of a number type, such as `-7`, `1.5` or `0xH3C00`. A floating-point one
    /// must be exact.
    pub fn from_literal(ty: Type, literal: &str) -> Option<Constant> {
        let width = ty.scalar_bits()?;
        let hex = |prefix: &str| {
            let digits = literal.strip_prefix(prefix)?;
            u128::from_str_radix(digits, 16)
                .ok()
                .filter(|_| digits.len() <= width.max(64) as usize / 4)
        };
        let double = || match hex("0x") {
            Some(bits) => Some(f64::from_bits(bits as u64)),
            None => literal.parse::<f64>().ok().filter(|_| literal.contains('.')),
        };
        let bits = match ty {
            Type::F16 => hex("0xH").or_else(|| narrowed(double()?, 5, 10))?,
            Type::Bf16 => hex("0xR").or_else(|| narrowed(double()?, 8, 7))?,
            Type::F32 => narrowed(double()?, 8, 23)?,
            Type::F64 => double()?.to_bits().into(),
            Type::F80 => hex("0xK")?,
            // The low half is written first.
            Type::F128 => hex("0xL")?.rotate_left(64),
            Type::Ppcf128 => hex("0xM")?.rotate_left(64),
            Type::I1 if matches!(literal, "true" | "false") => (literal == "true").into(),
            _ => {
                let spelling = (width > u128::BITS).then(|| format!("{ty} {literal}").into());
                return Some(Constant {
                    spelling,
                    ..Constant::of_bytes(ty, &integer(width, literal)?)
                });
            }
        };
        Constant::scalar(ty, bits)
    }
}

/// The bytes of a decimal integer of any size, cut to `width` bits.
fn integer(width: u32, literal: &str) -> Option<Vec<u8>> {
    let (sign, digits) = literal.strip_prefix('-').map_or((1, literal), |digits| (-1, digits));
    let mut bytes = vec![0u8; width.div_ceil(8) as usize];
    for digit in digits.chars() {
        let mut carry = sign * digit.to_digit(10)?.cast_signed();
        for byte in &mut bytes {
            carry += 10 * i32::from(*byte);
            (*byte, carry) = (carry as u8, carry >> 8);
        }
    }
    *bytes.last_mut()? &= u8::MAX >> (width.wrapping_neg() % 8);
    (!digits.is_empty()).then_some(bytes)
}

fn read_scalar(text: &str) -> Option<Constant> {
    let (ty, literal) = text.split_once(' ')?;
    Constant::from_literal(Type::from_ir_word(ty)?, literal)
}

pub(super) fn read(text: &str) -> Option<Constant> {
    let (open, close) = match text.bytes().next()? {
        b'<' => ('<', '>'),
        b'[' => ('[', ']'),
        _ => return read_scalar(text),
    };
    let (shape, value) = text[1..].split_once(close)?;
    let (count, element) = shape.split_once(" x ")?;
    let (count, element) = (count.parse::<u32>().ok()?, Type::from_ir_word(element)?);
    // Lanes of other widths are packed, and elements padded.
    let width = element.scalar_bits().filter(|width| *width >= 8 && width.is_power_of_two())?;
    let (size, lanes) = (width as usize / 8, count as usize);
    if size * lanes > MOST_BYTES {
        return None;
    }
    let (value, mut bytes, mut has_undefined_lane) = (value.trim_start(), Vec::new(), false);
    if value == "zeroinitializer" {
        bytes.resize(size * lanes, 0);
    } else if let Some(splat) = value.strip_prefix("splat (") {
        bytes = read_scalar(splat.strip_suffix(')')?)
            .filter(|it| it.ty == element)?
            .bytes?
            .repeat(lanes);
    } else {
        for lane in value.strip_prefix(open)?.strip_suffix(close)?.splitn(lanes, ", ") {
            if lane.ends_with(" undef") || lane.ends_with(" poison") {
                has_undefined_lane = true;
                bytes.resize(bytes.len() + size, 0);
            } else {
                bytes.extend(read_scalar(lane).filter(|it| it.ty == element)?.bytes?);
            }
        }
    }
    let ty = if open == '<' { element.vector(count)? } else { Type::Untyped };
    (bytes.len() == size * lanes)
        .then(|| Constant { has_undefined_lane, ..Constant::of_bytes(ty, &bytes) })
}

/// Writes nothing for any other constant, which has its spelling.
pub(super) fn write_scalar(f: &mut fmt::Formatter<'_>, number: &Constant) -> fmt::Result {
    let Some(bits) = number.bits() else { return Ok(()) };
    let Some((ty, word)) = FLOAT_WORDS.into_iter().find(|float| float.0 == number.ty) else {
        return match number.ty {
            Type::I1 => write!(f, "i1 {}", bits != 0),
            ty => write!(f, "{ty} {}", number.signed().unwrap_or_default()),
        };
    };
    match ty {
        Type::F16 => write!(f, "{word} 0xH{bits:04X}"),
        Type::Bf16 => write!(f, "{word} 0xR{bits:04X}"),
        Type::F32 => write!(f, "{word} {}", float_text(widened(bits as u32))),
        Type::F64 => write!(f, "{word} {}", float_text(bits as u64)),
        Type::F80 => write!(f, "{word} 0xK{bits:020X}"),
        Type::F128 => write!(f, "{word} 0xL{:032X}", bits.rotate_left(64)),
        _ => write!(f, "{word} 0xM{:032X}", bits.rotate_left(64)),
    }
}

/// The `double` for a `float`. Widening in hardware would quieten a signalling NaN.
fn widened(bits: u32) -> u64 {
    let (value, bits) = (f32::from_bits(bits), u64::from(bits));
    match value.is_nan() {
        true => (bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29,
        false => f64::from(value).to_bits(),
    }
}

/// IR writes six digits where they give the value back exactly, and the bits otherwise.
fn float_text(bits: u64) -> String {
    let value = f64::from_bits(bits);
    let short = format!("{value:.5e}");
    match short.split_once('e') {
        Some((digits, exponent)) if short.parse() == Ok(value) => {
            let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |e| ('-', e));
            format!("{digits}0e{sign}{exponent:0>2}")
        }
        _ => format!("0x{bits:X}"),
    }
}

/// The bits of `value` in a binary format with fields this wide, if it is exact there. Unlike a
/// conversion, this keeps a signalling NaN.
fn narrowed(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<u128> {
    let (bits, bias) = (value.to_bits(), (1 << (exponent_bits - 1)) - 1);
    let size = if value.is_finite() {
        let exponent = ((bits >> 52 & 0x7ff) as i32 - 1023).max(1 - bias);
        // The hidden bit carries into the exponent's field.
        let significand = value.abs() / 2f64.powi(exponent - fraction_bits as i32);
        let is_exact = exponent <= bias && significand.fract() == 0.0;
        is_exact.then(|| (((exponent + bias - 1) as u64) << fraction_bits) + significand as u64)?
    } else {
        (bits >> (52 - fraction_bits)) & ((1 << (exponent_bits + fraction_bits)) - 1)
    };
    Some((bits >> 63 << (exponent_bits + fraction_bits) | size).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_in_ir() {
        let spelled = [
            (Constant::from(0.25f64), "double 2.500000e-01"),
            (Constant::from(-0.0f64), "double -0.000000e+00"),
            (Constant::from(1e100f64), "double 1.000000e+100"),
            (Constant::from(0.1f32), "float 0x3FB99999A0000000"),
            (Constant::from(f64::INFINITY), "double 0x7FF0000000000000"),
            (Constant::from(f32::from_bits(0x7f80_0001)), "float 0x7FF0000020000000"),
            (
                Constant::scalar(Type::F80, 0x3fff << 64 | 1 << 63).unwrap(),
                "x86_fp80 0xK3FFF8000000000000000",
            ),
            (Constant::scalar(Type::F128, 1).unwrap(), "fp128 0xL00000000000000010000000000000000"),
            (Constant::scalar(Type::integer(65).unwrap(), u128::MAX).unwrap(), "i65 -1"),
        ];
        for (constant, text) in spelled {
            assert_eq!((constant.to_string(), &constant), (text.to_owned(), &Constant::ir(text)));
        }
        for text in ["double 1.0", "i256 -1", "<2 x i8> splat (i8 1)", "ptr @g", ""] {
            assert_eq!(Constant::ir(text).to_string(), text);
        }
    }

    #[test]
    fn equal_bits_are_found_across_types() {
        let bytes = |text| Constant::ir(text).bytes().map(<[u8]>::to_vec);
        assert_eq!(bytes("float 1.000000e+00"), Some(vec![0, 0, 0x80, 0x3f]));
        assert_eq!(bytes("<2 x i16> <i16 poison, i16 16256>"), Some(vec![0, 0, 0x80, 0x3f]));
        assert_eq!(bytes("<2 x i8> splat (i8 -1)"), bytes("half 0xHFFFF"));
        assert_eq!(bytes("fp128 0xL00000000000000010000000000000000"), bytes("i128 1"));
        assert_eq!(bytes("float 0.1"), None);
        assert_eq!(bytes("half -1.5"), Some(vec![0, 0xbe]));
        assert_eq!(bytes("half 65504.0"), Some(vec![0xff, 0x7b]));
        assert_eq!(bytes("half 0x3E70000000000000"), Some(vec![1, 0]));
        assert_eq!(bytes("bfloat 0xFFF0000000000000"), Some(vec![0x80, 0xff]));
        assert_eq!(bytes("float 0x7FF0000020000000"), Some(vec![1, 0, 0x80, 0x7f]));
        assert_eq!(bytes("half 0.0"), Some(vec![0, 0]));
        assert_eq!([bytes("half 65536.0"), bytes("half 2049.0")], [None, None]);
        assert_eq!(bytes("[2 x i8] [i8 1, i8 -2]"), Some(vec![1, 0xfe]));
        assert_eq!(bytes("i20 -257"), Some(vec![0xff, 0xfe, 0x0f]));
        assert_eq!(bytes("<8 x i1> zeroinitializer"), None);
    }
}
