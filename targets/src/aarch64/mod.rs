//! AArch64.

mod convention;
mod hooks;
mod immediates;
mod regalloc;
mod rules;

pub use immediates::cond;

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("aarch64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        convention: Some(&convention::Aapcs64),
        rules: Some(&rules::RULES),
        llvm: Some(LlvmBackEnd {
            obstacle,
            ..LlvmBackEnd::new("aarch64-unknown-linux-gnu", "aarch64-isel")
        }),
        timing: crate::timing::models!("aarch64": "cortex-a55" "neoverse-n1" "neoverse-v2"),
        ..Target::new(machine())
    }
}

/// MIR does not record the size of a jump table's entries. `llc` learns it only by compressing the
/// table, which takes optimisation, code of known size, and destinations within 256 KiB.
fn obstacle(function: &dagmir_mir::Function, optimises: bool) -> Option<&'static str> {
    const MOST_INSTRUCTIONS: usize = 40_000;
    let real = || function.all_instrs().filter(|&instr| !function[instr].is_debug());
    if function.jump_tables.tables.is_empty() {
        None
    } else if !optimises {
        Some("has a jump table, which llc cannot take from AArch64 MIR at -O0")
    } else if real().any(|instr| function[instr].is_inline_asm()) {
        Some("has a jump table and inline assembly, which llc cannot take from AArch64 MIR")
    } else {
        let why =
            "has a jump table and over 40,000 instructions, which llc cannot take from AArch64 MIR";
        (real().count() > MOST_INSTRUCTIONS).then_some(why)
    }
}
