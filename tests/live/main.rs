//! Checks that need LLVM 22, QEMU, gdb and Chromium: `cargo test --test live`.

mod calls;
mod debugger;
mod page;
#[path = "../support/random.rs"]
mod random;
mod schedules;
mod selection;

use std::path::{Path, PathBuf};
use std::process::Command;

use dagmir::{Llc, Module, Target};

/// What a program prints, if it succeeds in time.
fn output_of(program: &str, arguments: &[&str], folder: &Path) -> String {
    let done = Command::new("timeout")
        .args(["120", program])
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&done.stdout);
    assert!(
        done.status.success(),
        "{program}: {}\n{printed}{}",
        done.status,
        String::from_utf8_lossy(&done.stderr)
    );
    printed.into()
}

/// Links the module, which LLVM's verifier must accept, with a C file.
fn link(module: &Module, target: Target, c_source: &str, folder: &Path) -> PathBuf {
    let llc = Llc::find().unwrap().flags(["-verify-machineinstrs"]);
    llc.compile(&module.emit().unwrap(), target, folder.join("module.o")).unwrap();
    std::fs::write(folder.join("other.c"), c_source).unwrap();
    let triple = format!("--target={}-linux-gnu", target.machine.name());
    output_of(
        "clang-22",
        &[&triple, "-O1", "-w", "-fuse-ld=lld", "-static", "module.o", "other.c", "-o", "program"],
        folder,
    );
    folder.join("program")
}

/// What the linked program prints, natively or under QEMU.
fn run(module: &Module, target: Target, c_source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    link(module, target, c_source, folder.path());
    match target.machine.name() {
        native if native == std::env::consts::ARCH => output_of("./program", &[], folder.path()),
        other => output_of(&format!("qemu-{other}"), &["./program"], folder.path()),
    }
}
