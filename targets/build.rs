//! Compiles the description of each target whose feature is on.

use dagmir_mir::machine::{CompileError, compile};

const TARGETS: [(&str, bool); 5] = [
    ("x86_64", cfg!(feature = "x86_64")),
    ("aarch64", cfg!(feature = "aarch64")),
    ("riscv64", cfg!(feature = "riscv64")),
    ("arm", cfg!(feature = "arm")),
    ("amdgcn", cfg!(feature = "amdgcn")),
];

fn main() -> Result<(), CompileError> {
    println!("cargo::rerun-if-changed=build.rs");
    for (name, is_on) in TARGETS {
        if is_on {
            compile(format!("src/{name}/machine.target"))?;
        }
    }
    Ok(())
}
