//! Expands each file in `tests/pseudos`, and compares the verified result with its snapshot.

use dagmir::Target;
use dagmir::mir::{Module, verify};
use dagmir::passes::expand_pseudos;

#[test]
fn files() {
    insta::glob!("pseudos/*.mir", |path| {
        let target = Target::named(path.file_stem().unwrap().to_str().unwrap()).unwrap();
        let module =
            Module::parse(&std::fs::read_to_string(path).unwrap(), target.machine).unwrap();
        let outcomes = module.functions.iter().map(|function| {
            verify(function).unwrap();
            match expand_pseudos(function, target.allocation.pseudos()) {
                Ok(expanded) => {
                    verify(&expanded).unwrap();
                    format!("@{}\n{}", function.name(), expanded.body_text())
                }
                Err(error) => format!("@{}: {error}\n", function.name()),
            }
        });
        insta::assert_snapshot!(outcomes.collect::<Vec<_>>().join("\n"));
    });
}
