//! Compiles a target's rules to their match table.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use dagmir_mir::machine::Machine;
use dagmir_select::Rules;

#[path = "../src/aarch64/natives.rs"]
mod aarch64;
#[path = "../src/aarch64/imm.rs"]
#[allow(dead_code, unreachable_pub, reason = "most of it is for users")]
mod imm;
#[path = "../src/riscv64/natives.rs"]
mod riscv64;
#[path = "../src/x86_64/natives.rs"]
mod x86_64;

pub(crate) fn compile(machine: &'static Machine, path: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={}", path.display());
    let natives = match machine.name() {
        "aarch64" => aarch64::NATIVES,
        "riscv64" => riscv64::NATIVES,
        "x86_64" => x86_64::NATIVES,
        _ => &[],
    };
    let rules =
        Rules::compile(machine, &path.to_string_lossy(), &fs::read_to_string(path)?, natives)?;
    let table = PathBuf::from(env::var("OUT_DIR")?).join(machine.name()).with_extension("table");
    Ok(fs::write(table, rules.table().bytes())?)
}
