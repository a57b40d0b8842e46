//! Our own object files, linked and run.

use std::fs;

use dagmir::Target;

use crate::{execute, link_object, output_of, shell, targets};

const DRIVER: &str = "int outside = 20; __thread int outside_in_thread = 21;
    int replaced(void) { return 2; } void report(void); int main(void) { report(); }";

/// Links `inputs/linked.c` in each of these ways with both linkers, and runs it.
fn link_and_run(target: Target, c_flags: &str, ways: &[&str]) {
    let name = target.machine.name();
    let clang = format!("clang-22 --target={name}-linux-gnu");
    let pass = target.llvm.unwrap().selection_pass;
    let (folder, _) = shell(&format!(
        "{clang} -O2 -fcommon {c_flags} -fno-discard-value-names -S -emit-llvm inputs/linked.c -o - |
         llc-22 -relocation-model=pic -stop-after={pass} | PATH= dagmir compile - -o module.o"
    ));
    fs::write(folder.path().join("driver.c"), DRIVER).unwrap();
    let runner = match name {
        native if native == std::env::consts::ARCH => String::new(),
        other => format!("qemu-{other} -L /usr/{other}-linux-gnu"),
    };
    for (linker, way) in
        ["bfd", "lld"].into_iter().flat_map(|it| ways.iter().map(move |way| (it, way)))
    {
        let link = format!("{clang} -fuse-ld={linker} -Wl,--fatal-warnings");
        let script = match *way {
            "-shared" => format!(
                "{link} -shared -Wl,-z,text module.o -o libmodule.so
                 {link} driver.c -L. -lmodule -Wl,-rpath,. -o program"
            ),
            _ => format!("{link} {way} driver.c module.o -o program"),
        };
        let script = format!(
            "{script}\nllvm-readelf-22 -l program | grep -q 'GNU_STACK.* RW '\n{runner} ./program"
        );
        assert_eq!(
            output_of("bash", &["-ec", &script], folder.path()),
            "0 1 2 3 4 5 6 2 9 10 11 21 12 13 14 15.25 20 1 4\n",
            "{name} {c_flags} {linker} {way}"
        );
    }
}

#[test]
fn every_kind_of_symbol_links_and_backtrace_unwinds() {
    for target in targets() {
        link_and_run(target, "-fPIC", &["-pie", "-shared", "-static"]);
        link_and_run(target, "-fPIE", &["-pie"]);
    }
}

/// Each target's conditional branches, which are taken if the argument is zero, and its return of
/// the number `N`.
const BRANCHES: [(&[&str], &str); 3] = [
    (
        &["TEST32rr $edi, $edi, implicit-def $eflags\nJCC_1 TO, 4, implicit $eflags"],
        "$eax = MOV32ri N\nRET64",
    ),
    (
        &[
            "TBZW $w0, 0, TO",
            "CBZW $w0, TO",
            "$wzr = SUBSWri $w0, 0, 0, implicit-def $nzcv\nBcc 0, TO, implicit $nzcv",
        ],
        "$w0 = MOVZWi N, 0\nRET $lr",
    ),
    (&["BEQ $x10, $x0, TO", "BGEU $x0, $x10, TO"], "$x10 = ADDI $x0, N\nPseudoRET"),
];

#[test]
fn branches_reach_over_any_distance() {
    for (target, (branches, ret)) in targets().into_iter().zip(BRANCHES) {
        let name = target.machine.name();
        let (most, features) = if name == "riscv64" { (15, "--features=+c,+d") } else { (17, "") };
        // Each aligned block adds its alignment to the distance.
        let gaps = [(1, 16), (1, 1024), (1, 8192), (1, 65536), (most, 65536)];
        let (mut mir, mut calls) = (format!("# target: {name}\n"), String::new());
        let cases = branches.iter().flat_map(|branch| gaps.map(|gap| (branch, gap)));
        for (number, (branch, (count, alignment))) in cases.clone().enumerate() {
            let branch = branch.replace("TO", &format!("%bb.{}", count + 1));
            let mut body = format!("bb.0:\n{branch}\nbb.1:\n{}\n", ret.replace('N', "1"));
            for block in 2..count + 2 {
                body += &format!("bb.{block} (align {alignment}):\n{}\n", ret.replace('N', "2"));
            }
            let body = body.replace('\n', "\n  ");
            mir += &format!(
                "---\nname: f{number}\nframeInfo:\n  isCalleeSavedInfoValid: true\nbody: |\n  {body}\n...\n"
            );
            calls +=
                &format!("int f{number}(long); printf(\"%d%d \", f{number}(1), f{number}(0));");
        }
        let (folder, _) =
            shell(&format!("dagmir compile - {features} -o module.o <<'END'\n{mir}END"));
        link_object(
            target,
            &format!("#include <stdio.h>\nint main(void) {{ {calls} }}"),
            folder.path(),
        );
        assert_eq!(execute(target, folder.path()), "12 ".repeat(cases.count()), "{name}");
    }
}

/// LLVM's fast selector names `memcpy` and its like in this way.
#[test]
fn an_mcsymbol_that_the_function_does_not_define_is_external() {
    let mir = "name: f
tracksRegLiveness: true
body: |
  bb.0:
    TAILJMPd64 <mcsymbol memcpy>, implicit $rsp, implicit $ssp";
    let script = format!(
        "dagmir compile - --target=x86_64 -o f.o <<'END'\n---\n{mir}\n...\nEND\nllvm-nm-22 -uj f.o"
    );
    assert_eq!(shell(&script).1, "memcpy\n");
}
