//! Encodes immediates as LLVM's opcodes take them. Each gives `None` for what has no encoding.
//!
//! ```
//! use dagmir_targets::aarch64::imm;
//!
//! assert_eq!(imm::logical64(0xff), Some(0x1007)); // ANDXri a, 0x1007
//! assert_eq!(imm::logical64(0b101), None);
//! assert_eq!(imm::arithmetic(0x5000), Some([5, 12])); // ADDXri a, 5, 12
//! assert_eq!(imm::wide(0xbeef_0000_0000), Some([0xbeef, 32])); // MOVZXi 0xbeef, 32
//! assert_eq!(imm::float(1.0), Some(0x70)); // FMOVDi 0x70
//! assert_eq!(imm::shift(imm::Shift::Asr, 3), Some(0x83)); // ADDXrs a, b, 0x83
//! assert_eq!(imm::extend(imm::Extend::Sxtw, 2), Some(0x32)); // ADDXrx a, b, 0x32
//! assert_eq!(imm::byte_mask(0xff00_0000_0000_00ff), Some(0x81)); // MOVID 0x81
//! ```

/// How the last register of `ADDXrs` or `ANDXrs` is shifted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    /// Left.
    Lsl,
    /// Right, with zeros coming in.
    Lsr,
    /// Right, with the sign coming in.
    Asr,
    /// Rotated right, which only the logical instructions do.
    Ror,
}

/// Which low part of the last register `ADDXrx` takes, and how it widens that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extend {
    /// 8 bits, with zeros.
    Uxtb,
    /// 16 bits, with zeros.
    Uxth,
    /// 32 bits, with zeros.
    Uxtw,
    /// All 64 bits, for `ADDXrx64`.
    Uxtx,
    /// 8 bits, with their sign.
    Sxtb,
    /// 16 bits, with their sign.
    Sxth,
    /// 32 bits, with their sign.
    Sxtw,
    /// All 64 bits, for `ADDXrx64`.
    Sxtx,
}

/// The mask of `ANDXri`, `ORRXri`, `EORXri` or SVE's `AND_ZI`, which repeats a rotated run of ones.
pub fn logical64(mask: u64) -> Option<i64> {
    if mask == 0 || mask == !0 {
        return None;
    }
    // This brings the start of a run down to bit zero.
    let rotation = (mask & !mask.rotate_left(1)).trailing_zeros();
    let aligned = mask.rotate_right(rotation);
    let ones = aligned.trailing_ones();
    let period = ones + aligned.leading_zeros();
    let (immr, imms) =
        (rotation.wrapping_neg() & (period - 1), (!(2 * period - 1) & 63) | (ones - 1));
    (period.is_power_of_two() && mask.rotate_right(period) == mask)
        .then(|| i64::from((period >> 6) << 12 | immr << 6 | imms))
}

/// The same for `ANDWri` and its kin.
pub fn logical32(mask: u32) -> Option<i64> {
    logical64(u64::from(mask) * 0x1_0000_0001)
}

/// The twelve bits and the shift of `ADDXri` or `SUBSWri`.
pub fn arithmetic(number: u64) -> Option<[i64; 2]> {
    shifted(number, 0xfff, &[0, 12])
}

/// The sixteen bits and the shift of `MOVZXi` or `MOVKXi`. For `MOVNXi`, invert the number.
pub fn wide(number: u64) -> Option<[i64; 2]> {
    shifted(number, 0xffff, &[0, 16, 32, 48])
}

fn shifted(number: u64, field: u64, shifts: &[i64]) -> Option<[i64; 2]> {
    let &shift = shifts.iter().find(|&&shift| number & !(field << shift) == 0)?;
    Some([(number >> shift).cast_signed(), shift])
}

/// The eight bits of `FMOVDi`, `FMOVSi` or `FMOVHi`: a sign, a power of two from -3 to 4, and
/// four bits of fraction.
pub fn float(number: f64) -> Option<i64> {
    let bits = number.to_bits().cast_signed();
    let (top, power) = (bits >> 48, (bits >> 52 & 0x7ff) - 1023);
    let fits = top << 48 == bits && (-3..=4).contains(&power);
    fits.then(|| i64::from(bits < 0) << 7 | ((power + 3) ^ 4) << 4 | top & 0xf)
}

/// The last operand of `ADDXrs` or `ANDWrs`.
pub fn shift(kind: Shift, amount: u32) -> Option<i64> {
    (amount < 64).then(|| (kind as i64) << 6 | i64::from(amount))
}

/// The last operand of `ADDXrx`, which then shifts left by at most 4.
pub fn extend(kind: Extend, amount: u32) -> Option<i64> {
    (amount <= 4).then(|| (kind as i64) << 3 | i64::from(amount))
}

/// The operand of `MOVID` or `MOVIv2d_ns`, for a number whose every byte is 0 or 255.
pub fn byte_mask(mask: u64) -> Option<i64> {
    mask.to_be_bytes()
        .into_iter()
        .try_fold(0, |bits, byte| matches!(byte, 0 | 255).then(|| bits << 1 | i64::from(byte & 1)))
}

#[cfg(test)]
mod tests {
    use super::logical64;

    #[test]
    fn every_logical_mask_is_found_again_from_its_meaning() {
        for period in [2u32, 4, 8, 16, 32, 64] {
            for (ones, rotation) in
                (1..period).flat_map(|ones| (0..period).map(move |by| (ones, by)))
            {
                let runs = (0..64).step_by(period as usize).map(|at| ((1u64 << ones) - 1) << at);
                let code = logical64(runs.sum::<u64>().rotate_right(rotation)).unwrap() as u32;
                assert_eq!((code >> 6 & 63, (code & (period - 1)) + 1), (rotation, ones));
                assert_eq!(1 << (code >> 6 & 64 | !code & 63).ilog2(), period);
            }
        }
        assert_eq!([0, u64::MAX, 5].map(logical64), [None; 3]);
    }
}
