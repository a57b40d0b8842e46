//! Runs the library's pipeline for a command, and shows its errors in the command's input.

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use dagmir::core::Globals;
use dagmir::core::debug::DebugInfo;
use dagmir::diagnostic::Diagnose;
use dagmir::mir::machine::{PhysReg, Subtarget};
use dagmir::mir::text::{SourceLines, spell};
use dagmir::pipeline::{Context, Form, Options, Pass, Pipeline};
use dagmir::select::Rules;
use dagmir::{Error, LlvmBackEnd, Target};

use crate::input::Reading;
use crate::program::Program;
use crate::source::Source;
use crate::{Clock, Failure, Result};

/// What a command's pipelines are made from, and those that are not at work.
pub(crate) struct Passes {
    target: Target,
    pub(crate) options: Options,
    /// The user's.
    rules: Option<Rules>,
    /// What the functions of a portable file get.
    pub(crate) subtarget: Option<Subtarget>,
    pub(crate) is_traced: bool,
    /// Whether a function whose attributes ask for no frame pointer gets none.
    pub(crate) frees_frame_pointer: bool,
    spared: OnceLock<Vec<PhysReg>>,
    idle: Mutex<Vec<Pipeline>>,
}

impl Passes {
    pub(crate) fn new(
        target: Target,
        is_portable: bool,
        reading: &Reading,
        clock: &Clock,
    ) -> Result<Passes> {
        let compile = |path| {
            let source = Source::read(path)?;
            clock
                .time("rules", || target.compile_rules(&source.name, &source.text, &[]))
                .map_err(|errors| Failure::of(&source, &errors))
        };
        let rules = reading.rules.as_deref().map(compile).transpose()?;
        let (cpu, features) = reading.processor();
        let subtarget = is_portable.then(|| dagmir::pipeline::processor(target, cpu, features));
        let subtarget = subtarget.transpose().map_err(Failure::new)?;
        let (is_traced, frees_frame_pointer, spared, idle) = Default::default();
        Ok(Passes {
            target,
            options: reading.options(),
            rules,
            subtarget,
            is_traced,
            frees_frame_pointer,
            spared,
            idle,
        })
    }

    /// The user's rules, or else the target's.
    pub(crate) fn rules(&self, clock: &Clock) -> Result<&Rules> {
        match (&self.rules, self.target.rules) {
            (Some(own), _) => Ok(own),
            (None, Some(built_in)) => {
                clock.time("rules", || built_in.rules()).map_err(Failure::new)
            }
            (None, None) => Err(self.no_rules()),
        }
    }

    pub(crate) fn idle(&self) -> MutexGuard<'_, Vec<Pipeline>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends a pipeline to `work`.
    pub(crate) fn with_pipeline<T>(&self, work: impl FnOnce(&mut Pipeline) -> T) -> T {
        let idle = self.idle().pop();
        let mut pipeline = idle.unwrap_or_else(|| {
            let mut new = Pipeline::new(self.target);
            (new.options, new.subtarget) = (self.options, self.subtarget.clone());
            self.rules.iter().for_each(|rules| new.set_rules(rules));
            new
        });
        let result = work(&mut pipeline);
        self.idle().push(pipeline);
        result
    }

    fn no_rules(&self) -> Failure {
        let name = self.target.machine.name();
        Failure::new(format_args!("{name} has no built-in rules: pass `--rules FILE`"))
    }
}

impl Context for Program<'_> {
    fn globals(&self) -> &Globals {
        self.file.globals()
    }

    fn debug_info(&self) -> Option<&DebugInfo> {
        self.debug_info.get().map(|info| &**info)
    }

    fn spared_registers(&self) -> Vec<PhysReg> {
        let of_ir = |llvm: LlvmBackEnd| llvm.reserved_for(&self.file.ir().unwrap_or_default());
        self.passes.spared.get_or_init(|| self.target.llvm.map(of_ir).unwrap_or_default()).clone()
    }

    fn may_need_frame_pointer(&self, function: &str) -> bool {
        let attributes = || self.globals().get(&spell(function))?.as_function();
        !self.passes.frees_frame_pointer || attributes().is_some_and(|it| it.keeps_frame_pointer)
    }

    fn is_timed(&self) -> bool {
        self.clock.is_running()
    }

    fn record(&self, name: &'static str, spent: Duration) {
        self.clock.add(name, spent);
    }
}

impl Program<'_> {
    /// `lines` are those of a function that has been read from MIR.
    pub(crate) fn run(
        &self,
        function: impl Into<Form<'static>>,
        passes: RangeInclusive<Pass>,
        lines: Option<&SourceLines>,
    ) -> Result<Form<'static>> {
        let is_traced = self.passes.is_traced;
        self.passes.with_pipeline(|pipeline| {
            if is_traced {
                pipeline.selector().map_err(Failure::new)?.start_trace();
            }
            let outcome = pipeline.run(function, passes, self);
            if is_traced {
                let trace = pipeline.selector().map_err(Failure::new)?.take_trace();
                std::io::stderr().write_all(trace.as_bytes()).map_err(Failure::new)?;
            }
            outcome.map_err(|error| self.explain(&error, lines))
        })
    }

    /// The same, with no trace, for each of several functions that have nodes.
    pub(crate) fn run_batch(
        &self,
        batch: Vec<Form<'static>>,
        passes: RangeInclusive<Pass>,
    ) -> Vec<Result<Form<'static>>> {
        let done = self.passes.with_pipeline(|pipeline| pipeline.run_batch(batch, passes, self));
        done.map(|outcome| outcome.map_err(|error| self.explain(&error, None))).collect()
    }

    pub(crate) fn explain(&self, error: &Error, lines: Option<&SourceLines>) -> Failure {
        match error {
            Error::Unsupported { what: "rules", .. } => self.passes.no_rules(),
            _ => Failure::all(self.source, error.diagnose(lines)),
        }
    }
}
