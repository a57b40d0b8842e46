//! Writes the generated files of `mir/` and `targets/`.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::arch::Arch;
use crate::process::Run;
use crate::{files, mca, x86_usage};

pub(crate) fn run() -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(files::root());
    cmd!(sh, "cargo build --quiet --package dagmir-llvm").quiet().run()?;
    let exporter = files::target().join("debug/dagmir-llvm");
    let export = |file: &Path, arguments: &[&str]| -> Result<()> {
        let mut text = cmd!(sh, "{exporter} {arguments...}").text()?;
        if arguments == ["export", "x86_64"] {
            text +=
                &x86_usage::statements(&cmd!(sh, "{exporter} encodings x86_64-samples").text()?)?;
        }
        // Touching a file that has not changed would rebuild its crate.
        if sh.read_file(file).ok().as_ref() != Some(&text) {
            sh.write_file(file, text)?;
        }
        Ok(())
    };

    export("mir/src/machine/description/standard.target".as_ref(), &["export", "standard"])?;
    export("targets/src/x86_64/folds.in".as_ref(), &["folds"])?;
    for arch in Arch::value_variants() {
        let target = arch.family();
        export(format!("targets/src/{target}/machine.target").as_ref(), &["export", target])?;
    }
    for target in Arch::HOSTS.map(Arch::family) {
        export(format!("targets/src/{target}/machine.encodings").as_ref(), &["encodings", target])?;
    }
    export("targets/src/x86_64/encode/forms.txt".as_ref(), &["encodings", "x86_64-forms"])?;
    export("targets/src/aarch64/encode/pseudos.in".as_ref(), &["encodings", "aarch64-pseudos"])?;
    let extensions = "targets/src/riscv64/encode/extensions.in";
    export(extensions.as_ref(), &["encodings", "riscv64-extensions"])?;
    for arch in Arch::CPUS {
        for model in mca::models(arch)? {
            export(&model, &["model", arch.family(), &files::stem(&model)])?;
        }
    }
    Ok(())
}
