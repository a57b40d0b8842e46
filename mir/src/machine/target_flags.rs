//! The marks that a target puts on symbolic operands, mostly to choose a relocation.

use super::Machine;
use super::ids::Stamp;
use super::image::stored;
use super::names::Names;
use super::table::Table;
use crate::text::UnknownName;

/// The bits that an operand holds: at most one direct flag, and any number of bitmask flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetFlags(pub u16);

/// One of a machine's target flags, or several that are joined by `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetFlag(pub(super) u32);

impl TargetFlag {
    /// For generated constants.
    #[doc(hidden)]
    pub const fn from_bits(bits: u32) -> TargetFlag {
        TargetFlag(bits)
    }

    /// What an operand holds for it.
    pub const fn value(self) -> TargetFlags {
        TargetFlags(self.0 as u16)
    }
}

/// Flags of different machines give one that no machine has.
impl std::ops::BitOr for TargetFlag {
    type Output = TargetFlag;

    fn bitor(self, other: TargetFlag) -> TargetFlag {
        TargetFlag(if Stamp::of(self.0) == Stamp::of(other.0) { self.0 | other.0 } else { 0 })
    }
}

stored! {
    pub(super) struct Flags {
        pub(super) names: Names,
        pub(super) values: Table<u16>,
        /// The bits that belong to bitmask flags. The others hold the direct flag.
        pub(super) bitmask_bits: usize,
    }
}

impl Flags {
    /// The numbers of the flags that are present, the direct one first.
    fn present(&self, TargetFlags(bits): TargetFlags) -> impl Iterator<Item = usize> {
        let bitmask = bits & self.bitmask_bits as u16;
        let direct = self.values.iter().position(|&value| value == bits ^ bitmask);
        let numbers = 0..self.values.len();
        direct.into_iter().chain(numbers.filter(move |&number| self.values[number] & !bitmask == 0))
    }
}

impl Machine {
    /// The target flag with this name, such as `x86-plt`.
    pub fn target_flag(&self, name: &str) -> Result<TargetFlag, UnknownName> {
        let number = self.flags.names.look_up("target flag", name)?;
        Ok(TargetFlag(self.stamp.on(self.flags.values[number])))
    }

    /// Whether the flag is one of this machine's.
    pub fn has_target_flag(&self, flag: TargetFlag) -> bool {
        Stamp::of(flag.0) == self.stamp && self.target_flags_are_known(flag.value())
    }

    /// The names of the flags, as MIR lists them: the direct flag, then the bitmask flags.
    pub fn target_flag_names(&self, flags: TargetFlags) -> impl Iterator<Item = &str> {
        self.flags.present(flags).map(|number| self.flags.names.get(number))
    }

    /// Whether [`Machine::target_flag_names`] accounts for every bit.
    #[inline]
    pub fn target_flags_are_known(&self, flags: TargetFlags) -> bool {
        let named = |bits, number| bits | self.flags.values[number];
        flags.0 == 0 || self.flags.present(flags).fold(0, named) == flags.0
    }
}
