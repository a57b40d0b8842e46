//! Takes functions through passes, and times and checks each in the same way.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use dagmir_dag::{self as dag, Graph};
use dagmir_lower::CallFrames;
use dagmir_mir as mir;
use dagmir_select::Selector;

use super::pass::Work;
use super::{BATCH_NODES, Context, Form, Pass, Pipeline};
use crate::Error;

/// What a pass works with.
pub(super) struct Run<'a> {
    pub(super) pipeline: &'a mut Pipeline,
    pub(super) context: &'a dyn Context,
    /// Whether it goes on past allocation. If not, what it leaves must suit `llc`.
    pub(super) builds_frames: bool,
    /// If the frame is built in this run, nobody sees the call frames that are empty.
    pub(super) call_frames: CallFrames,
    /// Whether the function is on its way to emission, for which the simplest schedule will do.
    pub(super) emits: bool,
    /// Whether the function at hand has been emitted in this run, and so is known to be selected.
    pub(super) has_emitted: bool,
    /// When the last pass ended, and how much of the time since then has been recorded apart.
    lap: Option<(Instant, Duration)>,
}

/// A function on its way through a run.
pub(super) struct Job<'f> {
    pub(super) outcome: Result<Form<'f>, Error>,
    /// Its weight at the start.
    nodes: usize,
    has_emitted: bool,
    /// Whether it is sure to verify.
    is_sound: bool,
}

impl<'f> Job<'f> {
    pub(super) fn new(function: impl Into<Form<'f>>) -> Job<'f> {
        let function = function.into();
        Job { nodes: function.weight(), outcome: Ok(function), has_emitted: false, is_sound: false }
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(pipeline: &'a mut Pipeline, context: &'a dyn Context, last: Pass) -> Run<'a> {
        let builds_frames = last > Pass::Regalloc;
        Run {
            pipeline,
            context,
            builds_frames,
            call_frames: CallFrames::Always,
            emits: last >= Pass::Emit,
            has_emitted: false,
            lap: context.is_timed().then(|| (Instant::now(), Duration::ZERO)),
        }
    }

    pub(super) fn passes(&mut self, mut jobs: &mut [Job<'_>], passes: RangeInclusive<Pass>) {
        if passes.contains(&Pass::Frame) {
            self.call_frames = CallFrames::IfUsed;
        }
        let largest = jobs.iter().map(|job| job.nodes);
        self.pipeline.most_nodes = largest.fold(self.pipeline.most_nodes, usize::max);
        while let [first, others @ ..] = &*jobs {
            // With some slack, what a caller has gathered up to the limit stays together.
            let mut nodes = first.nodes;
            let fits = |job: &&Job<'_>| {
                nodes += job.nodes;
                nodes <= BATCH_NODES + BATCH_NODES / 8
            };
            let count = 1 + others.iter().take_while(fits).count();
            self.batch(&mut jobs[..count], &passes);
            jobs = &mut jobs[count..];
        }
    }

    /// Gives all the functions one pass before any gets the next.
    fn batch(&mut self, jobs: &mut [Job<'_>], passes: &RangeInclusive<Pass>) {
        for &pass in Pass::ALL.iter().filter(|pass| passes.contains(pass)) {
            for job in &mut *jobs {
                if let Err(error) = self.pass(pass, job) {
                    job.outcome = Err(error);
                }
            }
        }
        if self.pipeline.options.verify_each {
            for job in jobs.iter_mut().filter(|job| !job.is_sound) {
                if let Ok(Err(error)) = job.outcome.as_ref().map(|function| self.verify(function)) {
                    job.outcome = Err(error);
                }
            }
        }
    }

    fn pass(&mut self, pass: Pass, job: &mut Job<'_>) -> Result<(), Error> {
        let function = match &mut job.outcome {
            Ok(Form::Code(_)) | Err(_) => return Ok(()),
            Ok(function) => function,
        };
        let (entry, is_mir) = (pass.entry(), matches!(function, Form::Mir(_)));
        if is_mir && !pass.takes_mir() || !(entry.has_work)(self.pipeline, function) {
            self.end_lap("skip");
            return Ok(());
        }
        // Passes over nodes check what they meet. Those over MIR take it that it verifies.
        if is_mir && !job.is_sound {
            self.verify(function)?;
        }
        self.has_emitted = job.has_emitted;
        match entry.run {
            Work::Convert(convert) => {
                // Any error will hold its place, and nobody sees it.
                let function = std::mem::replace(&mut job.outcome, Err(Error::NoTarget))?;
                job.outcome = convert(self, function);
            }
            Work::Edit(edit) => edit(self, function.mir_mut()?)?,
        }
        self.end_lap(entry.name);
        let verify_each = self.pipeline.options.verify_each;
        (job.has_emitted, job.is_sound) = (self.has_emitted, entry.is_trusted || verify_each);
        match &job.outcome {
            Ok(function) if verify_each => self.verify(function),
            _ => Ok(()),
        }
    }

    /// The function as a graph.
    pub(super) fn graph(&mut self, function: Form<'_>) -> Result<Graph, dag::Error> {
        match function {
            Form::Graph(graph) => Ok(graph),
            other => self.apart("thaw", |_| other.into_graph()),
        }
    }

    /// The function as DAGs.
    pub(super) fn dags<'f>(
        &mut self,
        function: Form<'f>,
    ) -> Result<Cow<'f, dag::Function>, dag::Error> {
        match function {
            Form::Dags(dags) => Ok(dags),
            other => self.apart("freeze", |_| other.into_dags().map(Cow::Owned)),
        }
    }

    /// Records the time of `work` under its own name, and not the current pass's.
    pub(super) fn apart<T>(
        &mut self,
        name: &'static str,
        work: impl FnOnce(&mut Pipeline) -> T,
    ) -> T {
        let Some((_, apart)) = &mut self.lap else { return work(self.pipeline) };
        let start = Instant::now();
        let result = work(self.pipeline);
        self.context.record(name, start.elapsed());
        *apart += start.elapsed();
        result
    }

    fn end_lap(&mut self, name: &'static str) {
        let Some((start, apart)) = self.lap else { return };
        self.context.record(name, start.elapsed().saturating_sub(apart));
        self.lap = Some((Instant::now(), Duration::ZERO));
    }

    fn verify(&mut self, function: &Form<'_>) -> Result<(), Error> {
        self.apart("verify", |pipeline| {
            match function {
                Form::Graph(graph) => graph.verify()?,
                Form::Dags(dags) if dags.needs().lowering || Selector::is_needed(dags) => {
                    Graph::thaw(dags.as_ref().clone())?;
                }
                // Emission has the checks of a schedule, and of each node.
                Form::Dags(dags) => _ = pipeline.emitter().emit(dags)?,
                Form::Mir(function) => mir::verify(function)?,
                Form::Code(_) => {}
            }
            Ok(())
        })
    }
}
