//! Compiles the description, the encodings and the rules of each target whose feature is on.

mod rules;
mod x86_forms;

use std::error::Error;
use std::fs;
use std::path::Path;

use dagmir_mir::machine::{Machine, compile};

const TARGETS: [(&str, bool); 5] = [
    ("x86_64", cfg!(feature = "x86_64")),
    ("aarch64", cfg!(feature = "aarch64")),
    ("riscv64", cfg!(feature = "riscv64")),
    ("arm", cfg!(feature = "arm")),
    ("amdgcn", cfg!(feature = "amdgcn")),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build");
    for (name, _) in TARGETS.into_iter().filter(|&(_, is_on)| is_on) {
        let description = Path::new("src").join(name).join("machine.target");
        compile(&description)?;
        let encodings = description.with_extension("encodings");
        if encodings.exists() {
            let machine = Machine::parse(&fs::read_to_string(&description)?)?.leak();
            dagmir_mc::compile(machine, encodings)?;
            rules::compile(machine, &description.with_file_name("selection.rules"))?;
            if name == "x86_64" {
                x86_forms::compile(machine, "src/x86_64/encode/forms.txt")?;
            }
        }
    }
    Ok(())
}
