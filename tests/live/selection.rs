//! Generic nodes, selected by each target's rules, compute what they mean.

#[path = "../../examples/frontend/compiler.rs"]
mod compiler;
#[path = "../support/generic/mod.rs"]
mod generic;

use dagmir::{Module, Target, aarch64, riscv64, x86_64};

use crate::run;
use generic::{Case, RESULTS};

fn check(target: Target, (module, cases): (Module, Vec<Case>)) {
    let call = |Case { seed, .. }: &Case| format!("void case{seed}(long *); show(case{seed});\n");
    let driver = format!(
        "int printf(const char *, ...);
         __attribute__((noinline)) void show(void (*one)(long *)) {{
           long results[{RESULTS}];
           one(results);
           for (int at = 0; at < {RESULTS}; at++) printf(\"%lx \", results[at]);
           printf(\"\\n\");
         }}
         int main(void) {{ {} }}",
        cases.iter().map(call).collect::<String>()
    );
    let printed = run(&module, target, &driver);
    assert_eq!(printed.lines().count(), cases.len());
    for ((case, line), function) in cases.iter().zip(printed.lines()).zip(module.functions()) {
        let expected: String = case.results.iter().map(|bits| format!("{bits:x} ")).collect();
        assert_eq!(line, expected, "{function}");
    }
}

/// With `DAGMIR_SEEDS=FIRST..END`, it takes those and not the usual cases.
fn random_dags(target: Target) {
    let Ok(seeds) = std::env::var("DAGMIR_SEEDS") else {
        return check(target, generic::standard_program(target));
    };
    let (first, end) = seeds.split_once("..").expect("DAGMIR_SEEDS is FIRST..END");
    let [first, end] = [first, end].map(|seed| seed.parse::<u64>().unwrap());
    check(target, generic::program(target, first, end - first, 0));
}

#[test]
fn random_dags_on_x86_64() {
    random_dags(x86_64::target());
}

#[test]
fn random_dags_on_aarch64() {
    random_dags(aarch64::target());
}

#[test]
fn random_dags_on_riscv64() {
    random_dags(riscv64::target());
}

#[test]
fn the_example_frontends_programs_run() {
    let programs = [
        (
            include_str!("../../examples/frontend/primes.toy"),
            "168 primes, the last of them 997\nfib(20) = 6765\n",
        ),
        (
            include_str!("../../examples/frontend/statistics.toy"),
            "mean 5.000, deviation 2.000, -2 when negated\n",
        ),
    ];
    for target in [x86_64::target(), aarch64::target(), riscv64::target()] {
        for (source, expected) in programs {
            assert_eq!(run(&compiler::compile(source, target).unwrap(), target, ""), expected);
        }
    }
}
