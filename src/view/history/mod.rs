//! Takes a function through the passes, and keeps what each leaves.

mod instrs;
mod nodes;

use dagmir_dag::{self as dag, Graph};
use dagmir_emitter::Explanations;
use dagmir_mir as mir;
use dagmir_targets::Target;

use super::Column;
use super::lineage::Lineage;
use crate::Error;
use crate::pipeline::{Context, Form, Pipeline};
pub(super) use instrs::Stage;

/// One function at each stage, with what links the stages. [`Section::of`](super::Section::of)
/// draws it.
#[derive(Debug)]
pub struct History {
    pub(super) columns: Vec<Column>,
    pub(super) target: Target,
    pub(super) nodes: Nodes,
    /// The generic MIR that it started from.
    pub(super) generic: Option<Stage>,
    pub(super) mir: Stage,
    pub(super) later: Vec<Stage>,
    pub(super) lineage: Lineage,
    /// Why it does not get as far as its columns.
    pub(super) failure: Option<String>,
}

/// The stages before MIR.
#[derive(Debug, Default)]
pub(super) struct Nodes {
    /// The DAGs that had to be lowered or selected.
    pub(super) input: Option<dag::Function>,
    pub(super) graphs: Vec<(Column, Graph)>,
    pub(super) emission: Option<(dag::Function, Explanations)>,
}

impl History {
    /// Runs the passes that `columns` need. It fails if the function cannot be emitted. What goes
    /// wrong with MIR only ends the history there, and is told on the page.
    pub fn record<'f>(
        pipeline: &mut Pipeline,
        function: impl Into<Form<'f>>,
        columns: &[Column],
        context: &dyn Context,
    ) -> Result<History, Error> {
        let mut history = match function.into() {
            form @ (Form::Mir(_) | Form::Code(_)) => {
                History::of_mir(pipeline, form.into_mir()?, context)
            }
            form => History::of_nodes(pipeline, form, context)?,
        };
        (history.columns, history.target) = (columns.into(), pipeline.target());
        if history.failure.is_none() && history.target.encoder.is_some() {
            history.failure = history.finish(pipeline, context).err();
        }
        Ok(history)
    }

    /// The function in [`Column::Mir`], whose timing a section can show.
    pub fn mir(&self) -> &mir::Function {
        &self.mir.function
    }

    /// The history of a function that has been emitted already.
    pub(super) fn new(
        function: mir::Function,
        emission: Option<(dag::Function, Explanations)>,
    ) -> History {
        let mut history = History {
            columns: Column::USUAL.into(),
            target: Target::of(function.machine()),
            nodes: Nodes { emission, ..Nodes::default() },
            generic: None,
            mir: Stage::new(Column::Mir, function),
            later: Vec::new(),
            lineage: Lineage::default(),
            failure: None,
        };
        history.link_emission();
        history.mir.link_registers(&mut history.lineage);
        history
    }
}
