//! Snapshot tests of emitted MIR.

use dagmir_dag as dag;
use dagmir_mir as mir;
use dagmir_mir::diagnostic::Diagnostic;

use crate::{Error, Module};

/// Verifies MIR, and compares its [short form](mir::Function::canonical_text) with a snapshot.
///
/// It takes anything that is a [`Snapshot`], in any of the forms of [`insta::assert_snapshot!`]:
/// with a file named after the test, with a name before the value, or with `@"text"` after it.
/// `cargo insta review` accepts changes as usual. A lone DAG function knows only its machine, so for
/// a target of your own that has hooks, pass the [`Module`] or the emitted MIR.
///
/// ```
/// use dagmir::prelude::*;
/// use dagmir::x86_64::*;
///
/// let mut module = Module::new(target());
/// let function = module.define("negate", Signature::new([Int], Int), |f| {
///     let [x] = f.arguments();
///     f.ret(f.name("negated", f.op(NEG32r, I32, f.name("x", x))));
/// });
/// assert_mir_snapshot!(function, @r"
/// function @negate
/// bb.0:
///   liveins: $edi
///   %x:gr32 = COPY $edi
///   %negated:gr32 = NEG32r %x, implicit-def dead $eflags
///   $eax = COPY %negated
///   RET 0, $eax
/// ");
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

/// What [`assert_mir_snapshot!`] takes: a function or a module, as DAGs or as MIR, or a `Result`
/// that should hold one.
pub trait Snapshot {
    /// The short form of its MIR, or else what keeps it from verifying.
    fn snapshot(&self) -> Result<String, Diagnostic>;
}

impl Snapshot for mir::Function {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        let text = || self.canonical_text();
        mir::verify(self)
            .map(|()| text())
            .map_err(|faults| Diagnostic::new(format_args!("this MIR does not verify: {faults}")))
    }
}

impl Snapshot for mir::Module {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        let texts = self.functions.iter().map(Snapshot::snapshot);
        Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }
}

impl Snapshot for dag::Function {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        crate::emit(self).snapshot()
    }
}

impl Snapshot for Module {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        Result::<_, Error>::snapshot(&self.emit())
    }
}

impl<T: Snapshot, E: std::fmt::Display> Snapshot for Result<T, E> {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        self.as_ref().map_err(Diagnostic::new)?.snapshot()
    }
}

impl<T: Snapshot> Snapshot for &T {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        T::snapshot(self)
    }
}
