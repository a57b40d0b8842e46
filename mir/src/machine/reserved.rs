//! What a machine keeps for itself: reserved registers, and the markers of a call's frame.

use super::image::stored;
use super::names::Names;
use super::subtarget::{Condition, ListRule};
use super::table::{RegisterTable, Table, as_registers};
use super::{Machine, Opcode, PhysReg};

stored! {
    pub(super) struct Reservations {
        /// Every rule whose condition holds adds its registers.
        pub(super) rules: Table<ListRule>,
        pub(super) lists: RegisterTable,
        pub(super) frame_pointers: RegisterTable,
        /// The keys of a function's info whose registers it reserves.
        pub(super) keys: Names,
        /// Empty, or the numbers of the two opcodes.
        pub(super) call_frame: Table<u16>,
    }
}

impl Reservations {
    /// The registers of the rules whose conditions hold.
    pub(super) fn registers(&self, holds: impl Fn(Condition) -> bool) -> Box<[PhysReg]> {
        let rules = self.rules.iter().filter(|rule| holds(rule.condition));
        rules.flat_map(|rule| as_registers(rule.registers.of(&self.lists))).copied().collect()
    }
}

impl Machine {
    /// The registers that are reserved only in the functions that need them to address the frame.
    pub fn frame_pointers(&self) -> &[PhysReg] {
        as_registers(&self.reservations.frame_pointers)
    }

    /// The keys of MIR's `machineFunctionInfo` that name registers which the function reserves.
    pub(crate) fn reserving_keys(&self) -> impl Iterator<Item = &str> {
        self.reservations.keys.iter()
    }

    /// The opcodes that open and close the frame of a call, if the machine marks those.
    #[inline]
    pub fn call_frame_opcodes(&self) -> Option<(Opcode, Opcode)> {
        let &[open, close] = self.reservations.call_frame.first_chunk()?;
        Some((Opcode::new(self.stamp, open.into()), Opcode::new(self.stamp, close.into())))
    }
}
