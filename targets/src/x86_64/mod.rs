//! x86-64.

mod hooks;

use crate::Target;

dagmir_mir::include_machine!("x86_64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target { emission: &hooks::Emission, ..Target::new(machine()) }
}
