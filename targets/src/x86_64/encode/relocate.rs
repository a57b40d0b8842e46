//! What its relocations mean.

use dagmir_mc::abi::*;
use dagmir_mc::{Relocator, Route, set_bits, signed_field};

pub(super) struct Relocations;

impl Relocator for Relocations {
    fn route(&self, kind: RelocationType, addend: i64) -> Option<Route> {
        Some(match kind {
            R_X86_64_PLT32 if addend == -4 => Route::Call,
            R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => Route::Table,
            R_X86_64_TLSGD => Route::ThreadLocal,
            R_X86_64_64 | R_X86_64_32 | R_X86_64_32S | R_X86_64_PLT32 | R_X86_64_PC64
            | R_X86_64_PC32 | R_X86_64_PC16 | R_X86_64_PC8 => Route::Direct,
            _ => return None,
        })
    }

    fn apply(&self, kind: RelocationType, value: u64, place: u64, bytes: &mut [u8]) -> Option<()> {
        let distance = value.wrapping_sub(place);
        let (size, number) = match kind {
            R_X86_64_64 => (8, value),
            R_X86_64_32 => return set_bits(bytes, 4, u32::try_from(value).ok()?.into()),
            R_X86_64_32S => (4, value),
            R_X86_64_PC64 => (8, distance),
            R_X86_64_PC16 => (2, distance),
            R_X86_64_PC8 => (1, distance),
            _ => (4, distance),
        };
        set_bits(bytes, size, signed_field(number, 8 * size as u32)?)
    }

    /// `jmp *2(%rip)`, and `ud2`.
    fn stub(&self) -> &'static [u8] {
        &[0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b]
    }
}
