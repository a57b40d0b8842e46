//! A compiler for a toy language, which names no instruction of any target.
//!
//! ```sh
//! cargo run --example frontend -- examples/frontend/primes.toy x86_64 primes.o
//! cc primes.o && ./a.out
//! ```

mod compiler;

use dagmir::Target;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [source, target, output] = &arguments[..] else {
        return Err("usage: frontend PROGRAM.toy TARGET OUTPUT.o".into());
    };
    let module = compiler::compile(&std::fs::read_to_string(source)?, Target::named(target)?)?;
    Ok(module.compile(output)?)
}

#[test]
fn a_loop_over_an_array_on_each_target() {
    let source = "extern sqrt(real) real
        fn norm(n int) real {
          var a[2] real
          var sum = 0.5
          while n > 0 { n = n - 1  sum = sum + a[n] }
          return sqrt(sum)
        }";
    for name in ["x86_64", "aarch64", "riscv64"] {
        dagmir::assert_mir_snapshot!(
            name,
            compiler::compile(source, Target::named(name).unwrap()).unwrap()
        );
    }
}

#[test]
fn mistakes_are_shown_with_their_lines() {
    let message =
        |source| compiler::compile(source, dagmir::x86_64::target()).unwrap_err().to_string();
    assert_eq!(message("fn f() int {\n return x }"), "line 2: there is no variable `x`");
    assert_eq!(message("fn f() int { return 1 + 2.0 }"), "line 1: expected `int`, found `real`");
    assert_eq!(message("fn f( {"), "line 1: expected `int` or `real`, found ``");
}
