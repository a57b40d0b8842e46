//! What a function is between passes.

use std::borrow::Cow;
use std::fmt;

use dagmir_dag::{self as dag, Graph, Needs};
use dagmir_mir as mir;

/// A function, in one of the three forms that passes work on.
#[derive(Clone, Debug)]
pub enum Form<'f> {
    /// One editable graph, for lowering and selection.
    Graph(Graph),
    /// A DAG for each block, for scheduling and emission. Emission does not copy a borrowed one.
    Dags(Cow<'f, dag::Function>),
    /// Machine instructions.
    Mir(mir::Function),
}

impl Form<'_> {
    /// The function as a graph, unless it has been emitted.
    pub fn into_graph(self) -> Result<Graph, dag::Error> {
        match self {
            Form::Graph(graph) => Ok(graph),
            other => Graph::thaw(other.into_dags()?),
        }
    }

    /// The function as DAGs, unless it has been emitted.
    pub fn into_dags(self) -> Result<dag::Function, dag::Error> {
        match self {
            Form::Graph(graph) => graph.freeze(),
            Form::Dags(function) => Ok(function.into_owned()),
            Form::Mir(function) => Err(mismatch(&function, "has been emitted already")),
        }
    }

    /// The machine function, if it has been emitted.
    pub fn into_mir(self) -> Result<mir::Function, dag::Error> {
        match self {
            Form::Mir(function) => Ok(function),
            other => Err(mismatch(other.shell(), "has not been emitted yet")),
        }
    }

    /// What keeps its nodes from being emitted.
    pub(super) fn needs(&self) -> Needs {
        match self {
            Form::Graph(graph) => graph.needs(),
            Form::Dags(function) => function.needs(),
            Form::Mir(_) => Needs::default(),
        }
    }

    /// Its name, processor and blocks.
    pub(super) fn shell(&self) -> &mir::Function {
        match self {
            Form::Graph(graph) => graph.shell(),
            Form::Dags(function) => function.shell(),
            Form::Mir(function) => function,
        }
    }
}

fn mismatch(function: &mir::Function, why: impl fmt::Display) -> dag::Error {
    dag::Error::in_function(function, None, dag::ErrorKind::Invalid(format!("this function {why}")))
}

impl From<Graph> for Form<'_> {
    fn from(graph: Graph) -> Self {
        Form::Graph(graph)
    }
}

impl From<dag::Function> for Form<'_> {
    fn from(function: dag::Function) -> Self {
        Form::Dags(Cow::Owned(function))
    }
}

impl<'f> From<&'f dag::Function> for Form<'f> {
    fn from(function: &'f dag::Function) -> Self {
        Form::Dags(Cow::Borrowed(function))
    }
}

impl From<mir::Function> for Form<'_> {
    fn from(function: mir::Function) -> Self {
        Form::Mir(function)
    }
}
