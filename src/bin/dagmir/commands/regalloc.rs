use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use dagmir::mir::text::SourceLines;
use dagmir::mir::{Function, ReturnsTwice, verify};
use dagmir::regalloc::{Error, Options, check};

use crate::failure::Mark;
use crate::file::File;
use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::source::Source;
use crate::{Clock, Failure, Result};

/// Replace virtual registers with physical ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir regalloc ssa.mir -o allocated.mir\n  \
    llc-22 -start-before=stack-slot-coloring allocated.mir")]
pub(crate) struct Regalloc {
    /// Prove that each instruction still sees the right values
    #[arg(long)]
    check: bool,
    /// Leave the frame pointer alone, even where the IR's attributes would free it
    #[arg(long)]
    keep_frame_pointer: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Regalloc {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let frameless =
            if self.keep_frame_pointer { HashSet::default() } else { frameless(&program.file) };
        let ir = program.file.ir().unwrap_or_default();
        let returns_twice = ReturnsTwice::of_ir(&ir);
        let idle = Mutex::new(Vec::new());
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let documents = || {
            program.map_mir_with_lines(|mut function, lines| {
                returns_twice.mark(&mut function);
                let verified = clock.time("verify", || verify(&function));
                verified.map_err(|faults| {
                    Failure::from_iter(super::verify::explain(&source, &faults, lines))
                })?;
                let keep_frame_pointer = !frameless.contains(function.name());
                let options = Options { keep_frame_pointer, verify: false };
                let allocated = clock.time("regalloc", || {
                    let mut allocator = { idle().pop() }
                        .unwrap_or_else(|| program.target.allocator().for_module(&ir));
                    let allocated = allocator.allocate(&function, options);
                    idle().push(allocator);
                    allocated
                });
                let allocated =
                    allocated.map_err(|error| explain(&source, &function, &error, lines))?;
                if self.check {
                    let checked = clock
                        .time("check", || check(&function, &allocated, program.target.allocation));
                    checked.map_err(|error| explain(&source, &function, &error, None))?;
                }
                Ok(program.print(&allocated))
            })
        };
        program.write_mir(&self.output, documents)
    }
}

/// The functions whose IR asks for no frame pointer.
fn frameless<'f>(file: &'f File<'_>) -> HashSet<&'f str> {
    let File::Mir(file) = file else { return HashSet::default() };
    let is_frameless = |&(index, _): &(usize, _)| {
        matches!(file.attribute(index, "frame-pointer"), None | Some("none"))
            && file.attribute(index, "stackrealign").is_none()
    };
    file.names().enumerate().filter(is_frameless).map(|(_, name)| name).collect()
}

fn explain(
    source: &Source,
    function: &Function,
    error: &Error,
    lines: Option<&SourceLines>,
) -> Failure {
    let Some(lines) = lines else { return Failure::new(format_args!("{}: {error}", source.name)) };
    let (span, label) =
        (lines.find(None, error.instr).span.clone(), format!("in `{}`", function.name()));
    Failure::at(source, &error.kind, vec![Mark { span, label }])
}
