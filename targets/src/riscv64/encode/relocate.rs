//! What its relocations mean.

use dagmir_mc::abi::*;
use dagmir_mc::{Relocator, Route, set_bits, signed_field};

pub(super) struct Relocations;

impl Relocator for Relocations {
    fn route(&self, kind: RelocationType, addend: i64) -> Option<Route> {
        Some(match kind {
            R_RISCV_CALL_PLT | R_RISCV_JAL if addend == 0 => Route::Call,
            R_RISCV_GOT_HI20 if addend == 0 => Route::Table,
            R_RISCV_TLS_GD_HI20 if addend == 0 => Route::ThreadLocal,
            R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S => Route::Paired,
            R_RISCV_64 | R_RISCV_32 | R_RISCV_32_PCREL | R_RISCV_CALL_PLT | R_RISCV_JAL
            | R_RISCV_HI20 | R_RISCV_LO12_I | R_RISCV_LO12_S | R_RISCV_PCREL_HI20 => Route::Direct,
            _ => return None,
        })
    }

    fn apply(&self, kind: RelocationType, value: u64, place: u64, bytes: &mut [u8]) -> Option<()> {
        let distance = value.wrapping_sub(place);
        // The low twelve bits are sign-extended, and these make up for that.
        let high = |number: u64| Some(signed_field(number.wrapping_add(0x800), 32)? & !0xfff);
        let as_load = |number: u64| (number & 0xfff) << 20;
        let as_store = |number: u64| (number & 0xfe0) << 20 | (number & 0x1f) << 7;
        let bits = match kind {
            R_RISCV_64 => return set_bits(bytes, 8, value),
            R_RISCV_CALL_PLT => {
                return set_bits(bytes, 8, high(distance)? | as_load(distance) << 32);
            }
            R_RISCV_32 => u32::try_from(value).ok()?.into(),
            R_RISCV_32_PCREL => signed_field(distance, 32)?,
            R_RISCV_JAL => {
                let far = signed_field(distance, 21).filter(|it| it % 2 == 0)?;
                far >> 20 << 31 | (far & 0x7fe) << 20 | (far & 0x800) << 9 | far & 0xf_f000
            }
            R_RISCV_HI20 => high(value)?,
            R_RISCV_LO12_I => as_load(value),
            R_RISCV_LO12_S => as_store(value),
            R_RISCV_PCREL_LO12_I => as_load(distance),
            R_RISCV_PCREL_LO12_S => as_store(distance),
            _ => high(distance)?,
        };
        set_bits(bytes, 4, bits)
    }

    /// `auipc t3, 0`, `ld t3, 16(t3)`, `jr t3` and a `nop`. The convention lets any call lose `t3`.
    fn stub(&self) -> &'static [u8] {
        &[0x17, 0x0e, 0, 0, 0x03, 0x3e, 0x0e, 0x01, 0x67, 0, 0x0e, 0, 0x13, 0, 0, 0]
    }
}
