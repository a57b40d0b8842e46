//! The numbers that RISC-V's instructions take, some of which are encoded.

/// The last operand of a floating-point instruction that rounds.
pub mod rounding {
    crate::numbered! {
        RNE "To nearest, with ties to even", RTZ "Towards zero", RDN "Down", RUP "Up",
        RMM "To nearest, with ties away from zero"
    }

    /// As the register `frm` says.
    pub const DYN: i32 = 7;
}

/// Encodes immediates as LLVM's opcodes take them. Each gives `None` for what has no encoding.
///
/// ```
/// use dagmir_targets::riscv64::imm;
///
/// assert_eq!(imm::high_and_low(0x1fff), [2, -1]); // LUI 2, and then ADDIW -1
/// assert_eq!(imm::float(1.0), Some(16)); // FLI_D 16
/// assert_eq!(imm::float(0.1), None);
/// // `e32, m2, ta, ma`
/// assert_eq!(imm::vtype(32, 1, imm::TAIL_AGNOSTIC | imm::MASK_AGNOSTIC), Some(0xd1));
/// assert_eq!(imm::vtype(8, -1, 0), Some(7));
/// ```
pub mod imm {
    /// In a policy: the elements after the last may be overwritten.
    pub const TAIL_AGNOSTIC: i64 = 1;
    /// In a policy: those that are masked off may be.
    pub const MASK_AGNOSTIC: i64 = 2;

    /// The last operand of `VSETVLI` or `VSETIVLI`. A group has two to the power of `group_log2`
    /// registers, from an eighth to eight.
    pub fn vtype(element_bits: u32, group_log2: i32, policy: i64) -> Option<i64> {
        let width = [8, 16, 32, 64].into_iter().position(|bits| bits == element_bits)?;
        let fits = (-3..=3).contains(&group_log2) && (0..4).contains(&policy);
        fits.then(|| policy << 6 | (width as i64) << 3 | i64::from(group_log2 & 7))
    }

    /// The operands of a `LUI` and of an `ADDIW` after it, which together make the number.
    pub fn high_and_low(number: i32) -> [i64; 2] {
        let low = number << 20 >> 20;
        [(number.wrapping_sub(low).cast_unsigned() >> 12).into(), low.into()]
    }

    /// The operand of `FLI_D`, `FLI_S` or `FLI_H`. Entry 1, the least normal number of the
    /// instruction's own type, is never given.
    pub fn float(number: f64) -> Option<i64> {
        #[rustfmt::skip]
        const POSITIVE: [f64; 29] = [
            1. / 65536., 1. / 32768., 1. / 256., 1. / 128., 0.0625, 0.125, 0.25, 0.3125, 0.375,
            0.4375, 0.5, 0.625, 0.75, 0.875, 1., 1.25, 1.5, 1.75, 2., 2.5, 3., 4., 8., 16., 128.,
            256., 32768., 65536., f64::INFINITY,
        ];
        match number {
            -1. => Some(0),
            _ if number.to_bits() == 0x7ff8 << 48 => Some(31),
            _ => (2..).zip(POSITIVE).find(|it| it.1 == number).map(|it| it.0),
        }
    }
}
