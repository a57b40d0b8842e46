//! Tells a `.dag` file from MIR and from IR, and finds its target.

use std::borrow::Cow;

use dagmir::Target;
use dagmir::core::Globals;
use dagmir::dag::DagFile;
use dagmir::importer::IrFile;
use dagmir::mir::MirFile;
use dagmir::mir::machine::Subtarget;
use dagmir::mir::text::{UnknownName, ir_triple, write_ir_module};

use crate::import::Imported;
use crate::input::Reading;
use crate::source::Source;
use crate::{Failure, Result};

pub(crate) enum File<'s> {
    Dag(DagFile<'s>),
    Mir(Box<MirFile<'s>>),
    Ir(Box<Imported<'s>>),
}

/// Starts a MIR file that has no IR module to name its target.
const TARGET_NOTE: &str = "# target: ";

impl<'s> File<'s> {
    pub(crate) fn split(source: &'s Source, reading: &Reading) -> Result<(File<'s>, Target)> {
        let chosen = reading.target()?;
        if source.name.ends_with(".ll") || IrFile::is_ir(&source.text) {
            let (file, target) = Imported::split(source, reading, chosen)?;
            return Ok((File::Ir(Box::new(file)), target));
        }
        let own = chosen.filter(|_| reading.target_file.is_some());
        let (file, stated) = match source.name.ends_with(".dag") || DagFile::is_dag(&source.text) {
            true => File::split_dag(source, reading, own)?,
            false => File::split_mir(source, reading)?,
        };
        let why = match (chosen, stated) {
            (Some(target), _) if file.is_portable() && !target.machine.is_portable() => {
                return Ok((file, target));
            }
            _ if file.is_portable() => "this file belongs to no target yet: pass `--target`".into(),
            (Some(chosen), Some(Ok(stated))) if stated.machine.name() != chosen.machine.name() => {
                format!("this file is for {}, not {}", stated.machine.name(), chosen.machine.name())
            }
            (Some(target), _) | (None, Some(Ok(target))) => return Ok((file, target)),
            (None, Some(Err(unknown))) => unknown.to_string(),
            _ if source.text.trim().is_empty() => "the input is empty".into(),
            _ => "this is no `.dag` file, and names no target triple: pass `--target`".into(),
        };
        Err(Failure::new(format_args!("{}: {why}", source.name)))
    }

    fn split_dag(source: &'s Source, reading: &Reading, own: Option<Target>) -> Result<Split<'s>> {
        let find = |name: &str| match own.filter(|own| own.machine.name() == name) {
            Some(own) => Ok(own.machine),
            None => Target::named(name).map(|found| found.machine),
        };
        let file = DagFile::split(&source.text, find);
        let file = file.map_err(|error| Failure::of(source, &error))?;
        if !file.machine().is_portable() && (reading.cpu.is_some() || reading.features.is_some()) {
            let why = "a `.dag` file names its own processor: set `cpu` and `features` there";
            return Err(Failure::usage(why));
        }
        let target = Target::of(file.machine());
        Ok((File::Dag(file), Some(Ok(target))))
    }

    fn split_mir(source: &'s Source, reading: &Reading) -> Result<Split<'s>> {
        if reading.options().reschedule.is_some() {
            return Err(Failure::usage("only a `.dag` file can be rescheduled"));
        }
        let file = MirFile::split(&source.text).map_err(|error| Failure::of(source, &error))?;
        let first_line = source.text.trim_start_matches('\u{feff}').lines().next();
        let noted = first_line.and_then(|line| line.strip_prefix(TARGET_NOTE)).map(str::trim);
        // A description of your own may stand in for the built-in one of a triple.
        let name = file.triple().or(noted).filter(|_| reading.target_file.is_none());
        let stated = name.map(Target::named);
        let (cpu, features) = reading.processor();
        Ok((File::Mir(Box::new(file.with_processor(cpu, features))), stated))
    }

    pub(crate) fn is_portable(&self) -> bool {
        matches!(self, File::Dag(file) if file.machine().is_portable())
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            File::Dag(file) => file.names().collect(),
            File::Mir(file) => file.names().collect(),
            File::Ir(imported) => imported.file.names().collect(),
        }
    }

    /// The IR module, if there is one.
    pub(crate) fn ir(&self) -> Option<Cow<'_, str>> {
        match self {
            File::Dag(file) => file.ir().map(Cow::Owned),
            File::Mir(file) => file.ir().map(Cow::Owned),
            File::Ir(imported) => Some(Cow::Borrowed(&imported.text)),
        }
    }

    pub(crate) fn globals(&self) -> &Globals {
        match self {
            File::Dag(file) => file.globals(),
            File::Mir(file) => file.globals(),
            File::Ir(imported) => imported.file.globals(),
        }
    }

    /// The processor of each function. Reading the function reports one that does not exist.
    pub(crate) fn subtargets(&self, target: Target) -> Vec<Subtarget> {
        match self {
            File::Dag(file) => file.subtargets().cloned().collect(),
            File::Ir(imported) => imported.subtargets.clone(),
            File::Mir(file) => {
                file.subtargets(target.machine).map_while(|found| found.ok()).collect()
            }
        }
    }
}

/// Appends what comes before the functions of a MIR file.
pub(crate) fn write_mir_head(out: &mut String, ir: Option<&str>, target: Target) {
    if ir.and_then(ir_triple).is_none() {
        out.extend([TARGET_NOTE, target.machine.name(), "\n"]);
    }
    if let Some(ir) = ir {
        write_ir_module(out, ir);
    }
}

/// A file, with the target that it names or the reason why there is no such target.
type Split<'s> = (File<'s>, Option<std::result::Result<Target, UnknownName>>);
