//! 32-bit ARM. The `thumb-mode` feature selects Thumb.

dagmir_mir::include_machine!("arm");

/// The machine with its part in every stage.
pub fn target() -> crate::Target {
    crate::Target::new(machine())
}
