//! Allocates each file in `tests/regalloc`, checks the result, and compares it with its snapshot.

use dagmir::Target;
use dagmir::mir::{MirFile, Module};
use dagmir::regalloc::{Options, check};

#[test]
fn files() {
    insta::glob!("regalloc/*.mir", |path| {
        let source = std::fs::read_to_string(path).unwrap();
        let target = Target::named(MirFile::split(&source).unwrap().triple().unwrap()).unwrap();
        let mut allocator = target.allocator();
        let mut outcomes = Vec::new();
        for function in Module::parse(&source, target.machine).unwrap().functions {
            outcomes.push(match allocator.allocate(&function, Options::default()) {
                Ok(allocated) => {
                    check(&function, &allocated, target.allocation).unwrap();
                    format!("@{}\n{}", function.name(), allocated.body_text())
                }
                Err(error) => format!("error: {error}\n"),
            });
        }
        insta::assert_snapshot!(outcomes.join("\n"));
    });
}
