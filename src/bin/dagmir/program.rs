//! Takes each function of a command's input through the stages that the command needs.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use dagmir::Target;
use dagmir::core::debug::DebugInfo;
use dagmir::dag::{self, write_header};
use dagmir::mir;
use dagmir::mir::text::{SourceLines, UnknownName, Writer, ir_with_processors};
use dagmir::pipeline::{Form, Pass, ir_for_target};

use crate::file::{File, write_mir_head};
use crate::input::Reading;
use crate::output::Output;
use crate::passes::Passes;
use crate::source::Source;
use crate::spool::{Piece, Spool};
use crate::{Clock, Failure, Result, parallel};

pub(crate) struct Program<'s> {
    pub(crate) source: &'s Source,
    pub(crate) target: Target,
    pub(crate) file: File<'s>,
    pub(crate) passes: Passes,
    pub(crate) clock: &'s Clock,
    /// It is read only for an object file.
    pub(crate) debug_info: OnceLock<Arc<DebugInfo>>,
    /// The positions of the functions to work on.
    chosen: Vec<usize>,
    spool: Spool,
}

impl<'s> Program<'s> {
    pub(crate) fn open(source: &'s Source, reading: &Reading, clock: &'s Clock) -> Result<Self> {
        let (file, target) = clock.time("parse", || File::split(source, reading))?;
        let passes = Passes::new(target, file.is_portable(), reading, clock)?;
        let (names, wanted) = (file.names(), &reading.functions);
        if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Failure::new(UnknownName::new("function", unknown, &names)));
        }
        let wanted: HashSet<&str> = wanted.iter().map(String::as_str).collect();
        let is_chosen = |&index: &usize| wanted.is_empty() || wanted.contains(names[index]);
        let chosen = (0..names.len()).filter(is_chosen).collect();
        Ok(Program {
            source,
            target,
            file,
            passes,
            clock,
            debug_info: OnceLock::new(),
            chosen,
            spool: Spool::new(),
        })
    }

    /// Refuses MIR, for a command that needs a `.dag` file or IR.
    pub(crate) fn expect_nodes(&self) -> Result {
        if let File::Mir(_) = self.file { Err(self.not_nodes()) } else { Ok(()) }
    }

    fn not_nodes(&self) -> Failure {
        Failure::new(format_args!(
            "{} is no `.dag` file: those start with `dagmir 1`",
            self.source.name
        ))
    }

    fn map_chosen<T: Send>(&self, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        parallel::map(&self.chosen, |index| self.size_of(index), work)
    }

    /// How much text a function has, where that is known.
    fn size_of(&self, index: usize) -> usize {
        if let File::Ir(it) = &self.file { it.file.body_len(index) } else { 0 }
    }

    /// One function of a `.dag` file or of IR, as it stands there.
    fn read_nodes(&self, index: usize) -> Result<Form<'static>> {
        let function = match &self.file {
            File::Dag(file) => self.clock.time("parse", || file.function(index)).map(Form::from),
            File::Ir(it) => self
                .clock
                .time("import", || it.file.function(index, &it.subtargets[index]))
                .map(Form::from),
            File::Mir(_) => return Err(self.not_nodes()),
        };
        function.map_err(|error| self.fault(&error))
    }

    /// The IR module, if there is one. That of a portable file is given the target.
    pub(crate) fn module_ir(&self) -> Option<Cow<'_, str>> {
        let own = self.file.ir();
        if self.file.is_portable() {
            own.map(|ir| ir_for_target(&ir, self.target).into())
        } else {
            own
        }
    }

    /// Takes each function of a `.dag` file through the passes up to `last`, and gives it to `work`.
    pub(crate) fn map_dags<T: Send>(
        &self,
        last: Pass,
        work: impl Fn(dag::Function) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_forms(last, |function| {
            let dags = match function {
                Form::Graph(graph) => self.clock.time("freeze", || graph.freeze()),
                other => other.into_dags(),
            };
            work(dags.map_err(|error| self.fault(&error))?)
        })
    }

    pub(crate) fn map_forms<T: Send>(
        &self,
        last: Pass,
        work: impl Fn(Form<'static>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // A trace ends with the function that fails.
        if self.passes.is_traced {
            return self
                .map_nodes(|function| work(self.run(function, Pass::Lower..=last, None)?));
        }
        self.expect_nodes()?;
        let start = |index| {
            let function = self.read_nodes(index)?;
            let nodes = function.weight();
            Ok((function, nodes))
        };
        let finish = |batch| {
            let done = self.run_batch(batch, Pass::Lower..=last);
            done.into_iter().map(|function| work(function?)).collect()
        };
        parallel::map_batches(&self.chosen, |index| self.size_of(index), start, finish)
    }

    /// Gives each function of a `.dag` file or of IR to `work`, as it stands there.
    pub(crate) fn map_nodes<T: Send>(
        &self,
        work: impl Fn(Form<'static>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.expect_nodes()?;
        self.map_chosen(|index| work(self.read_nodes(index)?))
    }

    /// The text of each function's snapshot, after the passes up to `last`.
    pub(crate) fn snapshots(&self, last: Option<Pass>) -> Result<Vec<String>> {
        self.map_chosen(|index| {
            let function = self.read_nodes(index)?;
            let text = self.passes.with_pipeline(|it| it.snapshot(function, last, self));
            text.map_err(|error| self.explain(&error, None))
        })
    }

    /// Gives each function to `work` as MIR, after emitting it if it is a DAG.
    pub(crate) fn map_mir<T: Send>(
        &self,
        work: impl Fn(mir::Function) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let File::Mir(file) = &self.file else {
            return self.map_forms(Pass::Emit, |function| work(self.mir_of(function)?));
        };
        self.map_chosen(|index| {
            let function = self.clock.time("parse", || file.function(index, self.target.machine));
            work(function.map_err(|error| Failure::of(self.source, &error))?)
        })
    }

    /// Like [`Program::map_mir`], with the lines of a MIR file's blocks and instructions.
    pub(crate) fn map_mir_with_lines<T: Send>(
        &self,
        work: impl Fn(mir::Function, Option<&SourceLines>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let File::Mir(file) = &self.file else {
            return self.map_mir(|function| work(function, None));
        };
        self.map_chosen(|index| {
            let read =
                self.clock.time("parse", || file.function_with_lines(index, self.target.machine));
            let (function, lines) = read.map_err(|error| Failure::of(self.source, &error))?;
            work(function, Some(&lines))
        })
    }

    pub(crate) fn mir_of(&self, function: Form<'_>) -> Result<mir::Function> {
        function.into_mir().map_err(|error| self.fault(&error))
    }

    /// Writes the program as it is after a pass. MIR is selected only if that is the pass.
    pub(crate) fn write_after(&self, last: Pass, output: &Output) -> Result {
        match &self.file {
            File::Dag(_) | File::Ir(_) if last < Pass::Emit => {
                let mut head = String::new();
                write_header(&mut head, self.target.machine, self.module_ir().as_deref());
                let print = |function| Ok(self.clock.time("print", || format!("\n{function}")));
                let functions = self.map_dags(last, print)?;
                self.clock.time("write", || output.write([head].into_iter().chain(functions)))
            }
            File::Mir(_) if !last.takes_mir() => Err(self.not_nodes()),
            _ if last == Pass::Encode => output.write_list(self.listings()?, false),
            _ if last == Pass::Emit => {
                self.write_mir(output, || self.map_mir(|function| Ok(self.print(&function))))
            }
            _ => self.write_mir(output, || {
                self.map_mir_with_lines(|function, lines| {
                    let passes = match last > Pass::Regalloc {
                        true => Pass::next_for(&function)..=last,
                        false => last.min(Pass::Pseudos)..=last,
                    };
                    Ok(self.print(&self.mir_of(self.run(function, passes, lines)?)?))
                })
            }),
        }
    }

    pub(crate) fn fault(&self, error: &dag::Error) -> Failure {
        Failure::of(self.source, error)
    }

    /// One function's document of a MIR file.
    pub(crate) fn print(&self, function: &mir::Function) -> Piece {
        self.clock
            .time("print", || self.spool.add(|text| _ = Writer::new(text, function).document()))
    }

    /// Writes a whole MIR file: an IR module that names the processors, and what `documents` gives.
    pub(crate) fn write_mir(
        &self,
        output: &Output,
        documents: impl FnOnce() -> Result<Vec<Piece>> + Send,
    ) -> Result {
        let ir = || {
            let (own, subtargets) = (self.module_ir(), self.file.subtargets(self.target));
            let subtargets =
                subtargets.iter().map(|own| self.passes.subtarget.as_ref().unwrap_or(own));
            ir_with_processors(own.as_deref(), self.file.names().into_iter().zip(subtargets))
                .or(own.map(Cow::into_owned))
        };
        self.write_mir_with(ir, output, documents)
    }

    pub(crate) fn write_mir_with(
        &self,
        ir: impl FnOnce() -> Option<String> + Send,
        output: &Output,
        documents: impl FnOnce() -> Result<Vec<Piece>> + Send,
    ) -> Result {
        let head = || {
            self.clock.time("print", || {
                self.spool.add(|text| write_mir_head(text, ir().as_deref(), self.target))
            })
        };
        let (documents, head) = rayon::join(documents, head);
        let (documents, texts) = (documents?, self.spool.take());
        let pieces = [head].into_iter().chain(documents).map(|piece| piece.of(&texts));
        self.clock.time("write", || output.write(pieces))
    }
}
