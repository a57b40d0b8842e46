//! Programs whose pseudo instructions are expanded by dagmir, before it allocates them.

use dagmir::prelude::*;
use dagmir::{Target, aarch64, riscv64, x86_64};

use crate::{execute, link_object, run, shell, targets};

/// What a C file prints with the object that `script` makes as `module.o`.
fn run_script(target: Target, script: &str, c_source: &str) -> String {
    let folder = shell(script).0;
    link_object(target, c_source, folder.path());
    execute(target, folder.path())
}

const FINISH: &str =
    "dagmir regalloc --check - | dagmir compile - -o module.o -- -verify-machineinstrs";

fn run_dag(target: Target, file: &str, c_source: &str) -> String {
    run_script(target, &format!("cat inputs/{file} | {FINISH}"), c_source)
}

/// Goes from LLVM's selection of a C file.
fn run_selected(target: Target, file: &str, c_source: &str) -> String {
    let (name, pass) = (target.machine.name(), target.llvm.unwrap().selection_pass);
    let script = format!(
        "clang-22 --target={name}-linux-gnu -O2 -fPIC -fno-discard-value-names -S -emit-llvm inputs/{file} -o - |
         llc-22 -relocation-model=pic -stop-after={pass} | {FINISH}"
    );
    run_script(target, &script, c_source)
}

#[test]
fn a_select_of_floats_branches() {
    let c = "#include <stdio.h>\ndouble pick(long, double, double);
        int main(void) { printf(\"%g %g\", pick(0, 1, 2), pick(1, 1, 2)); }";
    assert_eq!(run_dag(x86_64::target(), "float-select.dag", c), "1 2");
}

#[test]
fn saved_flags_are_read_later() {
    let c = "#include <stdio.h>\nlong f(long *);
        int main(void) { long own = (long)&own, other = 5; printf(\"%ld %d\", f(&own), f(&other) == (long)&other); }";
    assert_eq!(run_dag(x86_64::target(), "flags-saved.dag", c), "1 1");
}

#[test]
fn an_address_is_found_in_the_global_offset_table() {
    let c = "#include <stdio.h>\nlong g = 42, *f(void); int main(void) { printf(\"%ld\", *f()); }";
    assert_eq!(run_dag(riscv64::target(), "riscv-global.dag", c), "42");
}

#[test]
fn lifetime_markers_go() {
    let c = "#include <stdio.h>\nvoid f(void); void use(char *b) { sprintf(b, \"%99s\", \"used\"); puts(b + 95); }
        int main(void) { f(); }";
    for target in targets() {
        assert_eq!(run_selected(target, "lifetime.c", c), "used\n");
    }
}

#[test]
fn what_llvm_selects_for_scalar_c_runs() {
    for target in targets() {
        assert_eq!(
            run_selected(target, "scalars.c", ""),
            "1.5 2.5 -3 7 9 -2 2 1234567890123 11 5\n"
        );
    }
}

#[test]
fn pushed_arguments_become_stores() {
    for finish in [FINISH, "dagmir compile - -o module.o"] {
        let script = format!(
            "clang-22 -O2 -fno-discard-value-names -S -emit-llvm inputs/push.c -o - |
             llc-22 -relocation-model=pic -stop-before=detect-dead-lanes | tee ssa.mir | {finish}
             grep -q PUSH64 ssa.mir"
        );
        assert_eq!(run_script(x86_64::target(), &script, ""), "5 5\n9\n");
    }
}

/// The flags are set in one block and read in others, after a call.
#[test]
fn flags_cross_blocks_for_each_kind_of_reader() {
    let c = r#"#include <stdio.h>
        long order(long, long); void nothing(void) {}
        int main(void) { printf("%ld %ld %ld", order(1, 2), order(2, 2), order(-1, -2)); }"#;
    for target in [x86_64::target(), aarch64::target()] {
        let mut module = Module::new(target);
        module.declare("nothing", Signature::new([], None)).unwrap();
        let defined = module.define("order", Signature::new([Long; 2], Long), |f| {
            let ([a, b], [next, less, greater, equal]) =
                (f.arguments(), [(); 4].map(|()| f.block()));
            let number = |value: i64| f.op(Opcode::G_CONSTANT, I64, value);
            let is_x86 = target.machine.name() == "x86_64";
            let flags = match is_x86 {
                true => f.op(x86_64::CMP64rr, I32, (a, b)),
                false => f.node(aarch64::SUBSXrr, (a, b)).results([I64, I32])[1],
            };
            f.switch_to(next);
            f.call("nothing", &[]);
            if is_x86 {
                use x86_64::*;
                let first = f.node(JCC_1, (less, cond::L)).reads(EFLAGS, flags).add();
                f.node(JCC_1, (greater, cond::G)).glued_to(first).add();
            } else {
                use aarch64::*;
                f.node(Bcc, (cond::LT, less)).reads(NZCV, flags).add();
                f.switch_to(f.block());
                f.node(Bcc, (cond::GT, greater)).reads(NZCV, flags).add();
            }
            for (block, base) in [(equal, 20), (less, 10), (greater, 30)] {
                f.switch_to(block);
                // One more if `a` is below `b`. AArch64's carry is the opposite of a borrow.
                f.ret(match is_x86 {
                    true => f
                        .node(x86_64::ADC64ri32, (number(base), 0))
                        .reads(x86_64::EFLAGS, flags)
                        .result(I64),
                    false => {
                        let (base, code) = (number(base), aarch64::cond::HS);
                        f.node(aarch64::CSINCXr, (base, base, code))
                            .reads(aarch64::NZCV, flags)
                            .result(I64)
                    }
                });
            }
        });
        defined.unwrap();
        let folder = tempfile::tempdir().unwrap();
        crate::link(&crate::allocated(&module.emit().unwrap(), target), target, c, folder.path());
        assert_eq!(execute(target, folder.path()), "11 20 30", "{target:?}");
    }
}

#[test]
fn neighbouring_selects_read_each_other() {
    let c = "#include <stdio.h>\ndouble mix(long, double, double);
        int main(void) { printf(\"%g %g\", mix(0, 1, 20), mix(1, 1, 20)); }";
    for target in targets() {
        let mut module = Module::new(target);
        let defined = module.define("mix", Signature::new([Long, Double, Double], Double), |f| {
            let [c, a, b] = f.arguments();
            let is_zero = f.icmp(IntPredicate::Eq, c, f.op(Opcode::G_CONSTANT, I64, 0));
            let first = f.op(Opcode::G_SELECT, F64, (is_zero, a, b));
            let second = f.op(Opcode::G_SELECT, F64, (is_zero, b, first));
            f.ret(f.op(Opcode::G_FSUB, F64, (first, second)));
        });
        defined.unwrap();
        assert_eq!(run(&module, target, c), "-19 0", "{target:?}");
    }
}
