//! What a function is between passes.

use std::borrow::Cow;

use dagmir_dag::{self as dag, Graph, Needs};
use dagmir_mc::Code;
use dagmir_mir as mir;

/// A function, in one of the forms that passes take and leave.
#[derive(Clone, Debug)]
pub enum Form<'f> {
    /// One editable graph, for lowering and selection.
    Graph(Graph),
    /// A DAG for each block, for scheduling and emission. Emission does not copy a borrowed one.
    Dags(Cow<'f, dag::Function>),
    /// Machine instructions.
    Mir(mir::Function),
    /// Bytes. No pass has anything left to do.
    Code(Code),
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
            other => Err(other.mismatch("has been emitted already")),
        }
    }

    /// The machine function, if it has been emitted.
    pub fn into_mir(self) -> Result<mir::Function, dag::Error> {
        match self {
            Form::Mir(function) => Ok(function),
            other => Err(other.not_mir()),
        }
    }

    pub(super) fn mir_mut(&mut self) -> Result<&mut mir::Function, dag::Error> {
        match self {
            Form::Mir(function) => Ok(function),
            other => Err(other.not_mir()),
        }
    }

    fn not_mir(&self) -> dag::Error {
        match self {
            Form::Code(_) => self.mismatch("has been encoded already"),
            _ => self.mismatch("has not been emitted yet"),
        }
    }

    /// Its machine code, if it has been encoded.
    pub fn into_code(self) -> Result<Code, dag::Error> {
        match self {
            Form::Code(code) => Ok(code),
            other => Err(other.mismatch("has not been encoded yet")),
        }
    }

    /// What keeps its nodes from being emitted.
    pub(super) fn needs(&self) -> Needs {
        match self {
            Form::Graph(graph) => graph.needs(),
            Form::Dags(function) => function.needs(),
            Form::Mir(_) | Form::Code(_) => Needs::default(),
        }
    }

    /// Its share of a [batch](super::BATCH_NODES): its nodes or instructions, or for a tiny function
    /// as many as take the same memory.
    pub fn weight(&self) -> usize {
        const LEAST: usize = 64;
        LEAST.max(match self {
            Form::Graph(graph) => graph.store().node_count(),
            Form::Dags(function) => function.node_count(),
            Form::Mir(function) => function.instr_count(),
            Form::Code(_) => 0,
        })
    }

    /// Whether it belongs to no target yet.
    pub(super) fn is_portable(&self) -> bool {
        self.shell().machine().is_portable()
    }

    /// Its name and its processor.
    fn shell(&self) -> Cow<'_, mir::Function> {
        Cow::Borrowed(match self {
            Form::Graph(graph) => graph.shell(),
            Form::Dags(function) => function.shell(),
            Form::Mir(function) => function,
            Form::Code(code) => return Cow::Owned(mir::Function::new(&code.name, &code.subtarget)),
        })
    }

    fn mismatch(&self, why: &str) -> dag::Error {
        let kind = dag::ErrorKind::Invalid(format!("this function {why}"));
        dag::Error::in_function(&self.shell(), None, kind)
    }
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
