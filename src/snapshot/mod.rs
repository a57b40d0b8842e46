//! Snapshot tests.

mod file;
mod stable;

use dagmir_dag as dag;
use dagmir_mir as mir;
use dagmir_mir::diagnostic::Diagnostic;

pub use stable::Stable;
use stable::Subject;

use crate::{Error, Module};

/// Verifies MIR, and compares a short form of it with a snapshot.
///
/// It takes anything that is a [`Snapshot`], in any of the forms of [`insta::assert_snapshot!`]:
/// with a file named after the test, with a name before the value, or with `@"text"` after it.
/// `cargo insta review` accepts changes as usual. A lone DAG function knows only its machine, so for
/// a target of your own that has hooks, pass the [`Module`] or the emitted MIR.
///
/// With [`Snapshot::stable`], an edit changes only the lines that it is about, and any stage can be
/// shown. Without, registers and blocks are [numbered](mir::Function::canonical_text).
///
/// ```
/// use dagmir::prelude::*;
/// use dagmir::x86_64::*;
///
/// let mut module = Module::new(target());
/// module.define("negate", Signature::new([Int], Int), |f| {
///     let [x] = f.arguments();
///     f.ret(f.name("negated", f.op(NEG32r, I32, f.name("x", x))));
/// })?;
/// assert_mir_snapshot!(module.stable(), @r"
/// function @negate
/// bb.entry:
///   liveins: $edi
///   %x:gr32 = COPY $edi
///   %negated:gr32 = NEG32r %x, implicit-def dead $eflags
///   $eax = COPY %negated
///   RET 0, $eax
/// ");
/// # Ok::<(), dagmir::Error>(())
/// ```
#[macro_export]
macro_rules! assert_mir_snapshot {
    ($value:expr, @$snapshot:literal $(,)?) => {
        $crate::insta::assert_snapshot!($crate::assert_mir_snapshot!(@text $value), stringify!($value), @$snapshot)
    };
    (@text $value:expr) => {
        $crate::Snapshot::snapshot(&$value).unwrap_or_else(|fault| panic!("{fault}"))
    };
    ($name:expr, $value:expr $(,)?) => {
        $crate::insta::assert_snapshot!($name, $crate::assert_mir_snapshot!(@text $value), stringify!($value))
    };
    ($value:expr $(,)?) => {
        $crate::assert_mir_snapshot!($crate::insta::internals::AutoName, $value)
    };
}

/// Compares each `.dag` and `.ll` file below a folder with a [stable](Stable) snapshot of its own.
///
/// The folder is relative to the test's source file. A closure after it can choose a stage or targets.
///
/// ```no_run
/// use dagmir::pipeline::Pass;
///
/// dagmir::assert_file_snapshots!("inputs");
/// dagmir::assert_file_snapshots!("portable", |file| {
///     file.on([dagmir::x86_64::target(), dagmir::aarch64::target()]).after(Pass::Encode)
/// });
/// ```
#[macro_export]
macro_rules! assert_file_snapshots {
    ($folder:expr $(,)?) => {
        $crate::assert_file_snapshots!($folder, |file| file)
    };
    ($folder:expr, $choose:expr $(,)?) => {
        $crate::insta::glob!($folder, "**/*.{dag,ll}", |path| {
            let choose: &dyn Fn($crate::Stable<'static>) -> $crate::Stable<'static> = &$choose;
            let file = choose($crate::Stable::file(path));
            $crate::assert_mir_snapshot!(file);
        })
    };
}

/// What [`assert_mir_snapshot!`] takes: a function or a module, as DAGs or as MIR, or a `Result`
/// that should hold one.
pub trait Snapshot {
    /// The short form of its MIR, or else what keeps it from verifying.
    fn snapshot(&self) -> Result<String, Diagnostic>;

    /// The same with names that other edits leave alone, at any stage and for any targets.
    fn stable(&self) -> Stable<'_> {
        Stable::new(Subject::Failed(Diagnostic::new("this type has no stable form")))
    }
}

impl Snapshot for mir::Function {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        let text = || self.canonical_text();
        mir::verify(self)
            .map(|()| text())
            .map_err(|faults| Diagnostic::new(format_args!("this MIR does not verify: {faults}")))
    }

    fn stable(&self) -> Stable<'_> {
        Stable::new(Subject::Mir(std::slice::from_ref(self)))
    }
}

impl Snapshot for mir::Module {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        let texts = self.functions.iter().map(Snapshot::snapshot);
        Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }

    fn stable(&self) -> Stable<'_> {
        Stable::new(Subject::Mir(&self.functions))
    }
}

impl Snapshot for dag::Function {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        crate::emit(self).snapshot()
    }

    fn stable(&self) -> Stable<'_> {
        Stable::new(Subject::Dags(self))
    }
}

impl Snapshot for Module {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        Result::<_, Error>::snapshot(&self.emit())
    }

    fn stable(&self) -> Stable<'_> {
        Stable::new(Subject::Module(self))
    }
}

impl<T: Snapshot, E: std::fmt::Display> Snapshot for Result<T, E> {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        self.as_ref().map_err(Diagnostic::new)?.snapshot()
    }

    fn stable(&self) -> Stable<'_> {
        self.as_ref()
            .map_or_else(|error| Stable::new(Subject::Failed(Diagnostic::new(error))), T::stable)
    }
}

impl<T: Snapshot> Snapshot for &T {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        T::snapshot(self)
    }

    fn stable(&self) -> Stable<'_> {
        T::stable(self)
    }
}
