//! Why there is no machine code.

use dagmir_mir::diagnostic::{Diagnose, Diagnostic, in_mir};
use dagmir_mir::text::SourceLines;
use dagmir_mir::{Function, InstrId};

/// Why an instruction cannot be encoded. Each message goes on from the name of its opcode, and
/// operands count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Its opcode has none.
    #[error("has no encoding here (llc may have one: see `--via-llc`)")]
    NoEncoding,
    /// This operand is of the wrong kind, or out of range.
    #[error("has no room for operand {0}: that does not fit its field")]
    Misfit(usize),
    /// This operand is an address, and there is no relocation for it with its target flags.
    #[error("has no relocation for operand {0} (llc may have one: see `--via-llc`)")]
    NoRelocation(usize),
    /// Its destination is further away than this.
    #[error("cannot reach its destination, which is more than {0} bytes away: split the function")]
    TooFar(u32),
    /// It needs this, which only LLVM does.
    #[error("needs {0}, which only llc has: see `--via-llc`")]
    Unsupported(&'static str),
    /// It breaks a rule of its machine, and this is the rest of the sentence.
    #[error("{0}")]
    Invalid(&'static str),
}

/// A function that cannot be encoded, or a module that cannot be an object file.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An instruction is at fault.
    #[error("{}", self.diagnose(None)[0])]
    Instruction {
        /// The name of its function.
        function: String,
        /// The instruction.
        instr: InstrId,
        /// The name of its opcode.
        opcode: &'static str,
        /// The instruction, as MIR writes it.
        text: String,
        /// What is wrong with it.
        refusal: Refusal,
    },
    /// A whole function or variable is at fault.
    #[error("`@{name}` {why}")]
    Symbol {
        /// Its name, as IR spells it.
        name: String,
        /// What is wrong, as the rest of a sentence.
        why: String,
    },
    /// The file as a whole is.
    #[error("cannot make an object file: {0}")]
    Object(String),
    /// So is the module that is to be put into memory.
    #[error("cannot link this module: {0}")]
    Link(String),
    /// Nothing defines the symbols of these names, as IR spells them.
    #[error("nothing defines `@{}`", .0.join("`, `@"))]
    Undefined(Vec<String>),
}

dagmir_mir::debug_as_display!(Error);

impl Error {
    /// An error about an instruction of `function`.
    #[cold]
    pub fn at(function: &Function, instr: InstrId, refusal: Refusal) -> Error {
        let opcode = function.machine().opcode_name(function[instr].opcode);
        let (name, text) = (function.name().to_owned(), function.instr_text(instr));
        Error::Instruction { function: name, instr, opcode, text, refusal }
    }

    /// An error about the function or variable of this spelled name.
    #[cold]
    pub fn about(name: &str, why: impl ToString) -> Error {
        Error::Symbol { name: name.into(), why: why.to_string() }
    }
}

impl Diagnose for Error {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        let Error::Instruction { function, instr, opcode, text, refusal } = self else {
            return vec![Diagnostic::new(self)];
        };
        let message = format!("`{opcode}` {refusal}");
        vec![in_mir(message, function, (None, Some(*instr)), Some(text), lines)]
    }
}
