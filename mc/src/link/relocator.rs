//! A target's part in linking.

use object::elf::RelocationType;

/// A target's part in putting code into memory: what its relocations mean.
pub trait Relocator: Sync {
    /// How a relocation with this addend comes by its value, unless only a system's linker knows.
    fn route(&self, _kind: RelocationType, _addend: i64) -> Option<Route> {
        Some(Route::Direct)
    }

    /// Puts `value` into the instruction or datum that `bytes` start with, whose address is `place`.
    /// Gives nothing if it does not fit.
    fn apply(&self, kind: RelocationType, value: u64, place: u64, bytes: &mut [u8]) -> Option<()>;

    /// Code that jumps to the address in the eight bytes after it. Its size is a multiple of eight.
    fn stub(&self) -> &'static [u8] {
        &[]
    }
}

/// How a relocation comes by its value, to which its addend is then added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// It is the symbol's address.
    Direct,
    /// The same, or that of a [stub](Relocator::stub) if the symbol is out of reach.
    Call,
    /// It is the address of a word that holds the symbol's: its entry in the global offset table.
    Table,
    /// It is the address of two words that `__tls_get_addr` takes.
    ThreadLocal,
    /// The symbol marks an instruction, whose relocation's value and place this one shares.
    Paired,
}

/// `value` as a signed number of so many bits, if it is one.
pub fn signed_field(value: u64, bits: u32) -> Option<u64> {
    let spare = 64 - bits;
    (value.cast_signed() << spare >> spare == value.cast_signed())
        .then_some(value << spare >> spare)
}

/// Sets these bits of the little-endian word of `size` bytes that `bytes` start with.
pub fn set_bits(bytes: &mut [u8], size: usize, bits: u64) -> Option<()> {
    bytes.get_mut(..size)?.iter_mut().zip(bits.to_le_bytes()).for_each(|(old, new)| *old |= new);
    Some(())
}
