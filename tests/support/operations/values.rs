//! Types, and their edge values.

use std::fmt;

use crate::random::Random;

/// How many values a table has.
pub(super) const COUNT: usize = 32;

/// A value, lowest word first. Above its width there is rubbish.
pub(super) type Bits = [u64; 4];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    Int(u32),
    Float(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ty {
    pub(super) lane: Lane,
    pub(super) lanes: Option<u32>,
}

/// The values for which an operation is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Domain {
    /// All but signalling NaNs.
    Any,
    WithSignalling,
    /// Floats that are neither zero, infinite nor NaN.
    Ordinary,
    BelowWidth,
    NotZero,
    NotZeroNorMinusOne,
}

impl Lane {
    pub(super) fn scalar(self) -> Ty {
        Ty { lane: self, lanes: None }
    }

    pub(super) fn bits(self) -> u32 {
        let (Lane::Int(bits) | Lane::Float(bits)) = self;
        bits
    }

    /// The narrowest integer of whole words that holds it.
    pub(super) fn words(self) -> Lane {
        Lane::Int(self.bits().next_multiple_of(64))
    }

    pub(super) fn literal(self, value: Bits) -> String {
        let [low, high, ..] = value;
        match self {
            Lane::Int(bits) => decimal(cut(value, bits)),
            Lane::Float(16) => format!("0xH{:04X}", low as u16),
            Lane::Float(32) => {
                format!("0x{:016X}", f64::from(f32::from_bits(low as u32)).to_bits())
            }
            Lane::Float(64) => format!("0x{low:016X}"),
            Lane::Float(80) => format!("0xK{:04X}{low:016X}", high as u16),
            Lane::Float(_) => format!("0xL{low:016X}{high:016X}"),
        }
    }

    /// A float's bias, and the bits of its fraction.
    fn format(self) -> (i32, u32) {
        match self.bits() {
            16 => (15, 10),
            32 => (127, 23),
            64 => (1023, 52),
            80 => (16383, 63),
            _ => (16383, 112),
        }
    }

    /// A float, whose fraction starts at the top bit. Too large an exponent is that of infinity, and too
    /// small a one that of zero.
    pub(super) fn float(self, is_negative: bool, exponent: i32, fraction: u128) -> Bits {
        let (bias, digits) = self.format();
        let mut high = (exponent + bias).clamp(0, 2 * bias + 1) as u128;
        if self.bits() == 80 {
            high = high << 1 | u128::from(high != 0);
        }
        let bits = u128::from(is_negative) << (self.bits() - 1)
            | high << digits
            | fraction >> (128 - digits);
        [bits as u64, (bits >> 64) as u64, 0, 0]
    }
}

impl Ty {
    /// The type of its shape with other lanes.
    pub(super) fn of(self, lane: Lane) -> Ty {
        Ty { lane, ..self }
    }

    pub(super) fn literal(self, mut lane: impl FnMut() -> String) -> String {
        let Some(count) = self.lanes else { return lane() };
        let lanes = Vec::from_iter((0..count).map(|_| format!("{} {}", self.lane, lane())));
        format!("<{}>", lanes.join(", "))
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Lane::Int(bits) => return write!(f, "i{bits}"),
            Lane::Float(16) => "half",
            Lane::Float(32) => "float",
            Lane::Float(64) => "double",
            Lane::Float(80) => "x86_fp80",
            Lane::Float(_) => "fp128",
        })
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(count) => write!(f, "<{count} x {}>", self.lane),
            None => self.lane.fmt(f),
        }
    }
}

fn ones(count: u32) -> Bits {
    [0, 64, 128, 192].map(|below| ((1u128 << count.saturating_sub(below).min(64)) - 1) as u64)
}

fn combine(a: Bits, b: Bits, how: fn(u64, u64) -> u64) -> Bits {
    std::array::from_fn(|at| how(a[at], b[at]))
}

fn cut(value: Bits, bits: u32) -> Bits {
    combine(value, ones(bits), |a, b| a & b)
}

fn decimal(mut value: Bits) -> String {
    let last = value.iter_mut().rfold(0, |rest, word| {
        let whole = rest << 64 | u128::from(*word);
        *word = (whole / 10) as u64;
        whole % 10
    });
    if value == [0; 4] { last.to_string() } else { format!("{}{last}", decimal(value)) }
}

fn small(number: i64) -> Bits {
    [number, number >> 63, number >> 63, number >> 63].map(|word| word as u64)
}

pub(super) fn table(lane: Lane, domain: Domain, random: &mut Random) -> Vec<Bits> {
    match lane {
        Lane::Int(bits) => integers(bits, domain, random),
        Lane::Float(_) => floats(lane, domain, random),
    }
}

fn integers(bits: u32, domain: Domain, random: &mut Random) -> Vec<Bits> {
    let any = |random: &mut Random| [(); 4].map(|()| random.next());
    let power = |of: u32| combine(ones(of + 1), ones(of), |a, b| a ^ b);
    let mut values = Vec::from([0, 1, -1, 2, -2, 3, 7, -7, 10, bits.into()].map(small));
    for at in [bits - 1, bits / 2, 31, 63, 64] {
        values.extend([power(at), ones(at)]);
    }
    values.extend([ones(bits / 2).map(|word| !word), ones(32)]);
    // Just above the middle between two floats.
    for digits in [11, 24, 53] {
        let middle = power((bits - 1).saturating_sub(digits + 1));
        let above = combine(middle, small(1), |a, b| a | b);
        values.push(combine(power(bits.saturating_sub(2)), above, |a, b| a | b));
    }
    if domain == Domain::BelowWidth {
        values =
            [0, 1, bits - 1, bits / 2, 31, 32, 63, 64, 65, 128].map(|it| small(it.into())).into();
    }
    while values.len() < COUNT {
        let length = if values.len() % 2 == 0 { bits } else { random.below(bits as usize) as u32 };
        values.push(cut(any(random), length));
    }
    let suit = |value: Bits| {
        let value = match (domain, cut(value, bits)) {
            (Domain::BelowWidth, [low, ..]) => small((low % u64::from(bits)) as i64),
            (Domain::NotZero | Domain::NotZeroNorMinusOne, [0, 0, 0, 0]) => small(5),
            (Domain::NotZeroNorMinusOne, all) if all == ones(bits) => small(-3),
            _ => value,
        };
        let rubbish = combine(any(random), ones(bits), |a, b| a & !b);
        combine(cut(value, bits), rubbish, |a, b| a | b)
    };
    values.into_iter().map(suit).collect()
}

fn floats(lane: Lane, domain: Domain, random: &mut Random) -> Vec<Bits> {
    let ((bias, digits), half, full) = (lane.format(), 1 << 127, u128::MAX);
    let (least, last) = (-bias, 1 << (128 - digits));
    #[rustfmt::skip]
    let mut fields = vec![
        (false, 0, 0), (true, 0, 0), (false, -1, 0), (false, -2, full), (true, 0, half),
        (false, 1, half >> 1), (false, bias, full), (false, least, last), (true, least, full),
        (false, least + 1, 0), (false, 0, last), (false, digits as i32 - 1, last), (false, 7, 0),
        // Just above the middle between two narrower floats.
        (false, 0, half >> 10 | last), (true, 3, half >> 23 | last),
    ];
    let large =
        [(false, 14, full), (true, 31, 0), (false, 31, full), (false, 63, 0), (true, 63, 0)];
    let others = [(false, 64, 0), (false, 127, half), (true, 150, full), (false, -25, last)];
    fields.extend(large.into_iter().chain(others).filter(|it| (-bias..=bias).contains(&it.1)));
    if domain != Domain::Ordinary {
        let quiet = if domain == Domain::WithSignalling { last } else { half };
        fields.extend([(false, least, 0), (true, least, 0), (false, bias + 1, 0)]);
        fields.extend([(true, bias + 1, 0), (false, bias + 1, half), (true, bias + 1, quiet)]);
    }
    while fields.len() < COUNT {
        let fraction = u128::from(random.next()) << 64 | u128::from(random.next());
        fields.push((random.below(2) == 0, random.below(20) as i32 - 6, fraction));
    }
    fields.into_iter().map(|(sign, power, fraction)| lane.float(sign, power, fraction)).collect()
}
