//! 32-bit ARM. The `thumb-mode` feature selects Thumb.

mod hooks;
mod regalloc;

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("arm");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        llvm: Some(LlvmBackEnd::new("armv7-unknown-linux-gnueabihf", "arm-isel")),
        timing: crate::timing::models!("arm": "cortex-a57"),
        ..Target::new(machine())
    }
}
