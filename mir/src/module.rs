//! A whole MIR file in memory.

use std::fmt;

use crate::Function;
use crate::machine::Machine;
use crate::text::{MirFile, ParseError, ir_with_processors, write_ir_module};

/// Machine functions, with the IR module that they came from. It displays as a MIR file, whose
/// IR gives each function its processor.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The text of the IR module, which is only carried along.
    pub ir: Option<String>,
    /// The functions, in the order of the file.
    pub functions: Vec<Function>,
}

impl Module {
    /// Reads a MIR file. [`MirFile`] does the same one function at a time.
    pub fn parse(source: &str, machine: &'static Machine) -> Result<Module, ParseError> {
        let file = MirFile::split(source)?;
        Ok(Module { functions: file.functions(machine).collect::<Result<_, _>>()?, ir: file.ir() })
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions =
            self.functions.iter().map(|function| (function.name(), function.subtarget()));
        let stated = ir_with_processors(self.ir.as_deref(), functions);
        if let Some(ir) = stated.as_ref().or(self.ir.as_ref()) {
            let mut text = String::new();
            write_ir_module(&mut text, ir);
            f.write_str(&text)?;
        }
        self.functions.iter().try_for_each(|function| function.fmt(f))
    }
}
