//! x86-64.

mod branches;
mod convention;
mod encode;
mod extensions;
mod folds;
mod frames;
mod hooks;
mod immediates;
mod late_pseudos;
mod natives;
mod peephole;
mod pseudos;
mod records;
mod regalloc;

pub use convention::{at, indexed};

pub use immediates::cond;

use dagmir_mir::{Function, Properties, SavedFlags};

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("x86_64");

static RULES: dagmir_select::RuleSet = crate::compiled_rules!("x86_64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        branches: &branches::Layout,
        frames: Some(&frames::Stack),
        late_pseudos: &late_pseudos::Expansion,
        convention: Some(&convention::SystemV),
        encoder: Some(&encode::Encoding),
        rules: Some(&RULES),
        tuning: dagmir_dag::Tuning::new(4, 8)
            .with_extensions(&extensions::HighBits)
            .with_addressing((-1 << 29, 1 << 29), dagmir_dag::Index::AndOffset),
        llvm: Some(LlvmBackEnd {
            obstacle,
            // With either, a spill slot may be enough to make a function realign its stack.
            reserved_by_ir: &[
                ("override-stack-alignment", &[RBP, RBX]),
                ("alignstack", &[RBP, RBX]),
            ],
            ..LlvmBackEnd::new("x86_64-unknown-linux-gnu", "x86-isel")
        }),
        timing: crate::timing::models!("x86_64": "skylake" "alderlake" "znver3" "znver4"),
        ..Target::new(machine())
    }
}

fn obstacle(function: &Function, _optimises: bool) -> Option<&'static str> {
    if function.all_instrs().any(|id| pseudos::opens_frame_of_pushes(function, id)) {
        Some(
            "pushes the arguments of a call, which llc cannot take from MIR: \
             make the MIR with `-no-x86-call-frame-opt`",
        )
    } else {
        let misuses_flags =
            function.properties.contains(Properties::SSA) && SavedFlags::of(function).is_err();
        misuses_flags.then_some("uses `$eflags` as a number, or a number as `$eflags`")
    }
}
