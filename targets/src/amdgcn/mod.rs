//! AMD's GPUs, from GCN on.

dagmir_mir::include_machine!("amdgcn");
