//! The numbers that AArch64's scalar instructions can encode.

use dagmir_emitter::Accepted::{self, Between, Block, OneOf};
use dagmir_mir::machine::Opcode;

use super::*;

/// The conditions of `Bcc` and `CSELXr`, named as in assembly.
pub mod cond {
    crate::numbered! {
        EQ "Equal", NE "Unequal", HS "Unsigned greater or equal", LO "Unsigned less",
        MI "Negative", PL "Not negative", VS "Overflow, or unordered", VC "No overflow",
        HI "Unsigned greater", LS "Unsigned less or equal", GE "Signed greater or equal",
        LT "Signed less", GT "Signed greater", LE "Signed less or equal"
    }
}

#[allow(non_upper_case_globals)]
pub(super) fn accepted(opcode: Opcode, position: usize) -> Option<Accepted> {
    let name = machine().opcode_name(opcode);
    let is_last = position + 1 == machine().descriptor(opcode).operands().len();
    let is_access = |starts: [&str; 2], end: &str| {
        starts.iter().any(|start| name.starts_with(start)) && name.ends_with(end)
    };
    Some(match opcode {
        ADDWri | ADDXri | ADDSWri | ADDSXri | SUBWri | SUBXri | SUBSWri | SUBSXri => {
            if is_last {
                OneOf(&[0, 12])
            } else {
                Between(0, 4095)
            }
        }
        MOVZWi | MOVNWi | MOVKWi if is_last => OneOf(&[0, 16]),
        MOVZXi | MOVNXi | MOVKXi if is_last => OneOf(&[0, 16, 32, 48]),
        MOVZWi | MOVNWi | MOVKWi | MOVZXi | MOVNXi | MOVKXi => Between(0, 65535),
        MOVi32imm => Between(i32::MIN.into(), u32::MAX.into()),
        // These take the three fields that encode a mask, and not the mask.
        ANDWri | ANDSWri | ORRWri | EORWri => Between(0, 4095),
        ANDXri | ANDSXri | ORRXri | EORXri => Between(0, 8191),
        BFMWri | SBFMWri | UBFMWri => Between(0, 31),
        BFMXri | SBFMXri | UBFMXri => Between(0, 63),
        B | Bcc | CBZW | CBZX | CBNZW | CBNZX | TBZW | TBZX | TBNZW | TBNZX if is_last => Block,
        TBZW | TBZX | TBNZW | TBNZX => Between(0, 63),
        Bcc | CSELWr | CSELXr | CSINCWr | CSINCXr | CSINVWr | CSINVXr | CSNEGWr | CSNEGXr
        | FCSELSrrr | FCSELDrrr => Between(0, 15),
        _ if is_access(["LDR", "STR"], "ui") => Between(0, 4095),
        _ if is_access(["LDUR", "STUR"], "i") => Between(-256, 255),
        _ if is_access(["LDP", "STP"], "i") => Between(-64, 63),
        _ => return None,
    })
}
