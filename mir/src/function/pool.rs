//! The data that goes with a function's code: constants and jump tables.

use std::fmt;
use std::str::FromStr;

use dagmir_core::Constant;

use super::BlockId;
use crate::text::UnknownName;

/// An entry of a function's constant pool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolEntry {
    /// What it holds.
    pub constant: Constant,
    /// Its alignment in bytes.
    pub alignment: u64,
}

/// A function's jump tables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JumpTables {
    /// How entries are encoded, once there is a table.
    pub kind: Option<JumpTableKind>,
    /// The destinations of each table, indexed by [`JumpTableId`](super::JumpTableId).
    pub tables: Vec<Vec<BlockId>>,
}

/// How the entries of a jump table are encoded. It displays and parses as MIR's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpTableKind {
    /// The address of each block.
    BlockAddress,
    /// Its distance from the global pointer, in 64 bits.
    GpRelative64,
    /// The same in 32 bits.
    GpRelative32,
    /// Its distance from the table, in 32 bits.
    LabelDifference32,
    /// The same in 64 bits.
    LabelDifference64,
    /// The table lies in the code, as the target chooses.
    Inline,
    /// 32 bits, as the target chooses.
    Custom32,
}

const KINDS: [(JumpTableKind, &str); 7] = [
    (JumpTableKind::BlockAddress, "block-address"),
    (JumpTableKind::GpRelative64, "gp-rel64-block-address"),
    (JumpTableKind::GpRelative32, "gp-rel32-block-address"),
    (JumpTableKind::LabelDifference32, "label-difference32"),
    (JumpTableKind::LabelDifference64, "label-difference64"),
    (JumpTableKind::Inline, "inline"),
    (JumpTableKind::Custom32, "custom32"),
];

impl fmt::Display for JumpTableKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(KINDS[*self as usize].1)
    }
}

impl FromStr for JumpTableKind {
    type Err = UnknownName;

    fn from_str(word: &str) -> Result<JumpTableKind, UnknownName> {
        let found = KINDS.iter().find(|kind| kind.1 == word).map(|kind| kind.0);
        found.ok_or_else(|| UnknownName::new("kind of jump table", word, KINDS.map(|kind| kind.1)))
    }
}
