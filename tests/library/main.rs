//! The library and the command as their users see them. Nothing here needs LLVM.

#[path = "../support/babble.rs"]
mod babble;
mod builder;
mod command;
mod debugging;
mod diagnostics;
mod explanations;
mod flags;
mod frontend;
mod jit;
mod module;
#[path = "../support/mutate.rs"]
mod mutate;
mod mutations;
mod objects;
mod opcodes;
mod operands;
mod pipeline;
mod portable;
mod properties;
#[path = "../support/random.rs"]
mod random;
mod scale;
mod scheduler;
mod spills;
mod stable;
mod stage;
#[path = "../support/stages.rs"]
mod stages;
mod thawing;
mod unwinding;

use dagmir::Target;
use dagmir::dag::{DagFile, Function};

/// The one function of a `.dag` file that has only these blocks.
fn parse(target: &str, body: &str) -> Function {
    let source = format!("dagmir 1\ntarget {target}\nfunction @f {{\n{body}\n}}");
    let file = DagFile::split(&source, |name| Ok(Target::named(name)?.machine)).unwrap();
    file.function(0).unwrap()
}

/// An error's message, without the lines of this source that built its nodes.
fn message(error: impl ToString) -> String {
    let text = error.to_string();
    let lines = text.lines().map(|line| match line.split_once(".rs:") {
        Some((file, rest)) => format!("{file}.rs:{}", rest.trim_start_matches(char::is_numeric)),
        None => line.into(),
    });
    lines.collect::<Vec<_>>().join("\n")
}
