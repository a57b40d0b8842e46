//! What its relocations mean.

use dagmir_mc::abi::*;
use dagmir_mc::{Relocator, Route, set_bits, signed_field};

pub(super) struct Relocations;

impl Relocator for Relocations {
    fn route(&self, kind: RelocationType, addend: i64) -> Option<Route> {
        Some(match kind {
            R_AARCH64_CALL26 | R_AARCH64_JUMP26 if addend == 0 => Route::Call,
            R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC if addend == 0 => Route::Table,
            // The ABI numbers those for the table and for thread-local data above all others.
            _ if kind.0 <= R_AARCH64_LDST128_ABS_LO12_NC.0 => Route::Direct,
            _ => return None,
        })
    }

    fn apply(&self, kind: RelocationType, value: u64, place: u64, bytes: &mut [u8]) -> Option<()> {
        let distance = value.wrapping_sub(place);
        let in_units =
            |number: u64, log2: u32| (number.trailing_zeros() >= log2).then_some(number >> log2);
        let in_page = |log2| Some(in_units(value & 0xfff, log2)? << 10);
        let words = |bits: u32| in_units(signed_field(distance, bits + 2)?, 2);
        let as_adr = |number: u64| (number & 3) << 29 | number >> 2 << 5;
        let bits = match kind {
            R_AARCH64_ABS64 => return set_bits(bytes, 8, value),
            R_AARCH64_PREL64 => return set_bits(bytes, 8, distance),
            R_AARCH64_PREL16 => return set_bits(bytes, 2, signed_field(distance, 16)?),
            R_AARCH64_PREL32 => signed_field(distance, 32)?,
            R_AARCH64_CALL26 | R_AARCH64_JUMP26 => words(26)?,
            R_AARCH64_LD_PREL_LO19 => words(19)? << 5,
            R_AARCH64_ADR_PREL_LO21 => as_adr(signed_field(distance, 21)?),
            R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_GOT_PAGE => {
                as_adr(signed_field((value >> 12).wrapping_sub(place >> 12), 21)?)
            }
            R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => in_page(0)?,
            R_AARCH64_LDST16_ABS_LO12_NC => in_page(1)?,
            R_AARCH64_LDST32_ABS_LO12_NC => in_page(2)?,
            R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC => in_page(3)?,
            R_AARCH64_LDST128_ABS_LO12_NC => in_page(4)?,
            _ => return None,
        };
        set_bits(bytes, 4, bits)
    }

    /// `ldr x16, .+8` and `br x16`. The convention lets any call lose that register.
    fn stub(&self) -> &'static [u8] {
        &[0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6]
    }
}
