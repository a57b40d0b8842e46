#[path = "../../examples/selector.rs"]
#[expect(dead_code)]
mod selector;

#[test]
fn the_example_runs_and_gdb_shows_its_variables() {
    let (module, target) =
        (selector::select(&selector::squares()).unwrap(), dagmir::x86_64::target());
    assert_eq!(crate::run(&module, target, ""), "1\n5\n14\n30\n");

    let folder = tempfile::tempdir().unwrap();
    crate::link(&module.emit().unwrap(), target, "", folder.path());
    let commands = ["break squares.toy:6", "run", "continue", "continue", "print total", "print n"];
    let commands = commands.into_iter().flat_map(|command| ["-ex", command]);
    let arguments: Vec<&str> = ["-batch", "-nx", "./program"].into_iter().chain(commands).collect();
    let session = crate::output_of("gdb", &arguments, folder.path());
    assert!(session.contains("main () at squares.toy:6"), "{session}");
    assert!(session.ends_with("$1 = 14\n$2 = 3\n"), "{session}");
}
