//! AMD's GPUs, from GCN on.

mod hooks;
mod inline;

use crate::Target;

dagmir_mir::include_machine!("amdgcn");

/// The machine with its part in every stage.
pub fn target() -> Target {
    Target { emission: &hooks::Emission, ..Target::new(machine()) }
}
