//! AMD's GPUs, from GCN on.

dagmir_mir::include_machine!("amdgcn");

/// The machine with its part in every stage.
pub fn target() -> crate::Target {
    crate::Target::new(machine())
}
