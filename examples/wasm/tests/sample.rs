//! Compiles a module, and runs it with the system's C compiler as the linker.

use std::path::Path;
use std::process::{Command, Output};

const WASM: &str = env!("CARGO_BIN_EXE_wasm");
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sample.wat");
const HOST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/host.c");

const PRINTED: &str = "started
111 steps, up to 9232
apply(1, 5) = 16
apply(2, 5) traps
apply(3, 5) traps
apply(4, 5) traps
pick(1) = 101
pick(2) = 111
pick(-1) = 1
poke(65531) = -12
poke(65532) traps
grow() = 1
poke(65532) = -12
grow() = -1
divide(-7, 2) = -3
divide(1, 0) traps
divide(-2147483648, -1) traps
whole(-2147483648.9) = -2147483648
whole(2147483648.0) traps
";

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Output {
    Command::new(program).args(arguments).current_dir(folder).output().unwrap()
}

fn printed(done: Output) -> String {
    assert!(done.status.success(), "{}: {}", done.status, String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

#[test]
fn the_sample_compiles_for_each_target_and_runs_on_this_one() {
    let folder = tempfile::tempdir().unwrap();
    for target in ["x86_64", "aarch64", "riscv64"] {
        printed(run(folder.path(), WASM, &[SAMPLE, target, "sample.o"]));
        if cfg!(target_os = "linux") && target == std::env::consts::ARCH {
            printed(run(folder.path(), "cc", &["sample.o", HOST, "-lm", "-o", "sample"]));
            assert_eq!(printed(run(folder.path(), "./sample", &[])), PRINTED);
        }
    }
}

#[test]
fn what_it_cannot_compile_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (source, why) in [
        (r#"(module (import "host" "heap" (memory 1)))"#, "`host.heap` cannot be imported"),
        ("(module (func (result i32) (i64.const 1)))", "expected i32, found i64"),
    ] {
        std::fs::write(folder.path().join("bad.wat"), source).unwrap();
        let done = run(folder.path(), WASM, &["bad.wat", "x86_64", "bad.o"]);
        let message = String::from_utf8(done.stderr).unwrap();
        assert!(!done.status.success() && message.contains(why), "{message}");
    }
}
