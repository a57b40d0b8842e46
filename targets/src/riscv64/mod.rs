//! 64-bit RISC-V.

mod branches;
mod convention;
mod encode;
mod extensions;
mod frames;
mod hooks;
mod immediates;
mod late_pseudos;
mod natives;
mod pseudos;
mod records;
mod regalloc;

pub use immediates::{imm, rounding};

use crate::{LlvmBackEnd, Target};

dagmir_mir::include_machine!("riscv64");

static RULES: dagmir_select::RuleSet = crate::compiled_rules!("riscv64");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target {
        emission: &hooks::Emission,
        allocation: &regalloc::Allocation,
        branches: &branches::Layout,
        frames: Some(&frames::Stack),
        late_pseudos: &late_pseudos::Expansion,
        convention: Some(&convention::Lp64d),
        encoder: Some(&encode::Encoding),
        rules: Some(&RULES),
        tuning: dagmir_dag::Tuning::new(12, 16)
            .with_extensions(&extensions::HighBits)
            .with_addresses(&[PseudoLLA, PseudoLGA])
            .with_addressing((-2048, 2047), dagmir_dag::Index::None),
        llvm: Some(LlvmBackEnd {
            obstacle: |function, _| {
                let has_pair =
                    function.all_instrs().any(|id| late_pseudos::moves_pair(function[id].opcode));
                has_pair.then_some("spills a pair of registers, which llc does only for RV32")
            },
            reserved_by_ir: &[("alignstack", &[X8, X9])],
            ..LlvmBackEnd::new("riscv64-unknown-linux-gnu", "riscv-isel")
        }),
        timing: crate::timing::models!("riscv64": "sifive-u74" "sifive-p670"),
        ..Target::new(machine())
    }
}
