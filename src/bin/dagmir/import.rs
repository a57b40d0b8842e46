//! A module of LLVM IR, with the target and the processors that it is for.

use std::borrow::Cow;

use dagmir::Target;
use dagmir::importer::IrFile;
use dagmir::mir::machine::Subtarget;
use dagmir::pipeline::{ir_for_target, ir_processors};

use crate::input::Reading;
use crate::source::Source;
use crate::{Failure, Result};

pub(crate) struct Imported<'s> {
    pub(crate) file: IrFile<'s>,
    /// By function.
    pub(crate) subtargets: Vec<Subtarget>,
    /// The module, with a triple.
    pub(crate) text: Cow<'s, str>,
}

impl<'s> Imported<'s> {
    /// A module with no triple is for the `chosen` target, or else for this machine.
    pub(crate) fn split(
        source: &'s Source,
        reading: &Reading,
        chosen: Option<Target>,
    ) -> Result<(Imported<'s>, Target)> {
        let file = IrFile::split(&source.text).map_err(|error| Failure::of(source, &error))?;
        let failure =
            |why: &dyn std::fmt::Display| Failure::new(format_args!("{}: {why}", source.name));
        let named = |name| Target::named(name).map_err(|unknown| failure(&unknown));
        let target = match (chosen, file.triple()) {
            (Some(chosen), Some(triple))
                if named(triple)?.machine.name() != chosen.machine.name() =>
            {
                return Err(failure(&format_args!(
                    "this file is for {triple}, not {}",
                    chosen.machine.name()
                )));
            }
            (Some(chosen), _) => chosen,
            (None, triple) => named(triple.unwrap_or(std::env::consts::ARCH))?,
        };
        if let Some(triple) = file.triple().filter(|triple| !Target::serves_system(triple)) {
            return Err(failure(&format_args!(
                "IR for `{triple}` is not supported: only for 64-bit, little-endian ELF systems"
            )));
        }

        let (cpu, features) = reading.processor();
        let subtargets =
            ir_processors(target, &file, cpu, features).map_err(|why| failure(&why))?;
        let text = source.text.trim_start_matches('\u{feff}');
        let text =
            if file.triple().is_some() { text.into() } else { ir_for_target(text, target).into() };
        Ok((Imported { file, subtargets, text }, target))
    }
}
