//! 32-bit ARM. The `thumb-mode` feature selects Thumb.

mod hooks;

use crate::Target;

dagmir_mir::include_machine!("arm");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target { emission: &hooks::Emission, ..Target::new(machine()) }
}
