//! The order of the passes, written once for the library and the command.
//!
//! ```
//! use dagmir::dag::DagFile;
//! use dagmir::pipeline::{Pass, Pipeline};
//!
//! let text = "dagmir 1
//! target portable
//! function @twice {
//!   signature long(long)
//! bb.0:
//!   x: i64 = Argument 0
//!   sum: i64 = G_ADD x, x
//!   t0 = Return sum
//! }";
//! let file = DagFile::split(text, |name| Ok(dagmir::Target::named(name)?.machine))?;
//! let mut pipeline = Pipeline::new(dagmir::aarch64::target());
//! let done = pipeline.run(file.function(0)?, Pass::Lower..=Pass::Regalloc, &())?;
//! assert!(done.into_mir()?.to_string().contains("$x0 = ADDXrr"));
//! # Ok::<(), dagmir::Error>(())
//! ```

mod form;
mod pass;
mod passes;
mod processor;
mod run;
mod snapshot;
mod spare;

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use dagmir_core::Globals;
use dagmir_core::debug::DebugInfo;
use dagmir_dag::{Order, Scheduler};
use dagmir_emitter::Emitter;
use dagmir_mc::Assembler;
use dagmir_mir::machine::{PhysReg, Subtarget};
use dagmir_passes::FrameBuilder;
use dagmir_regalloc::Allocator;
use dagmir_select::{Rules, Selector};
use dagmir_targets::Target;

pub use form::Form;
pub use passes::Pass;
#[cfg(feature = "importer")]
pub use processor::ir_processors;
pub use processor::{ir_for_target, processor};
pub(crate) use spare::Lent;

use crate::Error;
use run::{Job, Run};

/// How many nodes make a good [batch](Pipeline::run_batch). With fewer, the passes' code is fetched
/// too often, and more take memory without saving time.
pub const BATCH_NODES: usize = 8_000;

/// What passes ask about the module around a function. `()` gives the answers that are always safe.
pub trait Context {
    /// Its functions and variables.
    fn globals(&self) -> &Globals {
        static NONE: Globals = Globals::new();
        &NONE
    }

    /// Its debug information, if encoding is to describe the code.
    fn debug_info(&self) -> Option<&DebugInfo> {
        None
    }

    /// The registers that allocation must leave alone, since `llc` reserves them for this module. A
    /// run that goes on past allocation does not ask.
    fn spared_registers(&self) -> Vec<PhysReg> {
        Vec::new()
    }

    /// Whether `llc` may set up a frame pointer in this function. A run that goes on past
    /// allocation does not ask, and goes by the function's attributes in [`Context::globals`].
    fn may_need_frame_pointer(&self, _function: &str) -> bool {
        true
    }

    /// Whether it wants to [hear](Context::record) of times. Reading the clock shows in a small function.
    fn is_timed(&self) -> bool {
        true
    }

    /// Hears how long a pass, or work between passes, has taken for one function. No time is
    /// reported twice.
    fn record(&self, _name: &'static str, _spent: Duration) {}
}

impl Context for () {
    fn is_timed(&self) -> bool {
        false
    }
}

impl Context for Globals {
    fn globals(&self) -> &Globals {
        self
    }

    fn is_timed(&self) -> bool {
        false
    }
}

/// What a [`Pipeline`] does beyond what is needed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Schedules every DAG in this order, and not only those that have no schedule.
    pub reschedule: Option<Order>,
    /// Proves that each instruction still sees the right values after allocation.
    pub check_allocation: bool,
    /// Runs every check after every pass.
    pub verify_each: bool,
}

/// Takes the functions of one module through passes. It keeps each stage's tables and buffers, so
/// have one for each thread.
pub struct Pipeline {
    /// Its options.
    pub options: Options,
    /// The [`processor`] that portable functions get, if not the target's default one.
    pub subtarget: Option<Subtarget>,
    target: Target,
    usual_subtarget: Option<Subtarget>,
    selector: Option<Selector>,
    emitter: Option<Emitter>,
    /// One for `llc`, and one for our own frames.
    allocators: [Option<Allocator<'static>>; 2],
    frame_builder: Option<FrameBuilder<'static>>,
    assembler: Option<Assembler>,
    scheduler: Option<Scheduler>,
    has_own_rules: bool,
    /// The size of the largest function that its buffers have held.
    most_nodes: usize,
}

impl Pipeline {
    /// A pipeline with the target's own rules.
    pub fn new(target: Target) -> Pipeline {
        let (options, subtarget, selector, emitter, allocators, frame_builder, assembler) =
            Default::default();
        Pipeline {
            options,
            target,
            subtarget,
            selector,
            emitter,
            allocators,
            frame_builder,
            assembler,
            usual_subtarget: None,
            scheduler: None,
            has_own_rules: false,
            most_nodes: 0,
        }
    }

    /// Runs those of `passes` that have something to do for the function. MIR is verified first.
    pub fn run<'f>(
        &mut self,
        function: impl Into<Form<'f>>,
        passes: RangeInclusive<Pass>,
        context: &dyn Context,
    ) -> Result<Form<'f>, Error> {
        self.run_toward(*passes.end(), function.into(), passes, context)
    }

    /// The same for a function that is meant to go on to `end`.
    pub(crate) fn run_toward<'f>(
        &mut self,
        end: Pass,
        function: Form<'f>,
        passes: RangeInclusive<Pass>,
        context: &dyn Context,
    ) -> Result<Form<'f>, Error> {
        let mut jobs = [Job::new(function)];
        Run::new(self, context, end).passes(&mut jobs, passes);
        let [job] = jobs;
        job.outcome
    }

    /// Gives what [`Pipeline::run`] would for each function, but has a pass work on some
    /// [`BATCH_NODES`] before the next starts. Its code then stays in the processor's caches, which
    /// saves about a fifth of the time.
    ///
    /// ```
    /// # use dagmir::pipeline::{Pass, Pipeline};
    /// # let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sum.dag"));
    /// # let file = dagmir::dag::DagFile::split(text, |name| Ok(dagmir::Target::named(name)?.machine))?;
    /// let functions = file.functions().collect::<Result<Vec<_>, _>>()?;
    /// let mut pipeline = Pipeline::new(dagmir::Target::named(file.machine().name())?);
    /// for outcome in pipeline.run_batch(functions, Pass::Lower..=Pass::Emit, &()) {
    ///     println!("{}", outcome?.into_mir()?);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_batch<'f, F: Into<Form<'f>>, I: IntoIterator<Item = F>>(
        &mut self,
        functions: I,
        passes: RangeInclusive<Pass>,
        context: &dyn Context,
    ) -> impl Iterator<Item = Result<Form<'f>, Error>> + use<'f, F, I> {
        self.run_batch_toward(*passes.end(), functions, passes, context)
    }

    pub(crate) fn run_batch_toward<'f, F: Into<Form<'f>>, I: IntoIterator<Item = F>>(
        &mut self,
        end: Pass,
        functions: I,
        passes: RangeInclusive<Pass>,
        context: &dyn Context,
    ) -> impl Iterator<Item = Result<Form<'f>, Error>> + use<'f, F, I> {
        let mut jobs = Vec::from_iter(functions.into_iter().map(Job::new));
        Run::new(self, context, end).passes(&mut jobs, passes);
        jobs.into_iter().map(|job| job.outcome)
    }

    /// Whether a pass would do anything for the function.
    #[cfg(feature = "viewer")]
    pub(crate) fn has_work(&self, pass: Pass, function: &Form<'_>) -> bool {
        (pass.entry().has_work)(self, function)
    }

    pub(crate) fn target(&self) -> Target {
        self.target
    }

    fn has_rules(&self) -> bool {
        self.selector.is_some() || self.target.rules.is_some()
    }

    /// The target's default processor.
    pub(crate) fn usual_subtarget(&mut self) -> Result<&Subtarget, Error> {
        match &mut self.usual_subtarget {
            Some(subtarget) => Ok(subtarget),
            slot => Ok(slot.insert(processor(self.target, "", "")?)),
        }
    }

    /// Has these rules select, and not the target's.
    pub fn set_rules(&mut self, rules: &Rules) {
        (self.selector, self.has_own_rules) = (Some(Selector::new(rules)), true);
    }

    /// Its selector. The target's rules are compiled only when this is first needed.
    pub fn selector(&mut self) -> Result<&mut Selector, Error> {
        match (&mut self.selector, self.target.rules) {
            (Some(selector), _) => Ok(selector),
            (slot, Some(own)) => Ok(slot.insert(Selector::new(own.rules()?))),
            _ => Err(Error::unsupported(self.target, "rules")),
        }
    }

    /// Its emitter.
    pub fn emitter(&mut self) -> &mut Emitter {
        self.emitter.get_or_insert_with(|| self.target.emitter())
    }

    /// Its assembler.
    pub fn assembler(&mut self) -> Result<&mut Assembler, Error> {
        let encoder =
            self.target.encoder.ok_or_else(|| Error::unsupported(self.target, "encoder"))?;
        Ok(self.assembler.get_or_insert_with(|| Assembler::new(encoder)))
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("target", &self.target)
            .field("options", &self.options)
            .finish()
    }
}
