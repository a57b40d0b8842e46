//! The snapshots of a file's functions.

use std::path::Path;

use dagmir_dag::DagFile;
use dagmir_importer::IrFile;
use dagmir_mir::diagnostic::Diagnostic;
use dagmir_mir::machine::Machine;
use dagmir_targets::Target;

use super::stable::{explained, target_for};
use crate::Error;
use crate::pipeline::{Lent, Pass, ir_processors};

pub(super) fn snapshots(
    path: &Path,
    chosen: Option<Target>,
    last: Option<Pass>,
) -> Result<Vec<String>, Diagnostic> {
    let fault =
        |why: &dyn std::fmt::Display| Diagnostic::new(format_args!("{}: {why}", path.display()));
    let text = std::fs::read_to_string(path).map_err(|error| fault(&error))?;
    let is_ir = path.extension().is_some_and(|it| it == "ll");
    let texts = if is_ir { of_ir(&text, chosen, last) } else { of_dags(&text, chosen, last) };
    texts.map_err(|error| fault(&explained(error)))
}

fn of_dags(text: &str, chosen: Option<Target>, last: Option<Pass>) -> Result<Vec<String>, Error> {
    let file = DagFile::split(text, |name| match chosen.filter(|it| it.machine.name() == name) {
        Some(own) => Ok(own.machine),
        None => Ok(Target::named(name)?.machine),
    })?;
    let mut pipeline = Lent::new(target_for(file.machine(), chosen, last)?);
    (0..file.names().count())
        .map(|index| pipeline.snapshot(file.function(index)?, last, file.globals()))
        .collect()
}

/// IR with no triple is portable, so that its snapshot is the same on every machine.
fn of_ir(text: &str, chosen: Option<Target>, last: Option<Pass>) -> Result<Vec<String>, Error> {
    let file = IrFile::split(text)?;
    let stated = file.triple().map(Target::named).transpose()?;
    let target = target_for(stated.map_or(Machine::portable(), |it| it.machine), chosen, last)?;
    let (mut pipeline, subtargets) = (Lent::new(target), ir_processors(target, &file, "", "")?);
    let function = |(index, subtarget)| {
        pipeline.snapshot(file.function(index, subtarget)?, last, file.globals())
    };
    subtargets.iter().enumerate().map(function).collect()
}
