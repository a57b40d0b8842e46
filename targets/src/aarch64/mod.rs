//! AArch64.

mod convention;
mod hooks;
mod regalloc;

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("aarch64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        convention: Some(&convention::Aapcs64),
        llvm: Some(LlvmBackEnd {
            triple: "aarch64-unknown-linux-gnu",
            selection_pass: "aarch64-isel",
        }),
        timing: crate::timing::models!("aarch64": "cortex-a55" "neoverse-n1" "neoverse-v2"),
        ..Target::new(machine())
    }
}
