//! 64-bit RISC-V.

dagmir_mir::include_machine!("riscv64");
