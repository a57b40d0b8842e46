//! Constants in memory, written as LLVM IR writes them.

/// A constant for the pool, such as `double 1.000000e+00` or `<2 x i64> <i64 1, i64 2>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type and value in IR syntax, or whatever the target prints for one of its own.
    pub text: String,
    /// Whether it is one of the target's own, rather than an IR constant.
    pub target_specific: bool,
}

/// An entry of a function's constant pool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolEntry {
    /// What it holds.
    pub constant: Constant,
    /// Its alignment in bytes.
    pub alignment: u64,
}

/// The bytes that a constant occupies, lowest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstantBytes {
    /// The bytes, with zero for each undefined lane.
    pub bytes: Vec<u8>,
    /// Whether a lane is `undef` or `poison`.
    pub has_undefined_lane: bool,
}

/// Larger constants are only ever compared by their text.
const LARGEST_COMPARED: usize = 128;

impl Constant {
    /// The IR constant with this text.
    pub fn ir(text: impl Into<String>) -> Constant {
        Constant { text: text.into(), target_specific: false }
    }

    /// An alignment that is enough under the usual data layouts.
    pub(crate) fn ample_alignment(&self) -> u64 {
        const OF_ANY_SCALAR: u64 = 16;
        let vector_size = |text: &str| {
            let (count, element) = text.split_once('>')?.0.split_once(" x ")?;
            let size = scalar_size(element).unwrap_or(8) as u64;
            count.parse::<u64>().ok()?.checked_mul(size)?.checked_next_power_of_two()
        };
        let vectors = self.text.split('<').skip(1).filter_map(vector_size);
        match self.bytes() {
            Some(found) => found.bytes.len().next_power_of_two() as u64,
            None => vectors.fold(OF_ANY_SCALAR, u64::max),
        }
    }

    /// Its bytes, if it is a number or a vector of numbers, of at most 128 bytes.
    pub fn bytes(&self) -> Option<ConstantBytes> {
        if self.target_specific {
            return None;
        }
        let Some(vector) = self.text.strip_prefix('<') else {
            let bytes = scalar_bytes(&self.text)?;
            return Some(ConstantBytes { bytes, has_undefined_lane: false });
        };
        let (shape, value) = vector.split_once("> ")?;
        let (count, element) = shape.split_once(" x ")?;
        let (count, size) = (count.parse::<usize>().ok()?, scalar_size(element)?);
        if count.checked_mul(size)? > LARGEST_COMPARED {
            return None;
        }
        let mut whole = ConstantBytes { bytes: Vec::new(), has_undefined_lane: false };
        if value == "zeroinitializer" {
            whole.bytes.resize(count * size, 0);
        } else if let Some(splat) = value.strip_prefix("splat (") {
            whole.bytes = scalar_bytes(splat.strip_suffix(')')?)?.repeat(count);
        } else {
            for lane in value.strip_prefix('<')?.strip_suffix('>')?.split(", ") {
                let undefined = lane.ends_with(" undef") || lane.ends_with(" poison");
                whole.has_undefined_lane |= undefined;
                whole.bytes.extend(if undefined { vec![0; size] } else { scalar_bytes(lane)? });
            }
        }
        (whole.bytes.len() == count * size).then_some(whole)
    }
}

impl From<f64> for Constant {
    fn from(value: f64) -> Constant {
        Constant::ir(format!("double {}", float_text(value.to_bits())))
    }
}

impl From<f32> for Constant {
    fn from(value: f32) -> Constant {
        // Widening in hardware would quieten a signalling NaN.
        let bits = u64::from(value.to_bits());
        let widened = match value.is_nan() {
            true => (bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29,
            false => f64::from(value).to_bits(),
        };
        Constant::ir(format!("float {}", float_text(widened)))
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

fn scalar_size(ty: &str) -> Option<usize> {
    match ty {
        "half" | "bfloat" => Some(2),
        "float" => Some(4),
        "double" => Some(8),
        "x86_fp80" => Some(10),
        "fp128" | "ppc_fp128" => Some(16),
        _ => {
            let bits: usize = ty.strip_prefix('i')?.parse().ok()?;
            (bits.is_multiple_of(8) && (8..=128).contains(&bits)).then_some(bits / 8)
        }
    }
}

/// The bytes of `text`, which is a scalar type and a literal of that type.
pub(crate) fn scalar_bytes(text: &str) -> Option<Vec<u8>> {
    let (ty, literal) = text.split_once(' ')?;
    let size = scalar_size(ty)?;
    let hex = |prefix: &str| {
        let digits = literal.strip_prefix(prefix)?;
        u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 2 * size.max(8))
    };
    let double = || match hex("0x") {
        Some(bits) => Some(f64::from_bits(bits as u64)),
        None => literal.parse::<f64>().ok().filter(|_| literal.contains('.')),
    };
    let bits = match ty {
        "half" => hex("0xH").or_else(|| narrowed(double()?, 5, 10))?,
        "bfloat" => hex("0xR").or_else(|| narrowed(double()?, 8, 7))?,
        "x86_fp80" => hex("0xK")?,
        // The low half is written first.
        "fp128" => hex("0xL")?.rotate_left(64),
        "ppc_fp128" => hex("0xM")?.rotate_left(64),
        "double" => double()?.to_bits().into(),
        "float" => narrowed(double()?, 8, 23)?,
        _ => literal.parse::<i128>().ok()? as u128,
    };
    Some(bits.to_le_bytes()[..size].to_vec())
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
    fn floats_are_spelled_as_in_ir() {
        assert_eq!(Constant::from(0.25f64).text, "double 2.500000e-01");
        assert_eq!(Constant::from(-0.0f64).text, "double -0.000000e+00");
        assert_eq!(Constant::from(1e100f64).text, "double 1.000000e+100");
        assert_eq!(Constant::from(0.1f32).text, "float 0x3FB99999A0000000");
        assert_eq!(Constant::from(f64::INFINITY).text, "double 0x7FF0000000000000");
        assert_eq!(Constant::from(f32::from_bits(0x7f80_0001)).text, "float 0x7FF0000020000000");
    }

    #[test]
    fn equal_bits_are_found_across_types() {
        let bytes = |text| Constant::ir(text).bytes().map(|found| found.bytes);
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
        assert_eq!(bytes("[1 x i8] zeroinitializer"), None);
    }
}
