//! Where an opcode can be used: on which processors, and at which offsets from a base.

use bytemuck::{Pod, Zeroable};

use super::image::stored;
use super::subtarget::Condition;
use super::table::Table;
use super::{Machine, Opcode, Subtarget};

stored! {
    /// The tables by opcode may end early. In them, zero is none and any other place one too large.
    pub(super) struct Usage {
        pub(super) alternative_of: Table<u32>,
        pub(super) alternatives: Table<Alternative>,
        /// The numbers of the features that are modes.
        pub(super) modes: Table<u16>,
        pub(super) offset_of: Table<u8>,
        pub(super) offsets: Table<BaseOffset>,
    }
}

/// One of the conditions under which an opcode is available.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Alternative {
    pub(super) condition: Condition,
    pub(super) next: u32,
}

/// How an instruction adds a constant to the base of its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct BaseOffset {
    /// How many operands after the base the constant stands.
    pub after: u16,
    /// The bytes in each of its units.
    pub unit: u16,
    /// How many bytes are accessed there for sure. With none, it only computes the address.
    pub bytes: u16,
}

impl Machine {
    /// How the opcode adds a constant to the base of its address, if the description says.
    pub fn base_offset(&self, opcode: Opcode) -> Option<BaseOffset> {
        let place = self.usage.offset_of.get(opcode.index())?.checked_sub(1)?;
        Some(self.usage.offsets[usize::from(place)])
    }

    #[inline]
    fn conditions(&self, opcode: Opcode) -> impl Iterator<Item = Condition> {
        let at = |place: u32| Some(self.usage.alternatives[place.checked_sub(1)? as usize]);
        let first = self.usage.alternative_of.get(opcode.index()).and_then(|&place| at(place));
        std::iter::successors(first, move |it| at(it.next)).map(|it| it.condition)
    }
}

impl Subtarget {
    /// Whether the processor has the instruction.
    #[inline]
    pub fn is_available(&self, opcode: Opcode) -> bool {
        self.can_have(opcode, |_| true)
    }

    /// Whether the instruction exists in the processor's mode, given the right features.
    #[inline]
    pub fn is_in_mode(&self, opcode: Opcode) -> bool {
        self.can_have(opcode, |feature| self.machine().usage.modes.contains(&feature))
    }

    /// Each way to make an instruction available, as changes to the features: `+avx512bw,+avx512vl`.
    pub fn changes_for(&self, opcode: Opcode) -> Vec<String> {
        let names = &self.machine().features.names;
        let spell = |(feature, is_wanted): (u16, bool)| {
            format!("{}{}", if is_wanted { '+' } else { '-' }, names.get(feature.into()))
        };
        let changes = |it| self.unmet(it).map(spell).collect::<Vec<_>>().join(",");
        let mut all: Vec<_> = self.machine().conditions(opcode).map(changes).collect();
        all.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        all.dedup();
        all
    }

    #[inline]
    fn can_have(&self, opcode: Opcode, counts: impl Fn(u16) -> bool) -> bool {
        let mut conditions = self.machine().conditions(opcode).peekable();
        conditions.peek().is_none()
            || conditions.any(|it| !self.unmet(it).any(|(feature, _)| counts(feature)))
    }
}
