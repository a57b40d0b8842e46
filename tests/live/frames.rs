//! Frames and late pseudos, in programs that run.

use crate::{execute, shell, targets};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/regalloc/programs");

/// What a C program prints on each target, if LLVM selects its instructions and dagmir does the rest.
fn outputs(source: &str, level: &str) -> [String; 3] {
    targets().map(|target| {
        let (name, pass) = (target.machine.name(), target.llvm.unwrap().selection_pass);
        let clang = format!("clang-22 --target={name}-linux-gnu -w");
        let inline_atomics = if name == "aarch64" { "-mno-outline-atomics" } else { "" };
        let (folder, _) = shell(&format!(
            "{clang} {level} {inline_atomics} -fPIC -fno-discard-value-names -S -emit-llvm '{source}' -o - |
             llc-22 {level} -fast-isel=false -global-isel=false -relocation-model=pic -stop-after={pass} |
             dagmir compile - --verify-each -o module.o
             {clang} -fuse-ld=lld -static module.o -lm -o program"
        ));
        execute(target, folder.path())
    })
}

#[test]
fn frames_of_every_shape_and_atomics_of_every_width() {
    for (name, level) in ["frames", "atomics"].into_iter().flat_map(|it| [(it, "-O0"), (it, "-O2")])
    {
        let expected = std::fs::read_to_string(format!("{PROGRAMS}/{name}.out")).unwrap();
        assert_eq!(
            outputs(&format!("{PROGRAMS}/{name}.c"), level),
            [&*expected; 3],
            "{name} {level}"
        );
    }
}

#[test]
fn no_guard_page_is_stepped_over() {
    assert_eq!(outputs("inputs/guard.c", "-O2"), ["caught caught caught caught\n"; 3]);
}
