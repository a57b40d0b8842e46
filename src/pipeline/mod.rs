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

mod pass;
mod processor;

use std::fmt;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use dagmir_dag::{Order, Scheduler};
use dagmir_emitter::Emitter;
use dagmir_mir as mir;
use dagmir_mir::machine::Subtarget;
use dagmir_regalloc::{self as regalloc, Allocator};
use dagmir_select::{Linkage, Rules, Selector};
use dagmir_targets::Target;

pub use pass::{Form, Pass};
pub use processor::{ir_for_target, processor};

use crate::Error;

/// What passes ask about the module around a function. `()` gives the answers that are always safe.
pub trait Context {
    /// The linkage of the symbol that MIR spells like this after its `@`, with any quotes.
    fn linkage(&self, _name: &str) -> Linkage {
        Linkage::Preemptible
    }

    /// The IR module that goes to `llc` with the functions.
    fn ir(&self) -> &str {
        ""
    }

    /// Whether `llc` may set up a frame pointer in this function.
    fn may_need_frame_pointer(&self, _function: &str) -> bool {
        true
    }

    /// Hears how long a pass, or a check, has taken for one function.
    fn record(&self, _name: &'static str, _spent: Duration) {}
}

impl Context for () {}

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
    selector: Option<Selector>,
    emitter: Option<Emitter>,
    allocator: Option<Allocator<'static>>,
}

impl Pipeline {
    /// A pipeline with the target's own rules.
    pub fn new(target: Target) -> Pipeline {
        let (options, subtarget, selector, emitter, allocator) = Default::default();
        Pipeline { options, target, subtarget, selector, emitter, allocator }
    }

    pub(crate) fn for_subtarget(target: Target, subtarget: &Subtarget) -> Pipeline {
        Pipeline { subtarget: Some(subtarget.clone()), ..Pipeline::new(target) }
    }

    /// Runs those of `passes` that have something to do for the function.
    pub fn run<'f>(
        &mut self,
        function: impl Into<Form<'f>>,
        passes: RangeInclusive<Pass>,
        context: &dyn Context,
    ) -> Result<Form<'f>, Error> {
        let mut function = function.into();
        for &pass in Pass::ALL.iter().filter(|pass| passes.contains(pass)) {
            if self.has_work(pass, &function) {
                function = self.apply(pass, function, context)?;
                if self.options.verify_each {
                    timed(context, "verify", || verify(&function))?;
                }
            }
        }
        Ok(function)
    }

    fn apply<'f>(
        &mut self,
        pass: Pass,
        function: Form<'f>,
        context: &dyn Context,
    ) -> Result<Form<'f>, Error> {
        let (target, name, linkage) =
            (self.target, pass.name(), |name: &str| context.linkage(name));
        match pass {
            // Needs SSA form. Leaves no ABI node, and no function without a processor.
            Pass::Lower => timed(context, name, || {
                let convention = target
                    .convention
                    .ok_or_else(|| Error::unsupported(target, "calling convention"))?;
                let mut graph = function.into_graph()?;
                if graph.shell().machine().is_portable() {
                    graph.set_subtarget(self.subtarget()?)?;
                }
                Ok(dagmir_lower::lower(graph, convention, &|name| linkage(name) == Linkage::Local)?
                    .into())
            }),
            // Leaves no generic opcode, and only types that registers hold.
            Pass::Select => {
                if self.selector.is_none() {
                    timed(context, "rules", || self.selector().map(drop))?;
                }
                let selector = self.selector()?;
                timed(context, name, || match function {
                    Form::Mir(mut function) => Ok(selector
                        .select_mir(&mut function, &linkage)
                        .map(|()| function.into())?),
                    other => {
                        let mut graph = other.into_graph()?;
                        Ok(selector.select(&mut graph, &linkage).map(|()| graph.into())?)
                    }
                })
            }
            // Leaves DAGs with chains, copies between blocks, and a schedule each.
            Pass::Schedule => timed(context, name, || {
                let mut function = function.into_dags()?;
                match self.options.reschedule {
                    Some(order) => Scheduler::new(order).reschedule(&mut function)?,
                    None => Scheduler::new(Order::Source).schedule(&mut function)?,
                }
                Ok(function.into())
            }),
            // Leaves machine instructions in SSA form.
            Pass::Emit => {
                let emitter = self.emitter();
                Ok(Form::Mir(timed(context, name, || match function {
                    Form::Dags(function) => emitter.emit(&function),
                    other => emitter.emit(&other.into_dags()?),
                })?))
            }
            // Leaves no virtual register and no pseudo instruction.
            Pass::Regalloc => Ok(self.allocate(&function.into_mir()?, context)?.into()),
        }
    }

    fn has_work(&self, pass: Pass, function: &Form<'_>) -> bool {
        let has_rules = || self.selector.is_some() || self.target.rules.is_some();
        match (pass, function) {
            (Pass::Select | Pass::Regalloc, Form::Mir(_)) | (Pass::Regalloc, _) => true,
            (_, Form::Mir(_)) => false,
            (Pass::Lower, _) if function.shell().machine().is_portable() => true,
            (Pass::Lower, Form::Graph(graph)) => graph.needs_lowering(),
            (Pass::Lower, Form::Dags(dags)) => dags.needs_lowering(),
            // Without rules, the emitter names a type that it has no class for.
            (Pass::Select, Form::Graph(graph)) => {
                if has_rules() {
                    graph.needs_selection()
                } else {
                    graph.has_generic_nodes()
                }
            }
            (Pass::Select, Form::Dags(dags)) => {
                if has_rules() {
                    Selector::is_needed(dags)
                } else {
                    dags.has_generic_nodes()
                }
            }
            (Pass::Schedule, Form::Dags(dags)) => {
                self.options.reschedule.is_some() || !dags.is_scheduled()
            }
            (Pass::Schedule | Pass::Emit, _) => true,
        }
    }

    fn allocate(
        &mut self,
        function: &mir::Function,
        context: &dyn Context,
    ) -> Result<mir::Function, Error> {
        timed(context, "verify", || mir::verify(function))?;
        let keep_frame_pointer = context.may_need_frame_pointer(function.name());
        let allocated = timed(context, Pass::Regalloc.name(), || {
            let allocator = self
                .allocator
                .get_or_insert_with(|| self.target.allocator().for_module(context.ir()));
            allocator.allocate(function, regalloc::Options { keep_frame_pointer, verify: false })
        })?;
        if self.options.check_allocation || self.options.verify_each {
            timed(context, "check", || {
                regalloc::check(function, &allocated, self.target.allocation)
            })?;
        }
        Ok(allocated)
    }

    fn subtarget(&mut self) -> Result<&Subtarget, Error> {
        match &mut self.subtarget {
            Some(subtarget) => Ok(subtarget),
            slot => Ok(slot.insert(processor(self.target, "", "")?)),
        }
    }

    /// Has these rules select, and not the target's.
    pub fn set_rules(&mut self, rules: &Rules) {
        self.selector = Some(Selector::new(rules));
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
}

/// The emitter itself checks the DAGs that it is given.
fn verify(function: &Form<'_>) -> Result<(), Error> {
    match function {
        Form::Graph(graph) => Ok(graph.verify()?),
        Form::Dags(_) => Ok(()),
        Form::Mir(function) => Ok(mir::verify(function)?),
    }
}

fn timed<T>(context: &dyn Context, name: &'static str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    context.record(name, start.elapsed());
    result
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("target", &self.target)
            .field("options", &self.options)
            .finish()
    }
}
