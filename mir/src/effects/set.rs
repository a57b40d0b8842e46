//! Sets of physical registers.

use std::fmt;

use crate::machine::{Machine, PhysReg, ones};

/// A set of one machine's physical registers. It displays as `$al $ax $eax`.
#[derive(Clone)]
pub struct RegSet {
    machine: &'static Machine,
    words: Box<[u64]>,
}

impl RegSet {
    /// An empty set with room for every register, so that it never allocates again.
    pub fn new(machine: &'static Machine) -> RegSet {
        RegSet { machine, words: vec![0; machine.register_count().div_ceil(64)].into() }
    }

    /// Adds one register.
    #[inline]
    pub fn insert(&mut self, register: PhysReg) {
        self.words[register.index() / 64] |= 1 << (register.index() % 64);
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
        self.words[register.index() / 64] >> (register.index() % 64) & 1 != 0
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// Removes all members.
    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// The members, by rising number.
    pub fn iter(&self) -> impl Iterator<Item = PhysReg> {
        ones(&self.words).filter_map(|index| self.machine.register_at(index))
    }
}

impl Extend<PhysReg> for RegSet {
    fn extend<I: IntoIterator<Item = PhysReg>>(&mut self, registers: I) {
        registers.into_iter().for_each(|register| self.insert(register));
    }
}

impl PartialEq for RegSet {
    fn eq(&self, other: &RegSet) -> bool {
        self.words == other.words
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
