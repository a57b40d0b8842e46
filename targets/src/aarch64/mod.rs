//! AArch64.

mod addressing;
mod branches;
mod convention;
mod encode;
mod extensions;
mod frames;
mod hooks;
pub mod imm;
mod immediates;
mod late_pseudos;
mod natives;
mod pseudos;
mod records;
mod regalloc;

pub use immediates::cond;

use dagmir_mir::Function;

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("aarch64");

static RULES: dagmir_select::RuleSet = crate::compiled_rules!("aarch64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        branches: &branches::Layout,
        frames: Some(&frames::Stack),
        late_pseudos: &late_pseudos::Expansion,
        convention: Some(&convention::Aapcs64),
        encoder: Some(&encode::Encoding),
        rules: Some(&RULES),
        tuning: dagmir_dag::Tuning::new(12, 16)
            .with_extensions(&extensions::HighBits)
            .with_addresses(&[ADRP, MOVaddr, LOADgot])
            .with_pairs(&[
                LDRXui, STRXui, LDRWui, STRWui, LDRDui, STRDui, LDRSui, STRSui, LDRQui, STRQui,
            ])
            .with_addressing((-256, 4095), dagmir_dag::Index::OrOffset),
        llvm: Some(LlvmBackEnd {
            obstacle,
            diagnosis,
            reserved_by_ir: &[
                ("speculative_load_hardening", &[X16]),
                ("-apple-", &[X18]),
                ("-windows", &[X18]),
                ("-android", &[X18]),
                ("-fuchsia", &[X18]),
                ("-ohos", &[X18]),
            ],
            ..LlvmBackEnd::new("aarch64-unknown-linux-gnu", "aarch64-isel")
        }),
        timing: crate::timing::models!("aarch64": "cortex-a55" "neoverse-n1" "neoverse-v2"),
        ..Target::new(machine())
    }
}

/// MIR does not record the size of a jump table's entries. `llc` learns it only by compressing the
/// table, which takes optimisation, code of known size, and destinations within 256 KiB.
fn obstacle(function: &Function, optimises: bool) -> Option<&'static str> {
    if function.jump_tables.tables.is_empty() {
        None
    } else if !optimises {
        Some("has a jump table, which llc cannot take from AArch64 MIR at -O0")
    } else if function.subtarget().has(feature::FORCE_32BIT_JUMP_TABLES) {
        Some("has a jump table, which llc cannot take from AArch64 MIR for this processor")
    } else {
        let why = "has a jump table and inline assembly, which llc cannot take from AArch64 MIR";
        function.all_instrs().any(|instr| function[instr].is_inline_asm()).then_some(why)
    }
}

/// Only `llc` knows how far apart the destinations end up. It then writes entries of no bytes.
fn diagnosis(function: &Function, said: &str) -> Option<&'static str> {
    let symptoms = ["is out of range", "Don't know how to emit this value"];
    let why = "has a jump table, which llc takes from AArch64 MIR only if the function is \
        optimised and the destinations lie within 256 KiB";
    let has_table = !function.jump_tables.tables.is_empty();
    (has_table && symptoms.iter().any(|symptom| said.contains(symptom))).then_some(why)
}
