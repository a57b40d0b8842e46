//! What a machine is: its registers, register classes, instructions and features.
//!
//! A [`Machine`] comes from a text description, either at run time ([`Machine::parse`]) or in a
//! build script ([`compile`]). A [`Subtarget`] adds what depends on the processor and its features.
//!
//! An id carries a stamp of the machine that gave it out, so the builder and the verifier refuse
//! another machine's. A query trusts its ids, and may panic on such a one: check ids from elsewhere
//! with [`Machine::has_opcode`] and its siblings.

mod classes;
mod compile;
mod description;
mod descriptor;
mod ids;
mod image;
mod names;
mod numbers;
mod registers;
mod reserved;
mod standard;
mod subtarget;
mod table;
mod target_flags;
mod usage;

use std::fmt;
use std::sync::LazyLock;

pub use compile::{CompileError, compile};
pub use descriptor::{Descriptor, OpcodeFlags, Slot, SlotKind};
pub use ids::{Feature, Opcode, PhysReg, RegClass, RegMaskId, RegUnit, SubRegIndex};
#[doc(hidden)]
pub use image::ImageError;
pub use numbers::Numbers;
pub use subtarget::{Divergence, Subtarget};
pub use target_flags::{TargetFlag, TargetFlags};
pub use usage::BaseOffset;

/// The tokens of a description, for dagmir's other formats that describe a machine.
pub mod syntax {
    pub use super::description::cursor::{Cursor, Token, Word};
}

image::stored! {
    /// One architecture, as flat tables.
    pub struct Machine {
        name: table::Table<u8>,
        stamp: ids::Stamp,
        registers: registers::Registers,
        classes: classes::Classes,
        opcodes: descriptor::Opcodes,
        flags: target_flags::Flags,
        features: subtarget::Features,
        reservations: reserved::Reservations,
        usage: usage::Usage,
    }
}

impl Machine {
    /// The architecture's name, such as `x86_64`.
    pub fn name(&self) -> &str {
        str::from_utf8(&self.name).unwrap_or_default()
    }

    /// The machine of functions that belong to no target yet. It has only the standard opcodes.
    pub fn portable() -> &'static Machine {
        static PORTABLE: LazyLock<Machine> = LazyLock::new(|| {
            Machine::parse("dagmir-target 1\nmachine portable").expect("this description is whole")
        });
        &PORTABLE
    }

    /// Whether it is [`Machine::portable`].
    pub fn is_portable(&self) -> bool {
        self.name() == "portable" && std::ptr::eq(self, Machine::portable())
    }

    /// Keeps it for the rest of the program, as functions and every stage need.
    pub fn leak(self) -> &'static Machine {
        Box::leak(Box::new(self))
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Machine").field(&self.name()).finish()
    }
}
