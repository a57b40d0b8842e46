//! The numbers that x86-64's addresses and integer instructions can encode.

use dagmir_emitter::Accepted::{self, Between, Block, OneOf};
use dagmir_mir::machine::{Opcode, Subtarget};

use super::*;

/// The conditions of `JCC_1`, `SETCCr` and `CMOV32rr`, named as in assembly.
pub mod cond {
    crate::numbered! {
        O "Overflow", NO "No overflow", B "Unsigned less", AE "Unsigned greater or equal",
        E "Equal, or zero", NE "Unequal", BE "Unsigned less or equal", A "Unsigned greater",
        S "Negative", NS "Not negative", P "Parity, or unordered", NP "No parity",
        L "Signed less", GE "Signed greater or equal", LE "Signed less or equal", G "Signed greater"
    }
}

const SIGNED_WORD: Accepted = Between(i32::MIN as i64, i32::MAX as i64);

pub(super) fn accepted(subtarget: &Subtarget, opcode: Opcode, position: usize) -> Option<Accepted> {
    let slots = subtarget.machine().descriptor(opcode).operands();
    let is_segment = |at: usize| {
        slots.get(at).and_then(|&slot| subtarget.slot_class(slot)) == Some(class::SEGMENT_REG)
    };
    // An address is a base, a scale, an index, a displacement and a segment.
    let is_after_register = position > 0 && slots[position - 1].has_class();
    if is_after_register && is_segment(position + 3) {
        return Some(OneOf(&[1, 2, 4, 8]));
    }
    if is_after_register && is_segment(position + 1) {
        return Some(SIGNED_WORD);
    }

    // A name such as `ADD64ri32_ND` is a mnemonic, a width, the kinds of operand and a variant.
    let name = subtarget.machine().opcode_name(opcode).split('_').next()?;
    let (mnemonic, rest) =
        name.split_at(name.find(|letter: char| !letter.is_ascii_uppercase()).unwrap_or(name.len()));
    let (width, kinds) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let is_count =
        matches!(mnemonic, "SHL" | "SHR" | "SAR" | "ROL" | "ROR" | "RORX" | "SHLD" | "SHRD");
    match (mnemonic, width, kinds.trim_start_matches(['r', 'm'])) {
        ("JCC" | "JMP", "", _) if position == 0 => Some(Block),
        _ if position + 1 != slots.len() => None,
        ("JCC" | "SETCC", "", _) | ("CMOV", "16" | "32" | "64", _) => Some(Between(0, 15)),
        (_, _, "i" | "i8") if is_count => Some(Between(-128, 255)),
        (_, "8", "i") => Some(Between(-128, 255)),
        (_, "16", "i") => Some(Between(-32768, 65535)),
        (_, "32", "i") => Some(Between(i32::MIN.into(), u32::MAX.into())),
        (_, "32", "i64") => Some(Between(0, u32::MAX.into())),
        (_, "16" | "32" | "64", "i8") => Some(Between(-128, 127)),
        (_, "64", "i32") => Some(SIGNED_WORD),
        _ => None,
    }
}
