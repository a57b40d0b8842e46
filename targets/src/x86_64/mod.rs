//! x86-64.

mod convention;
mod folds;
mod hooks;
mod immediates;
mod polish;
mod regalloc;
mod rules;

pub use convention::{at, indexed};

pub use immediates::cond;

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("x86_64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        convention: Some(&convention::SystemV),
        rules: Some(&rules::RULES),
        llvm: Some(LlvmBackEnd::new("x86_64-unknown-linux-gnu", "x86-isel")),
        timing: crate::timing::models!("x86_64": "skylake" "alderlake" "znver3" "znver4"),
        ..Target::new(machine())
    }
}
