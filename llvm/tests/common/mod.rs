//! Runs `dagmir-llvm`.

use std::io::Write;
use std::process::{Command, Stdio};

/// What the program prints, given `input`.
pub(crate) fn llvm(arguments: &[&str], input: &str) -> String {
    let mut command = Command::new("timeout");
    command.args(["600", env!("CARGO_BIN_EXE_dagmir-llvm")]).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{arguments:?}: {}\n{messages:.2000}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn assert_is_committed(export: &[&str], path: &str) {
    let committed = std::fs::read_to_string(format!("../{path}")).unwrap();
    // What another source has added is at the end.
    let committed = committed.split("\n# From iced-x86").next().unwrap();
    let fresh = llvm(export, "");
    let difference = fresh.lines().zip(committed.lines()).find(|(fresh, old)| fresh != old);
    assert!(fresh == committed, "{path} is stale: run cargo xtask export-targets\n{difference:#?}");
}
