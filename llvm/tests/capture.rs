//! What `capture` and `clock` print, and what they refuse. `cargo xtask check parity` checks that
//! what `capture` prints is right.

use std::io::Write;
use std::process::{Command, Output, Stdio};

const ADD: &str = r#"target triple = "x86_64-linux-gnu"
define i32 @add(i32 %a, i32 %b) {
entry:
  %sum = add nsw i32 %a, %b
  ret i32 %sum
}
"#;

fn run(subcommand: &str, ir: &str, flags: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dagmir-llvm"));
    command.args([subcommand, "-"]).args(flags);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A refusal of the flags can come before the input is read.
    let _ = child.stdin.take().unwrap().write_all(ir.as_bytes());
    child.wait_with_output().unwrap()
}

fn printed(subcommand: &str, ir: &str, flags: &[&str]) -> String {
    let output = run(subcommand, ir, flags);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_refused(ir: &str, flags: &[&str], cause: &str) {
    let output = run("capture", ir, flags);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains(cause), "{message}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}

#[test]
fn records_nothing_that_emission_decides() {
    let text = printed("capture", ADD, &[]);
    let expected = "  registers %0:gr32, %1:gr32
  live-in $edi as %0
  live-in $esi as %1
bb.0.entry:
  t0: i32, ch = CopyFromReg %1 {order 1}
  t1: i32, ch = CopyFromReg %0 {order 1}
  t2: i32, i32 = nsw ADD32rr t1, t0 {order 2}
  t3: ch, glue = CopyToReg $eax, t2 {order 3}
  t4: ch = RET 0, $eax, t3, t3:1 {order 3}
  schedule as-written
}
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_register_keeps_the_class_that_it_was_made_with() {
    let ir = "define i8 @at(ptr %base, i64 %index) {
      %address = getelementptr [4 x i8], ptr %base, i64 %index
      %byte = load i8, ptr %address
      ret i8 %byte
    }";
    // Emission narrows the index to `gr64_nosp`.
    let text = printed("capture", ir, &["-mtriple=x86_64-linux-gnu"]);
    assert!(text.contains("  registers %0:gr64, %1:gr64\n"), "{text}");
}

#[test]
fn only_llvms_verifier_exempts_a_function() {
    // A later pass defines the base register of the large code model.
    let ir = "@g = global i8 0\n define ptr @at() { ret ptr @g }";
    let flags = ["-mtriple=x86_64-linux-gnu", "-code-model=large", "-relocation-model=pic"];
    let mark = "properties failsVerification ; Reading virtual register without a def\n";
    assert!(printed("capture", ir, &flags).contains(mark));

    let ir = r#"define i64 @platform() {
      %value = call i64 @llvm.read_register.i64(metadata !{!"x18"})
      call void @platform()
      ret i64 %value
    }"#;
    let text = printed("capture", ir, &["-mtriple=aarch64-windows"]);
    assert!(
        text.contains("  reserved $sp, $x18\n") && !text.contains("failsVerification"),
        "{text}"
    );
}

#[test]
fn refuses_functions_without_dags() {
    assert_refused(ADD, &["-O0"], "selects @add with FastISel");
    assert_refused(ADD, &["-global-isel"], "with GlobalISel");
    assert_refused(ADD, &["-O0", "-mtriple=aarch64"], "with GlobalISel");
    assert_refused(ADD, &["-pre-RA-sched=linearize"], "makes no schedule");
    let later = format!("{ADD}define void @slow() noinline optnone {{ ret void }}");
    assert_refused(&later, &[], "selects @slow with FastISel");
}

#[test]
fn the_advice_for_unoptimised_code_works() {
    for triple in ["-mtriple=x86_64", "-mtriple=aarch64"] {
        let flags = [triple, "-O0", "-fast-isel=false", "-global-isel=false"];
        assert!(printed("capture", ADD, &flags).contains("schedule as-written"));
    }
}

#[test]
fn refuses_other_targets() {
    assert_refused(ADD, &["-mtriple=wasm32"], "no target for `wasm32`");
    assert_refused(ADD, &["-mtriple=i686-linux-gnu"], "no target for `i686");
    assert_refused(ADD, &["-mtriple=x86_64-linux-gnux32"], "no target for `x86_64");
    assert_refused(ADD, &["-mtriple=aarch64_be"], "big-endian");
}

#[test]
fn refuses_bad_input() {
    assert_refused("define i32 @f( {", &[], "<stdin>:1:");
    assert_refused(&ADD.replace("%a, %b", "%a, %sum"), &[], "is not valid IR");
    assert_refused(ADD, &["-O7"], "optimisation level");
    assert_refused(ADD, &["-stop-after=greedy"], "-start and -stop flags");
}

#[test]
fn the_clock_counts_what_it_times() {
    let line = printed("clock", ADD, &[]);
    for part in [r#""dags":1,"#, r#""functions":1,"#, r#""nodes":5,"#, "emit_ns", "schedule_ns"] {
        assert!(line.contains(part) && !line.contains(r#"_ns":0"#), "{line}");
    }
}
