//! A function at any stage, as the text of a snapshot.

use dagmir_mir as mir;

use super::{Context, Form, Pass, Pipeline};
use crate::Error;

impl Pipeline {
    /// Takes a function through the passes up to `last`, if there is one, checks it, and gives its text
    /// with [stable names](mir::Function::stable_text). After `encode`, that has the bytes.
    pub fn snapshot<'f>(
        &mut self,
        function: impl Into<Form<'f>>,
        last: Option<Pass>,
        context: &dyn Context,
    ) -> Result<String, Error> {
        let mut function = function.into();
        let first = if let Form::Mir(it) = &function { Pass::next_for(it) } else { Pass::Lower };
        if let Some(last) = last {
            // Registers are those of the object file, and not those that `llc` would be given.
            let end = if self.target.frames.is_some() { Pass::Encode } else { last };
            function =
                self.run_toward(end, function, first..=last.min(Pass::LatePseudos), context)?;
        }
        match function {
            Form::Mir(function) if last == Some(Pass::Encode) => {
                Ok(self.assembler()?.stable_listing(&function)?)
            }
            Form::Mir(function) => Ok(mir::verify(&function).map(|()| function.stable_text())?),
            other => Ok(other.into_graph()?.stable_text()),
        }
    }
}
