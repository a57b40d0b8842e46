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

/// The sizes lie around the ends of the fast path's words of dominators, and beyond its last.
#[test]
fn a_def_must_dominate_its_read_after_any_number_of_blocks() {
    let emit = |fork: usize, def_block: usize| {
        let join = fork + 2;
        let mut text = "dagmir 1\ntarget riscv64\nfunction @f {\n  registers %0:gpr\n".to_owned();
        for block in 0..join {
            text += &format!("bb.{block}:\n  successors: %bb.{}", block + 1);
            text += &if block == fork { format!(", %bb.{join}\n") } else { "\n".into() };
            if block == def_block {
                text += "  t0: i64 = ADDI $x0, 1\n  t1: ch = CopyToReg %0, t0\n";
            }
            if block == fork {
                text += &format!("  t2: ch = BEQ $x0, $x0, %bb.{join}\n");
            }
        }
        text += &format!("bb.{join}:\n  t0: i64, ch = CopyFromReg %0\n");
        text += "  t1: ch, glue = CopyToReg $x10, t0\n  t2: ch = PseudoRET $x10, t1, t1:1\n}\n";
        let file = DagFile::split(&text, |name| Ok(Target::named(name)?.machine)).unwrap();
        Target::of(file.machine()).emitter().emit(&file.function(0).unwrap())
    };
    for fork in [1, 60, 61, 62, 63, 64, 127, 1020, 1021, 1030] {
        emit(fork, 0).unwrap();
        emit(fork, fork - 1).unwrap();
        let error = emit(fork, fork + 1).unwrap_err().to_string();
        assert!(error.contains("%0 is not defined on every path"), "{error}");
    }
}
