//! A target's timing models. They stay text until one is asked for, so they cost nothing to build.

use dagmir_mir::text::ParseError;
use dagmir_timing::Model;

use crate::Target;

/// Why a processor's timing model could not be had.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The target has none for this processor.
    #[error("no timing model for `{cpu}`; {target} has {}", list(.known))]
    Unknown {
        /// The processor that was asked for.
        cpu: String,
        /// The target's name.
        target: &'static str,
        /// The processors that have one.
        known: Vec<&'static str>,
    },
    /// The model's text has a mistake.
    #[error("in the timing model, {0}")]
    Parse(#[from] ParseError),
}

dagmir_mir::debug_as_display!(ModelError);

impl dagmir_mir::diagnostic::Diagnose for ModelError {}

fn list(names: &[&str]) -> String {
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

impl Target {
    /// Reads a processor's timing model. That takes a few milliseconds, so keep the result.
    pub fn timing_model(&self, cpu: &str) -> Result<Model, ModelError> {
        let Some((_, text)) = self.timing.iter().find(|(name, _)| *name == cpu) else {
            let known = self.timing.iter().map(|(name, _)| *name).collect();
            return Err(ModelError::Unknown {
                cpu: cpu.into(),
                target: self.machine.name(),
                known,
            });
        };
        Ok(Model::parse(text, self.machine)?)
    }
}

/// For [`Target::timing`]: each exported model, followed by the target's own `lower` statements.
#[allow(unused_macros, reason = "the targets that have models may all be turned off")]
macro_rules! models {
    ($target:literal: $($cpu:literal)*) => {
        &[$((
            $cpu,
            concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $target, "/timing/", $cpu, ".timing")),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $target, "/lowering.timing")),
            ),
        )),*]
    };
}
#[allow(unused_imports)]
pub(crate) use models;
