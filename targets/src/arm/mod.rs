//! 32-bit ARM. The `thumb-mode` feature selects Thumb.

dagmir_mir::include_machine!("arm");
