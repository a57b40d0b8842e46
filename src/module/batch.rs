//! Gathers functions into [batches](Pipeline::run_batch).

use dagmir_core::Globals;
use dagmir_dag::Graph;

use crate::Error;
use crate::pipeline::{BATCH_NODES, Form, Lent, Pipeline};

/// Takes functions from their graphs to what a module keeps of them.
pub(super) type Finish<T> =
    fn(&mut Pipeline, Vec<Form<'static>>, &Globals) -> Vec<Result<T, Error>>;

/// Holds one thread's graphs back until there are enough. Each definition ends as an `R`.
pub(super) struct Batch<'m, T, R> {
    pipeline: Lent,
    globals: &'m Globals,
    finish: Finish<T>,
    wrap: fn(Result<T, Error>) -> R,
    graphs: Vec<Form<'static>>,
    nodes: usize,
    /// From `first_open` on, each graph has left a gap.
    results: Vec<Option<R>>,
    first_open: usize,
}

impl<'m, T, R> Batch<'m, T, R> {
    pub(super) fn new(
        pipeline: Lent,
        globals: &'m Globals,
        finish: Finish<T>,
        wrap: fn(Result<T, Error>) -> R,
    ) -> Self {
        let (graphs, nodes, results, first_open) = Default::default();
        Batch { pipeline, globals, finish, wrap, graphs, nodes, results, first_open }
    }

    pub(super) fn add(&mut self, graph: Graph) {
        let graph = Form::from(graph);
        self.nodes += graph.weight();
        self.graphs.push(graph);
        self.results.push(None);
        if self.nodes >= BATCH_NODES {
            self.run();
        }
    }

    /// Adds a definition that needs no work.
    pub(super) fn pass_on(&mut self, result: R) {
        self.results.push(Some(result));
    }

    /// The results, in the order in which they were added.
    pub(super) fn finish(mut self) -> impl Iterator<Item = R> {
        self.run();
        self.results.into_iter().flatten()
    }

    fn run(&mut self) {
        let done =
            (self.finish)(&mut self.pipeline, std::mem::take(&mut self.graphs), self.globals);
        let gaps = self.results[self.first_open..].iter_mut().filter(|it| it.is_none());
        gaps.zip(done).for_each(|(gap, outcome)| *gap = Some((self.wrap)(outcome)));
        (self.nodes, self.first_open) = (0, self.results.len());
    }
}
