//! Takes one function through passes, and times and checks each in the same way.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use dagmir_dag::{self as dag, Graph};
use dagmir_lower::CallFrames;
use dagmir_mir as mir;
use dagmir_select::Selector;

use super::pass::Work;
use super::{Context, Form, Pass, Pipeline};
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
    /// Whether the function has been emitted in this run, and so is known to be selected.
    pub(super) has_emitted: bool,
    /// When the last pass ended, and how much of the time since then has been recorded apart.
    lap: Option<(Instant, Duration)>,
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

    pub(super) fn passes<'f>(
        &mut self,
        mut function: Form<'f>,
        passes: impl Iterator<Item = Pass> + Clone,
    ) -> Result<Form<'f>, Error> {
        if passes.clone().any(|pass| pass == Pass::Frame) {
            self.call_frames = CallFrames::IfUsed;
        }
        let (verify_each, mut is_sound) = (self.pipeline.options.verify_each, false);
        for pass in passes {
            if let Form::Code(_) = function {
                break;
            }
            let (entry, is_mir) = (pass.entry(), matches!(function, Form::Mir(_)));
            if is_mir && !pass.takes_mir() || !(entry.has_work)(self.pipeline, &function) {
                self.end_lap("skip");
                continue;
            }
            // Passes over nodes check what they meet. Those over MIR take it that it verifies.
            if is_mir && !is_sound {
                self.verify(&function)?;
            }
            match entry.run {
                Work::Convert(convert) => function = convert(self, function)?,
                Work::Edit(edit) => edit(self, function.mir_mut()?)?,
            }
            self.end_lap(entry.name);
            is_sound = entry.is_trusted || verify_each;
            if verify_each {
                self.verify(&function)?;
            }
        }
        if verify_each && !is_sound {
            self.verify(&function)?;
        }
        Ok(function)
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
