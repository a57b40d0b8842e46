//! Takes each function of a command's input through the stages that the command needs.

use std::collections::HashSet;

use dagmir::Target;
use dagmir::dag::{self, DagFile, Order, Scheduler};
use dagmir::emitter::Emitter;
use dagmir::mir;
use dagmir::mir::text::{SourceLines, UnknownName, Writer};

use crate::file::{File, write_mir_head};
use crate::input::Reading;
use crate::output::Output;
use crate::selection::Selection;
use crate::source::Source;
use crate::spool::{Piece, Spool};
use crate::{Clock, Failure, Result, parallel};

pub(crate) struct Program<'s> {
    pub(crate) source: &'s Source,
    pub(crate) target: Target,
    pub(crate) file: File<'s>,
    pub(crate) selection: Selection,
    pub(crate) clock: &'s Clock,
    pub(crate) new_order: Option<Order>,
    /// The positions of the functions to work on.
    chosen: Vec<usize>,
    spool: Spool,
}

impl<'s> Program<'s> {
    pub(crate) fn open(source: &'s Source, reading: &Reading, clock: &'s Clock) -> Result<Self> {
        let (file, target) = clock.time("parse", || File::split(source, reading))?;
        let selection = Selection::new(target, reading.rules.as_deref(), clock)?;
        let (names, wanted) = (file.names(), &reading.functions);
        if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Failure::new(UnknownName::new("function", unknown, &names)));
        }
        let wanted: HashSet<&str> = wanted.iter().map(String::as_str).collect();
        let is_chosen = |&index: &usize| wanted.is_empty() || wanted.contains(names[index]);
        let (chosen, new_order) =
            ((0..names.len()).filter(is_chosen).collect(), reading.new_order());
        Ok(Program {
            source,
            target,
            file,
            selection,
            clock,
            new_order,
            chosen,
            spool: Spool::new(),
        })
    }

    /// The `.dag` file that a command needs.
    pub(crate) fn dags(&self) -> Result<&DagFile<'s>> {
        match &self.file {
            File::Dag(file) => Ok(file),
            File::Mir(_) => Err(Failure::new(format_args!(
                "{} is no `.dag` file: those start with `dagmir 1`",
                self.source.name
            ))),
        }
    }

    /// Reads each function of a `.dag` file, and gives it to `work` with an emitter.
    pub(crate) fn map_dags<T: Send>(
        &self,
        work: impl Fn(dag::Function, &mut Emitter) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let file = self.dags()?;
        parallel::map(
            &self.chosen,
            || self.target.emitter(),
            |emitter, index| {
                let function = self.clock.time("parse", || file.function(index));
                work(function.map_err(|error| self.fault(&error))?, emitter)
            },
        )
    }

    /// Gives each function to `work` as MIR, after emitting it if it is a DAG.
    pub(crate) fn map_mir<T: Send>(
        &self,
        work: impl Fn(mir::Function) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let File::Mir(file) = &self.file else {
            return self.map_dags(|function, emitter| work(self.emit(function, emitter)?));
        };
        parallel::map(
            &self.chosen,
            || (),
            |(), index| {
                let function =
                    self.clock.time("parse", || file.function(index, self.target.machine));
                work(function.map_err(|error| Failure::in_text(self.source, &error))?)
            },
        )
    }

    /// Like [`Program::map_mir`], with the lines of a MIR file's blocks and instructions.
    pub(crate) fn map_mir_with_lines<T: Send>(
        &self,
        work: impl Fn(mir::Function, Option<&SourceLines>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let File::Mir(file) = &self.file else {
            return self.map_mir(|function| work(function, None));
        };
        parallel::map(
            &self.chosen,
            || (),
            |(), index| {
                let read = self
                    .clock
                    .time("parse", || file.function_with_lines(index, self.target.machine));
                let (function, lines) =
                    read.map_err(|error| Failure::in_text(self.source, &error))?;
                work(function, Some(&lines))
            },
        )
    }

    /// Selects any generic nodes. Then schedules the DAGs that have no schedule, or all of them if
    /// that is asked for.
    pub(crate) fn schedule(&self, function: &mut dag::Function) -> Result {
        self.select(function)?;
        let anew = self.new_order;
        if anew.is_none() && function.is_scheduled() {
            return Ok(());
        }
        let mut scheduler = Scheduler::new(anew.unwrap_or_default());
        let run = if anew.is_some() { Scheduler::reschedule } else { Scheduler::schedule };
        self.clock
            .time("schedule", || run(&mut scheduler, function))
            .map_err(|error| self.fault(&error))
    }

    pub(crate) fn emit(
        &self,
        mut function: dag::Function,
        emitter: &mut Emitter,
    ) -> Result<mir::Function> {
        self.schedule(&mut function)?;
        self.clock.time("emit", || emitter.emit(&function)).map_err(|error| self.fault(&error))
    }

    pub(crate) fn fault(&self, error: &dag::Error) -> Failure {
        Failure::in_dag(self.source, error)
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
        self.write_mir_with(|| self.file.ir_with_processors(self.target), output, documents)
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
        output.write([head].into_iter().chain(documents).map(|piece| piece.of(&texts)))
    }
}
