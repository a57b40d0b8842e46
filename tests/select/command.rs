use std::process::Command;

const GENERIC: &str = include_str!("../../examples/generic.dag");

/// What the command prints, in a folder that has `in.dag` and `my.rules`.
fn run(arguments: &[&str], input: &str, rules: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.dag"), input).unwrap();
    std::fs::write(
        folder.path().join("my.rules"),
        format!("dagmir-rules 1\ntarget x86_64\n{rules}"),
    )
    .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_dagmir"));
    let done = command.args(arguments).current_dir(&folder).env_clear().output().unwrap();
    let text = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
    assert_eq!(done.status.code(), Some(text.contains("error").into()), "{text}");
    text
}

#[test]
fn other_commands_select_by_themselves() {
    let selected = run(&["select", "in.dag"], GENERIC, "");
    insta::assert_snapshot!(selected);
    assert_eq!(run(&["emit", "in.dag"], GENERIC, ""), run(&["emit", "in.dag"], &selected, ""));
    assert_eq!(run(&["select", "in.dag"], &selected, ""), selected);
}

#[test]
fn errors_show_their_lines() {
    let with = |rules| run(&["select", "in.dag", "--rules", "my.rules"], GENERIC, rules);
    let all = [
        with("G_ADD:i32(a, b) => ADD64rr(a, b)\nG_SUB(a) => a"),
        with("G_CONSTANT:i64(k) => MOV64ri(k)"),
    ];
    insta::assert_snapshot!(all.join("\n"));
}

#[test]
fn lists_the_rules_that_were_not_used() {
    let rules =
        "extends built-in\nG_ADD:i32(a, 5) => SUB32ri(a, -5)\nG_ADD:i32(a, 6) => SUB32ri(a, -6)";
    let report = run(
        &["select", "in.dag", "--rules", "my.rules", "--unused", "-o", "out.dag"],
        GENERIC,
        rules,
    );
    let own: Vec<&str> = report.lines().filter(|line| line.starts_with("my.rules")).collect();
    assert_eq!(own, ["my.rules:5: G_ADD:i32(a, 6) => SUB32ri(a, -6)"]);
    assert!(report.ends_with(" rules were never used\n"));
}
