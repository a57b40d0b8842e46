use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

const SUM: &str = include_str!("../../examples/sum.dag");

pub(crate) fn run_in(folder: &Path, program: &Path, arguments: &[&str], input: &str) -> Output {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env_clear().env("PATH", folder);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that fails early does not read it.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

pub(crate) fn run(arguments: &[&str], input: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    let done = run_in(folder.path(), Path::new(env!("CARGO_BIN_EXE_dagmir")), arguments, input);
    (done.status.code(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

pub(crate) fn failure(arguments: &[&str], input: &str) -> String {
    let (status, text) = run(arguments, input);
    assert_eq!(status, Some(1), "{text}");
    text
}

#[test]
fn emits_the_example() {
    let (status, text) = run(&["emit", "-"], SUM);
    assert_eq!(status, Some(0));
    insta::assert_snapshot!(text);
}

#[test]
fn a_file_as_people_save_it_gives_the_same() {
    let clean = run(&["emit", "-"], SUM);
    for variant in [
        SUM.replace('\n', "\r\n"),
        format!("\u{feff}{SUM}"),
        SUM.replace(' ', "\t"),
        SUM.replace('\n', "  \n\n"),
        SUM.replace('\n', " ; a comment\n"),
        SUM.trim_end().into(),
    ] {
        assert_eq!(run(&["emit", "-"], &variant), clean, "{variant:?}");
    }
}

#[test]
fn errors_show_their_lines() {
    let messages = [
        failure(&["emit", "-"], &SUM.replace("DEC64r", "DEC64rr")),
        failure(&["emit", "-"], &SUM.replace("JMP_1 %bb.2", "JMP_1 %bb.0")),
        failure(&["emit", "-"], &SUM.replace("MOV32r0", "MOV32r0 wide")),
        failure(&["emit", "-"], &SUM.replace("x86_64", "x86-64")),
        failure(&["emit", "-"], &SUM.replace("dagmir 1", "dagmir 2")),
        failure(&["emit", "-"], SUM.trim_end().trim_end_matches('}')),
        failure(&["emit", "-"], ""),
        failure(&["emit", "-"], &SUM.replace('\n', "\r")),
        failure(&["emit", "-", "--target", "aarch64"], SUM),
        failure(&["view", "-", "--function", "sun"], SUM),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn its_own_output_names_the_target() {
    let (_, mir) = run(&["emit", "-"], SUM);
    assert_eq!(run(&["print", "-"], &mir), (Some(0), mir));
}

#[test]
fn the_input_is_not_overwritten() {
    let (folder, program) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_BIN_EXE_dagmir")));
    fs::write(folder.path().join("sum.dag"), SUM).unwrap();
    let done = run_in(folder.path(), program, &["emit", "sum.dag", "-o", "./sum.dag"], "");
    assert_eq!(done.status.code(), Some(2));
    for command in ["print", "select", "regalloc"] {
        let done = run_in(folder.path(), program, &[command, "sum.dag", "-o", "sum.dag"], "");
        assert_eq!(done.status.code(), Some(2));
    }
    assert_eq!(fs::read_to_string(folder.path().join("sum.dag")).unwrap(), SUM);
}

#[test]
fn bad_usage_has_a_status_of_its_own() {
    assert_eq!(run(&["emit"], "").0, Some(2));
    assert_eq!(run(&["emit", "-", "--jobs", "0"], SUM).0, Some(2));
    assert_eq!(run(&["compile", "-", "--function", "sum"], SUM).0, Some(2));
    assert_eq!(run(&["regalloc", "-", "--cpu", "skylake"], SUM).0, Some(2));
}

#[test]
fn a_failure_leaves_the_old_output() {
    let (folder, program) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_BIN_EXE_dagmir")));
    let emit =
        |input: &str| run_in(folder.path(), program, &["emit", "-", "-o", "out.mir"], input).status;
    assert!(emit(SUM).success());
    let old = fs::read_to_string(folder.path().join("out.mir")).unwrap();
    assert!(!emit(&format!("{SUM}function @second {{\nbb.0:\n t0: i32 = INC32r\n}}")).success());
    assert_eq!(fs::read_to_string(folder.path().join("out.mir")).unwrap(), old);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

/// Runs `script` in `sh`, with the command as `$0` and a file of many functions as `in.dag`.
#[cfg(unix)]
fn in_shell(folder: &Path, script: &str) -> (Option<i32>, String) {
    let (head, function) = SUM.split_once("function @sum").unwrap();
    let functions = (0..500).map(|number| format!("function @f{number}{function}"));
    fs::write(folder.join("in.dag"), head.to_owned() + &functions.collect::<String>()).unwrap();
    let mut shell = Command::new("sh");
    let done = shell
        .args(["-c", script, env!("CARGO_BIN_EXE_dagmir")])
        .current_dir(folder)
        .output()
        .unwrap();
    (done.status.code(), String::from_utf8(done.stderr).unwrap())
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_half_way_leaves_the_old_output() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("out.mir"), "old").unwrap();
    let (status, said) =
        in_shell(folder.path(), r#"trap "" XFSZ; ulimit -f 8; "$0" emit in.dag -o out.mir"#);
    assert!(status == Some(1) && said.contains("cannot write out.mir"), "{said}");
    assert_eq!(fs::read_to_string(folder.path().join("out.mir")).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
#[cfg(unix)]
fn a_closed_pipe_ends_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let (_, said) =
        in_shell(folder.path(), r#"{ "$0" emit in.dag; echo "status $?" >&2; } | head -c 1"#);
    assert_eq!(said, "status 0\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_past_the_limit_is_refused_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("huge.dag")).unwrap().set_len(3 << 30).unwrap();
    let (status, said) =
        in_shell(folder.path(), r#"ulimit -v 400000; "$0" emit --jobs 1 huge.dag"#);
    assert!(status == Some(1) && said.contains("smaller than 2 GiB"), "{said}");
}

#[test]
fn the_number_of_threads_makes_no_difference() {
    let (head, function) = SUM.split_once("function @sum").unwrap();
    let file = |broken: &[usize]| {
        let body = |number| {
            if broken.contains(&number) {
                function.replace("DEC64r", "ADD64rr")
            } else {
                function.into()
            }
        };
        head.to_owned()
            + &(0..99)
                .map(|number| format!("function @f{number}{}", body(number)))
                .collect::<String>()
    };
    for source in [file(&[]), file(&[40, 41, 42, 90])] {
        assert_eq!(
            run(&["emit", "-", "--jobs", "1"], &source),
            run(&["emit", "-", "--jobs", "5"], &source)
        );
    }
}

#[test]
fn odd_names_survive_mir_and_json() {
    let odd = SUM.replace("@sum", r#"@"a \22b\22: #'c' <d> \\ 名""#);
    let (_, mir) = run(&["emit", "-"], &odd);
    for command in [&["effects", "-", "--json"][..], &["timing", "-", "--json", "--cpu", "skylake"]]
    {
        let (status, json) = run(command, &mir);
        assert!(
            status == Some(0) && json.contains(r#""name":"a \"b\": #'c' <d> \\ 名""#),
            "{json}"
        );
    }
}

#[test]
fn passes_are_timed() {
    let (_, text) = run(&["emit", "-", "--reschedule", "--time-passes", "-o", "out"], SUM);
    let shape = text.replace(char::is_numeric, "");
    assert_eq!(
        shape,
        "{\"read_ns\": , \"parse_ns\": , \"skip_ns\": , \"schedule_ns\": , \"emit_ns\": , \
         \"print_ns\": , \"write_ns\": }\n"
    );
}

#[test]
fn a_missing_llvm_is_explained() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let alone = folder.path().join("dagmir");
    fs::hard_link(env!("CARGO_BIN_EXE_dagmir"), &alone).unwrap();
    for command in [
        "capture - -o out",
        "compile - -o out --via-llc",
        "compile - -o out.s",
        "compile - -S",
        "compile - -o out -- -O3",
    ] {
        let done = run_in(folder.path(), &alone, &Vec::from_iter(command.split(' ')), SUM);
        assert_eq!(done.status.code(), Some(1));
        assert!(String::from_utf8(done.stderr).unwrap().contains("apt install llvm-22"));
    }
}

#[test]
fn a_target_is_loaded_from_its_description() {
    let description = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tiny/tiny.target");
    let (status, text) = run(
        &["emit", "-", "--target-file", description],
        include_str!("../../examples/tiny/scale.dag"),
    );
    assert_eq!(status, Some(0), "{text}");
    insta::assert_snapshot!(text);
}

#[test]
fn markup_in_names_stays_text() {
    let hostile = SUM.replace("@sum", "@\"</script><b>&\"").replace("-8,", "&\"</script><b>\",");
    let (status, page) = run(&["view", "-"], &hostile);
    assert_eq!(status, Some(0), "{page}");
    assert!(page.contains("&lt;/script&gt;&lt;b&gt;&amp;") && !page.contains("</script><b>"));
    insta::assert_snapshot!(run(&["view", "-", "--dot"], &hostile).1);
}

#[test]
#[cfg(unix)]
fn an_output_is_known_by_any_of_its_names() {
    let folder = tempfile::tempdir().unwrap();
    for script in
        [r#""$0" emit - -o in.dag <in.dag"#, r#"ln in.dag twin; "$0" emit in.dag -o twin"#]
    {
        let (status, said) = in_shell(folder.path(), script);
        assert_eq!(status, Some(2), "{said}");
        assert!(fs::read_to_string(folder.path().join("in.dag")).unwrap().contains("dagmir 1"));
    }
    let script = r#"echo earlier >log; ln -s /dev/stdout near; ln -s near far; "$0" emit in.dag -o far >>log"#;
    assert_eq!(in_shell(folder.path(), script), (Some(0), String::new()));
    assert!(
        fs::read_to_string(folder.path().join("log")).unwrap().starts_with("earlier\n# target")
    );
}

#[test]
fn mir_says_which_processor_each_function_is_for() {
    let functions = "function @a {\nbb.0:\n  t0: ch = PseudoRET\n}\n\
        function @\"b c\" cpu \"sifive-u74\" features \"+zbb\" {\nbb.0:\n  t0: ch = PseudoRET\n}\n";
    let ir = "ir\n| define void @a() local_unnamed_addr #0 { unreachable }\n\
        | define void @\"b c\"(ptr captures(none) %p) #1 align 4 { unreachable }\n\
        | attributes #0 = { \"target-cpu\"=\"rocket-rv64\" }\n\
        | attributes #1 = { nounwind \"target-features\"=\"+c\" }\n";
    let heads = ["", ir].map(|ir| {
        let (_, mir) = run(
            &["emit", "-"],
            &format!("dagmir 1\ntarget riscv64 features \"+d\"\n{ir}{functions}"),
        );
        assert_eq!(run(&["print", "-"], &mir).1, mir);
        mir.split("...").next().unwrap().to_owned()
    });
    insta::assert_snapshot!(heads.concat());
}

#[test]
fn a_portable_file_needs_a_target_and_stops_after_any_pass() {
    const PORTABLE: &str = include_str!("../../examples/portable.dag");
    assert!(failure(&["emit", "-"], PORTABLE).contains("pass `--target`"));
    let after = |pass| {
        let arguments =
            ["compile", "-", "--target", "riscv64", "--verify-each", "--stop-after", pass];
        let (status, text) = run(&arguments, PORTABLE);
        assert_eq!(status, Some(0), "{text}");
        text
    };
    insta::assert_snapshot!(after("lower"));
    for pass in ["lower", "select", "schedule"] {
        assert_eq!(run(&["emit", "-"], &after(pass)).1, after("emit"), "{pass}");
    }
    for pass in ["emit", "pseudos"] {
        let allocated = run(&["regalloc", "-", "--keep-frame-pointer"], &after(pass)).1;
        assert_eq!(allocated, after("regalloc"), "{pass}");
    }
}
