//! What operands can be, as it follows from a table of encodings.

use dagmir_emitter::{Accepted, Addresses, Registers};
use dagmir_mc::Encodings;
use dagmir_mc::encodings::Contents;
use dagmir_mir::machine::Opcode;

/// What an operand's field can hold. `addresses` says which an encoder could put there instead of
/// a number.
pub(crate) fn by_field(
    encodings: &'static Encodings,
    opcode: Opcode,
    position: usize,
    addresses: impl FnOnce() -> Addresses,
) -> Option<Accepted> {
    Some(match encodings.contents(opcode, position)? {
        Contents::Immediate(numbers) => Accepted::Immediate(numbers, addresses()),
        Contents::Register(numbers) => Accepted::Register(Registers {
            is_optional: numbers.contains(-1),
            can_be_base: true,
            ..Registers::PLAIN
        }),
    })
}

/// A number in this range, and no address.
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
pub(crate) const fn number(least: i64, greatest: i64) -> Accepted {
    Accepted::Immediate(dagmir_mir::machine::Numbers::between(least, greatest), Addresses::None)
}

/// What a call takes.
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
pub(crate) const SYMBOL: Accepted =
    Accepted::Immediate(dagmir_mir::machine::Numbers::NONE, Addresses::Symbols);
