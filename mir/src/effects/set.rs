//! Sets of physical registers.

use std::fmt;

use fixedbitset::FixedBitSet;

use crate::machine::{Machine, PhysReg};

/// A set of one machine's physical registers. It displays as `$al $ax $eax`.
#[derive(Clone)]
pub struct RegSet {
    machine: &'static Machine,
    members: FixedBitSet,
}

impl RegSet {
    /// An empty set with room for every register, so that it never allocates again.
    pub fn new(machine: &'static Machine) -> RegSet {
        RegSet { machine, members: FixedBitSet::with_capacity(machine.register_count()) }
    }

    /// Adds one register.
    #[inline]
    pub fn insert(&mut self, register: PhysReg) {
        self.members.insert(register.index());
    }

    /// Adds a register and its sub-registers.
    pub(crate) fn insert_parts(&mut self, register: PhysReg) {
        self.insert(register);
        self.extend(self.machine.sub_registers(register).map(|(_, part)| part));
    }

    /// Adds every register that overlaps this one.
    pub(crate) fn insert_aliases(&mut self, register: PhysReg) {
        self.extend(self.machine.aliases(register));
    }

    /// Whether the register is a member.
    #[inline]
    pub fn contains(&self, register: PhysReg) -> bool {
        self.machine.has_register(register) && self.members.contains(register.index())
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_clear()
    }

    /// Removes all members.
    pub fn clear(&mut self) {
        self.members.clear();
    }

    /// The members, by rising number.
    pub fn iter(&self) -> impl Iterator<Item = PhysReg> {
        self.members.ones().filter_map(|index| self.machine.register_at(index))
    }
}

impl Extend<PhysReg> for RegSet {
    fn extend<I: IntoIterator<Item = PhysReg>>(&mut self, registers: I) {
        registers.into_iter().for_each(|register| self.insert(register));
    }
}

impl PartialEq for RegSet {
    fn eq(&self, other: &RegSet) -> bool {
        self.members == other.members
    }
}

impl Eq for RegSet {}

impl fmt::Display for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(position, register)| {
            f.write_str(if position == 0 { "$" } else { " $" })?;
            f.write_str(self.machine.register_name(register))
        })
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}
