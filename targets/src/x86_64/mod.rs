//! x86-64.

dagmir_mir::include_machine!("x86_64");
