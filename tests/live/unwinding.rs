//! Exceptions, COMDAT groups and stack protectors, in programs that are linked and run.

use std::fs;

use dagmir::Target;
use dagmir::prelude::*;

use crate::{execute, output_of, shell, targets};

/// Clang for a target, and what runs its programs.
fn tools(target: Target) -> (String, String) {
    let name = target.machine.name();
    let runner = match name == std::env::consts::ARCH {
        true => String::new(),
        false => format!("qemu-{name} -L /usr/{name}-linux-gnu"),
    };
    (format!("--target={name}-linux-gnu -w"), runner)
}

pub(crate) const THROWN: &str = "~r 9 ~m \n~r ~m int 7\n~r ~m base 8\n~r 2.5 ~m any\n~r ~m any\nfive ~r 14 ~m \n\
                      ~r 7\n~r 9\n~r ~r ~r ~r ~r 12716\n1 13\n";

#[test]
fn two_objects_share_inline_functions_and_throw_to_each_other() {
    for ((flags, runner), level) in targets().map(tools).iter().flat_map(|it| [(it, 0), (it, 2)]) {
        let (_, printed) = shell(&format!(
            "for part in MAIN OTHER; do
               clang++-22 {flags} -O{level} -std=c++14 -fPIC -D$part -S -emit-llvm inputs/throw.cpp -o - |
               dagmir compile - --verify-each -o $part.o
             done
             for linker in bfd lld; do
               link=\"clang++-22 {flags} -fuse-ld=$linker -Wl,--fatal-warnings,-z,text\"
               $link MAIN.o OTHER.o -o program
               {runner} ./program
               $link -shared OTHER.o -o libother.so
               $link MAIN.o -L. -lother -Wl,-rpath,. -o program
               {runner} ./program
             done"
        ));
        assert_eq!(printed, THROWN.repeat(4), "{flags} -O{level}");
    }
}

#[test]
fn a_built_pad_sees_variables_as_they_were_at_the_call() {
    const OTHER: &str = r#"#include <cstdio>
        #include <initializer_list>
        extern "C" long stage(long);
        extern "C" void step(long left) { if (left == 0) throw 1; if (left == 5) throw 2.5; }
        int main() {
          for (long n : {1, 2, 3, 6})
            try { std::printf("%ld ", stage(n)); } catch (double) { std::printf("resumed"); }
        }"#;
    for target in targets() {
        let mut module = Module::new(target);
        module.declare("step", Signature::new([Long], None)).unwrap();
        let built = module.define("stage", Signature::new([Long], Long), |f| {
            let ([n], reached) = (f.arguments(), f.var(I64));
            let [pad, caught, other] = [(); 3].map(|()| f.block());
            f.set(reached, 10);
            f.invoke("step", &[f.sub(n, 1)], pad);
            f.set(reached, 20);
            f.invoke_indirect(
                f.address("step"),
                &Signature::new([Long], None),
                &[f.sub(n, 2)],
                pad,
            );
            f.ret(n);
            f.switch_to(pad);
            let int = Some(f.external("_ZTIi"));
            let clauses = [Clause::Catch(int), Clause::Cleanup];
            let [exception, selector] = f.landing_pad(f.external("__gxx_personality_v0"), &clauses);
            f.switch(selector, &[(f.type_id(int).into(), caught)], other);
            f.switch_to(caught);
            f.ret(f.get(reached));
            f.switch_to(other);
            f.resume(exception);
        });
        built.unwrap();
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("module.o"), module.object().unwrap()).unwrap();
        fs::write(folder.path().join("other.cpp"), OTHER).unwrap();
        let flags = tools(target).0;
        let link = format!("clang++-22 {flags} -fuse-ld=lld -static module.o other.cpp -o program");
        output_of("bash", &["-c", &link], folder.path());
        assert_eq!(execute(target, folder.path()), "10 20 3 resumed", "{flags}");
    }
}

#[test]
fn a_stack_protector_notices_a_write_past_the_locals() {
    for (flags, runner) in targets().map(tools) {
        for options in ["-O0 -fstack-protector-all", "-O2 -fstack-protector"] {
            let (_, printed) = shell(&format!(
                "clang-22 {flags} {options} -S -emit-llvm inputs/smash.c -o - |
                 dagmir compile - --verify-each -o smash.o
                 clang-22 {flags} -fuse-ld=lld smash.o -o program
                 {runner} ./program"
            ));
            // The first write fits, and some of the next may land in padding.
            let is_caught = printed.starts_with("152 ") && printed.ends_with("caught\n");
            assert!(is_caught, "{flags} {options}: {printed}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn rust_with_its_library_catches_panics() {
    let (_, printed) = shell(
        "rustc --edition=2024 -O -Clto=fat -Ccodegen-units=1 --emit=llvm-ir,link inputs/threads.rs
         dagmir compile threads.ll -o ours.o
         clang-22 ours.o -lm -o ours
         ./ours",
    );
    assert_eq!(
        printed,
        "worker 3\n{\"k0\": 3340, \"k1\": 3330, \"k2\": 3330}\n10 103.322\ndrop 0\ndrop 1\ndrop 2\n\
         index out of bounds: the len is 1 but the index is 3\n"
    );
}
