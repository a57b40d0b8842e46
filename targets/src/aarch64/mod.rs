//! AArch64.

dagmir_mir::include_machine!("aarch64");
