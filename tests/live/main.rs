//! Checks that need LLVM 22, QEMU, gdb and Chromium: `cargo test --test live`.

mod aggregates;
mod builder;
mod calls;
mod debugger;
mod decodings;
mod encodings;
mod frames;
mod generic_nodes;
mod handover;
mod jit;
mod objects;
mod operations;
mod page;
mod pseudos;
#[path = "../support/random.rs"]
mod random;
mod records;
mod schedules;
mod selection;
mod unwinding;

use std::path::Path;
use std::process::Command;

use dagmir::regalloc::{Options, check};
use dagmir::{Llc, Module, Target, mir};
use tempfile::TempDir;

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

/// Runs commands that may name `dagmir` and the folder `inputs`. Gives the new folder in which they
/// ran, and what they printed.
fn shell(script: &str) -> (TempDir, String) {
    let (folder, root) = (tempfile::tempdir().unwrap(), env!("CARGO_MANIFEST_DIR"));
    let dagmir = env!("CARGO_BIN_EXE_dagmir");
    std::os::unix::fs::symlink(format!("{root}/tests/live/inputs"), folder.path().join("inputs"))
        .unwrap();
    let script = format!("dagmir() {{ \"$0\" \"$@\"; }}; {script}");
    let printed = output_of("bash", &["-euo", "pipefail", "-c", &script, dagmir], folder.path());
    (folder, printed)
}

/// The module with its registers allocated by dagmir, which the checker must accept.
fn allocated(module: &mir::Module, target: Target) -> mir::Module {
    let mut allocator = target.allocator();
    let functions = module.functions.iter().map(|function| {
        let allocated = allocator.allocate(function, Options::default()).unwrap();
        check(function, &allocated, target.allocation).unwrap();
        allocated
    });
    mir::Module { functions: functions.collect(), ir: module.ir.clone() }
}

/// Links the module, which LLVM's verifier must accept, with a C file.
fn link(module: &mir::Module, target: Target, c_source: &str, folder: &Path) {
    let llc = Llc::find().unwrap().flags(["-verify-machineinstrs"]);
    llc.compile(module, target, folder.join("module.o")).unwrap();
    link_object(target, c_source, folder);
}

/// Makes `program` of `module.o` and a C file.
fn link_object(target: Target, c_source: &str, folder: &Path) {
    std::fs::write(folder.join("other.c"), c_source).unwrap();
    let triple = format!("--target={}-linux-gnu", target.machine.name());
    output_of(
        "clang-22",
        &[&triple, "-O1", "-w", "-fuse-ld=lld", "-static", "module.o", "other.c", "-o", "program"],
        folder,
    );
}

/// What `program` prints, natively or under QEMU.
fn execute(target: Target, folder: &Path) -> String {
    match target.machine.name() {
        native if native == std::env::consts::ARCH => output_of("./program", &[], folder),
        other => output_of(&format!("qemu-{other}"), &["./program"], folder),
    }
}

/// What the linked program prints, which is the same under LLVM's allocator and under dagmir's.
fn run_mir(module: &mir::Module, target: Target, c_source: &str) -> String {
    let [theirs, ours] = [module, &allocated(module, target)].map(|module| {
        let folder = tempfile::tempdir().unwrap();
        link(module, target, c_source, folder.path());
        execute(target, folder.path())
    });
    let differing = ours.lines().zip(theirs.lines()).position(|(ours, theirs)| ours != theirs);
    assert_eq!(ours, theirs, "the allocators differ for {target:?}, first on line {differing:?}");
    ours
}

fn run(module: &Module, target: Target, c_source: &str) -> String {
    run_mir(&module.emit().unwrap(), target, c_source)
}

fn targets() -> [Target; 3] {
    [dagmir::x86_64::target(), dagmir::aarch64::target(), dagmir::riscv64::target()]
}
