//! 64-bit RISC-V.

mod hooks;

use crate::Target;

dagmir_mir::include_machine!("riscv64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target { emission: &hooks::Emission, ..Target::new(machine()) }
}
