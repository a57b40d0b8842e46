//! Finds the functions that call `setjmp` or its like.

use memchr::memmem;

use super::{Function, Properties};
use crate::text::ir_functions_with;

const ATTRIBUTE: &str = "returns_twice";

/// The C libraries' own. A front end that does not know them would have no attribute for them.
const WELL_KNOWN: [&str; 13] = [
    "setjmp",
    "_setjmp",
    "__setjmp",
    "_setjmp3",
    "_setjmpex",
    "sigsetjmp",
    "_sigsetjmp",
    "__sigsetjmp",
    "savectx",
    "getcontext",
    "swapcontext",
    "vfork",
    "__vfork",
];

/// The callees that can return twice. By default, they are those of the C libraries.
///
/// The second return is an edge that the control-flow graph lacks, so their callers must not reuse
/// a stack slot whose value looks dead.
#[derive(Clone, Debug, Default)]
pub struct ReturnsTwice {
    /// As MIR spells them.
    declared: Vec<String>,
}

impl ReturnsTwice {
    /// Those, and the functions to which an IR module gives the attribute `returns_twice`.
    pub fn of_ir(ir: &str) -> ReturnsTwice {
        let is_used = ReturnsTwice::is_mentioned(ir);
        ReturnsTwice {
            declared: if is_used { ir_functions_with(ir, ATTRIBUTE) } else { Vec::new() },
        }
    }

    /// Whether some IR has that word at all, which is quick to see.
    pub fn is_mentioned(ir: &str) -> bool {
        memmem::find(ir.as_bytes(), ATTRIBUTE.as_bytes()).is_some()
    }

    /// Whether `function` names one. It may go on to call it through any register.
    pub fn is_named_by(&self, function: &Function) -> bool {
        let mut names = WELL_KNOWN.into_iter().chain(self.declared.iter().map(String::as_str));
        names.any(|name| function.tables.symbols.contains(name))
    }

    /// Gives [`Properties::RETURNS_TWICE`] to a function that names one.
    pub fn mark(&self, function: &mut Function) {
        if self.is_named_by(function) {
            function.properties |= Properties::RETURNS_TWICE;
        }
    }
}
