//! The choice of a timing model.

use std::path::PathBuf;

use dagmir::Target;
use dagmir::timing::Model;

use crate::output::Output;
use crate::source::Source;
use crate::{Failure, Result};

/// For how many iterations the commands draw a timeline.
pub(crate) const TIMELINE: u32 = 2;

#[derive(clap::Args)]
pub(crate) struct ModelChoice {
    /// The timing model of a processor of your own
    #[arg(long, value_name = "FILE")]
    pub(crate) model_file: Option<PathBuf>,
}

impl ModelChoice {
    /// The model in the file, or else the target's own for `cpu`.
    pub(crate) fn read(&self, target: Target, cpu: Option<&str>, output: &Output) -> Result<Model> {
        let Some(path) = &self.model_file else {
            return target.timing_model(cpu.unwrap_or_default()).map_err(Failure::new);
        };
        output.spare(path)?;
        let source = Source::read(path)?;
        let model = Model::parse(&source.text, target.machine);
        let model = model.map_err(|error| Failure::of(&source, &error))?;
        match cpu.filter(|&cpu| cpu != model.cpu()) {
            Some(cpu) => {
                let (file, own) = (&source.name, model.cpu());
                Err(Failure::new(format_args!("{file} is the model of `{own}`, not of `{cpu}`")))
            }
            None => Ok(model),
        }
    }
}
