//! AMD's GPUs, from GCN on.

mod hooks;
mod inline;
mod regalloc;

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("amdgcn");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        llvm: Some(LlvmBackEnd::new("amdgcn-amd-amdhsa", "amdgpu-isel")),
        ..Target::new(machine())
    }
}
