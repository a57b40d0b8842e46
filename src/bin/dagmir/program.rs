//! The input of a command: a `.dag` or MIR file, whose functions are worked on in parallel.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dagmir::Target;
use dagmir::dag::{self, DagFile, Order, Scheduler};
use dagmir::emitter::Emitter;
use dagmir::mir::machine::Machine;
use dagmir::mir::text::{SourceLines, UnknownName, Writer, write_ir_module};
use dagmir::mir::{self, MirFile};
use rayon::prelude::*;

use crate::output::Output;
use crate::selection::Selection;
use crate::source::Source;
use crate::spool::{Piece, Spool};
use crate::{Clock, Failure, Result};

#[derive(clap::Args)]
pub(crate) struct Input {
    /// The file to read, or - for standard input
    #[arg(value_name = "IN")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) target: TargetChoice,
}

#[derive(clap::Args)]
pub(crate) struct TargetChoice {
    /// The target of a MIR file that has no triple
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The description of a target of your own
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    target_file: Option<PathBuf>,
    /// The processor of the MIR functions that name none
    #[arg(long, value_name = "NAME")]
    pub(crate) cpu: Option<String>,
    /// Changes to the features of MIR functions, such as +avx2,-sse4a
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub(crate) features: Option<String>,
    /// The rules that select generic instructions, in place of the target's own
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
}

pub(crate) struct Program<'s> {
    pub(crate) source: &'s Source,
    pub(crate) target: Target,
    pub(crate) file: File<'s>,
    pub(crate) selection: Selection,
    pub(crate) clock: &'s Clock,
    spool: Spool,
    /// The positions of the functions to work on, if not all.
    chosen: Option<Vec<usize>>,
}

pub(crate) enum File<'s> {
    Dag(DagFile<'s>),
    Mir(MirFile<'s>),
}

/// Starts a MIR file that has no IR module to name its target.
const TARGET_NOTE: &str = "# target: ";

fn noted_target(source: &Source) -> Option<&str> {
    Some(
        source
            .text
            .trim_start_matches('\u{feff}')
            .lines()
            .next()?
            .strip_prefix(TARGET_NOTE)?
            .trim(),
    )
}

impl TargetChoice {
    fn chosen(&self) -> Result<Option<Target>> {
        let Some(path) = &self.target_file else {
            return self.target.as_deref().map(Target::named).transpose().map_err(Failure::new);
        };
        let source = Source::read(path)?;
        let machine = Machine::parse(&source.text);
        let machine = machine.map_err(|error| Failure::in_text(&source, &error))?;
        Ok(Some(Target::new(Box::leak(Box::new(machine)))))
    }
}

impl<'s> Program<'s> {
    pub(crate) fn open(
        source: &'s Source,
        choice: &TargetChoice,
        clock: &'s Clock,
    ) -> Result<Self> {
        let mut target = choice.chosen()?;
        let file = clock.time("parse", || {
            if source.name.ends_with(".dag") || DagFile::is_dag(&source.text) {
                let find = |name: &str| match target.map(|chosen| chosen.machine) {
                    Some(chosen) if chosen.name() == name => Ok(chosen),
                    Some(_) => Target::named(name).map(|other| other.machine),
                    None => Target::named(name).map(|found| target.insert(found).machine),
                };
                return DagFile::split(&source.text, find).map(File::Dag);
            }
            let [cpu, features] =
                [&choice.cpu, &choice.features].map(|text| text.as_deref().unwrap_or(""));
            MirFile::split(&source.text).map(|file| File::Mir(file.with_processor(cpu, features)))
        });
        let file = file.map_err(|error| Failure::in_text(source, &error))?;
        let target = match (target, &file) {
            (Some(target), File::Dag(file)) if file.machine().name() != target.machine.name() => {
                Err(format!(
                    "this file is for {}, not {}",
                    file.machine().name(),
                    target.machine.name()
                ))
            }
            (Some(target), _) => Ok(target),
            (None, File::Mir(file))
                if let Some(triple) = file.triple().or_else(|| noted_target(source)) =>
            {
                Target::named(triple).map_err(|unknown| unknown.to_string())
            }
            _ if source.text.trim().is_empty() => Err("the input is empty".into()),
            _ => Err("this is no `.dag` file, and names no target triple: pass `--target`".into()),
        };
        let target = target.map_err(|why| Failure::new(format_args!("{}: {why}", source.name)))?;
        let selection = Selection::new(target, choice.rules.as_deref(), clock)?;
        Ok(Program { source, target, file, selection, clock, spool: Spool::new(), chosen: None })
    }

    /// Leaves out all other functions, unless `wanted` is empty.
    pub(crate) fn keep_only(&mut self, wanted: &[String]) -> Result {
        let names: Vec<&str> = match &self.file {
            File::Dag(file) => (0..file.len()).map(|index| file.name(index)).collect(),
            File::Mir(file) => file.names().collect(),
        };
        let find = |name: &String| {
            let found = names.iter().position(|known| known == name);
            found.ok_or_else(|| Failure::new(UnknownName::new("function", name, &names)))
        };
        let positions: Vec<usize> = wanted.iter().map(find).collect::<Result<_>>()?;
        self.chosen = Some(positions).filter(|positions| !positions.is_empty());
        Ok(())
    }

    /// The IR module, if there is one.
    pub(crate) fn ir(&self) -> Option<String> {
        match &self.file {
            File::Dag(file) => file.ir().map(str::to_owned),
            File::Mir(file) => file.ir(),
        }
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
        self.map(file.len(), |emitter, index| {
            let function = self.clock.time("parse", || file.function(index));
            work(function.map_err(|error| self.fault(&error))?, emitter)
        })
    }

    /// Gives each function to `work` as MIR, after emitting it if it is a DAG.
    pub(crate) fn map_mir<T: Send>(
        &self,
        work: impl Fn(mir::Function) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let File::Mir(file) = &self.file else {
            return self.map_dags(|function, emitter| work(self.emit(function, emitter)?));
        };
        self.map(file.len(), |_, index| {
            let function = self.clock.time("parse", || file.function(index, self.target.machine));
            work(function.map_err(|error| Failure::in_text(self.source, &error))?)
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
        self.map(file.len(), |_, index| {
            let read =
                self.clock.time("parse", || file.function_with_lines(index, self.target.machine));
            let (function, lines) = read.map_err(|error| Failure::in_text(self.source, &error))?;
            work(function, Some(&lines))
        })
    }

    /// Selects any generic nodes. Then schedules the DAGs that have no schedule, or all of them in
    /// the order that is given.
    pub(crate) fn schedule(&self, function: &mut dag::Function, anew: Option<Order>) -> Result {
        self.select(function)?;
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
        self.schedule(&mut function, None)?;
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

    /// Writes a whole MIR file: the IR module, and then `documents`.
    pub(crate) fn write_mir(mut self, documents: Vec<Piece>, output: &Output) -> Result {
        let head = |text: &mut String| match self.ir() {
            Some(ir) => write_ir_module(text, &ir),
            None => text.extend([TARGET_NOTE, self.target.machine.name(), "\n"]),
        };
        let head = self.clock.time("print", || self.spool.add(head));
        output.write(self.spool.read(std::iter::once(head).chain(documents)))
    }

    /// The failure of the earliest function wins, whatever the number of threads.
    fn map<T: Send>(
        &self,
        count: usize,
        work: impl Fn(&mut Emitter, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let first_failed = AtomicUsize::new(count);
        let attempt = |emitter: &mut Emitter, index: usize| {
            let is_chosen = self.chosen.as_ref().is_none_or(|chosen| chosen.contains(&index));
            let is_due = is_chosen && index < first_failed.load(Relaxed);
            let result = is_due.then(|| work(emitter, index))?;
            Some(result.inspect_err(|_| _ = first_failed.fetch_min(index, Relaxed)))
        };
        let results = (0..count).into_par_iter().map_init(|| self.target.emitter(), attempt);
        results.collect::<Vec<_>>().into_iter().flatten().collect()
    }
}
