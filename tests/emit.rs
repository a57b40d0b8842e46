//! Emits each file in `tests/emit`, and compares the MIR, or the error, with its snapshot.

use dagmir::Target;
use dagmir::dag::{DagFile, Error, Function};

fn outcome(name: &str, function: Result<Function, Error>) -> String {
    let emitted = function.and_then(|function| {
        let mut emitter = Target::of(function.machine()).emitter();
        // Only the second time can every node take the fast path, which explaining never does.
        let [first, second] = [(); 2].map(|()| emitter.emit(&function));
        let explained = emitter.explain(&function).map(|(explained, _)| explained);
        let texts = [&first, &second, &explained].map(|one| one.as_ref().map(ToString::to_string));
        assert_eq!([&texts[0], &texts[1]], [&texts[2]; 2], "@{name}");
        second
    });
    emitted.map_or_else(
        |error| format!("function @{name}\nerror: {error}\n"),
        |function| function.canonical_text(),
    )
}

#[test]
fn files() {
    insta::glob!("emit/*.dag", |path| {
        let source = std::fs::read_to_string(path).unwrap();
        let file = DagFile::split(&source, |name| Ok(Target::named(name)?.machine)).unwrap();
        let outcomes = file.names().zip(file.functions()).map(|(name, read)| outcome(name, read));
        insta::assert_snapshot!(outcomes.collect::<Vec<_>>().join("\n"));
    });
}
