//! Chooses the stage and the targets of a snapshot.

use std::path::PathBuf;

use dagmir_dag as dag;
use dagmir_mir as mir;
use dagmir_mir::diagnostic::Diagnostic;
use dagmir_targets::Target;

use super::{Snapshot, file};
use crate::pipeline::{Lent, Pass};
use crate::{Error, Module};

/// A [`Snapshot`] whose names stay as they are when other lines change. It shows the emitted MIR,
/// unless it is told otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Stable<'a> {
    subject: Subject<'a>,
    last: Option<Pass>,
    targets: Vec<Target>,
}

#[derive(Clone, Debug)]
pub(super) enum Subject<'a> {
    Module(&'a Module),
    Dags(&'a dag::Function),
    Mir(&'a [mir::Function]),
    File(PathBuf),
    Failed(Diagnostic),
}

impl<'a> Stable<'a> {
    pub(super) fn new(subject: Subject<'a>) -> Stable<'a> {
        Stable { subject, last: Some(Pass::Emit), targets: Vec::new() }
    }

    /// That of a `.dag` file, or of LLVM IR.
    pub fn file(path: impl Into<PathBuf>) -> Stable<'a> {
        Stable::new(Subject::File(path.into()))
    }

    /// Shows the nodes as they were built or read, before any pass.
    pub fn as_built(self) -> Stable<'a> {
        Stable { last: None, ..self }
    }

    /// Shows what this pass leaves: nodes after `Lower` and `Select`, allocated MIR after `Regalloc`,
    /// and the final code with its bytes after `Encode`.
    pub fn after(self, pass: Pass) -> Stable<'a> {
        Stable { last: Some(pass), ..self }
    }

    /// Shows a portable program for each of these targets in turn.
    pub fn on(self, targets: impl IntoIterator<Item = Target>) -> Stable<'a> {
        Stable { targets: targets.into_iter().collect(), ..self }
    }

    fn text(&self, chosen: Option<Target>) -> Result<String, Diagnostic> {
        let (last, needs_nodes) = (self.last, self.last < Some(Pass::Schedule));
        let too_late = || {
            Diagnostic::new(
                "this stage is gone from the function: take the snapshot of its `Module`",
            )
        };
        let texts = match &self.subject {
            Subject::Module(module) => module.snapshots(chosen, last),
            Subject::Dags(it)
                if needs_nodes
                    && last != Some(Pass::Select)
                    && !it.needs().selection
                    && !it.needs().lowering =>
            {
                return Err(too_late());
            }
            Subject::Dags(function) => target_for(function.machine(), chosen, last)
                .and_then(|target| Ok(vec![Lent::new(target).snapshot(*function, last, &())?])),
            Subject::Mir(_) if last < Some(Pass::Emit) => return Err(too_late()),
            Subject::Mir(functions) => (functions.iter())
                .map(|it| {
                    Lent::new(target_for(it.machine(), chosen, last)?).snapshot(
                        it.clone(),
                        last,
                        &(),
                    )
                })
                .collect(),
            Subject::File(path) => return Ok(file::snapshots(path, chosen, last)?.join("\n")),
            Subject::Failed(why) => return Err(why.clone()),
        };
        Ok(texts.map_err(|error| Diagnostic::new(explained(error)))?.join("\n"))
    }
}

impl Snapshot for Stable<'_> {
    fn snapshot(&self) -> Result<String, Diagnostic> {
        if self.targets.is_empty() {
            return self.text(None);
        }
        let part = |&target: &Target| {
            Ok(format!("target {}\n{}", target.machine.name(), self.text(Some(target))?))
        };
        Ok(self.targets.iter().map(part).collect::<Result<Vec<_>, Diagnostic>>()?.join("\n"))
    }

    fn stable(&self) -> Stable<'_> {
        self.clone()
    }
}

/// The target for a function of this machine.
pub(super) fn target_for(
    machine: &'static mir::machine::Machine,
    chosen: Option<Target>,
    last: Option<Pass>,
) -> Result<Target, Error> {
    match chosen {
        Some(chosen) if machine.is_portable() || std::ptr::eq(machine, chosen.machine) => {
            Ok(chosen)
        }
        Some(_) => Err(Error::NotPortable(machine.name().into())),
        None if machine.is_portable() && last.is_some() => Err(Error::NoTarget),
        None => Ok(Target::of(machine)),
    }
}

pub(super) fn explained(error: Error) -> String {
    match error {
        Error::NoTarget => {
            "this program belongs to no target yet: name some with `on`, or show it `as_built`"
                .into()
        }
        other => other.to_string(),
    }
}
