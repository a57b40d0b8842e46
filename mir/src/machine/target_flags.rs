//! The marks that a target puts on symbolic operands, mostly to choose a relocation.

use super::Machine;
use super::image::stored;
use super::names::Names;
use super::table::Table;
use crate::text::UnknownName;

/// At most one direct flag, combined by `|` with any number of bitmask flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetFlags(pub u16);

impl std::ops::BitOr for TargetFlags {
    type Output = TargetFlags;

    fn bitor(self, other: TargetFlags) -> TargetFlags {
        TargetFlags(self.0 | other.0)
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
    pub fn target_flag(&self, name: &str) -> Result<TargetFlags, UnknownName> {
        Ok(TargetFlags(self.flags.values[self.flags.names.look_up("target flag", name)?]))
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
