//! Keeps functions as they were built, and shows them at any stage.

use dagmir_dag::{self as dag, Graph};
use dagmir_select::Rules;
use dagmir_targets::Target;

use super::{Described, MOST_KEPT_NODES, Module};
use crate::Error;
use crate::pipeline::{Form, Lent, Pass};

/// The first functions of a module before any pass, by position.
#[derive(Clone, Default)]
pub(super) struct Built(Vec<Kept>);

#[derive(Clone)]
struct Kept {
    function: Form<'static>,
    /// The module's own rules when it was defined.
    rules: Option<Rules>,
    /// Its nodes, and those of the functions before it.
    nodes: usize,
}

impl Built {
    /// Keeps a copy of the function that is to be at this position.
    pub(super) fn keep(&mut self, position: usize, graph: &Graph, rules: &Option<Rules>) {
        self.0.truncate(position);
        let nodes = self.nodes() + graph.store().node_count();
        if nodes <= MOST_KEPT_NODES && self.0.len() == position {
            self.0.push(Kept { function: graph.clone().into(), rules: rules.clone(), nodes });
        }
    }

    pub(super) fn of(portable: &[dag::Function]) -> Built {
        let mut nodes = 0;
        let keep = |function: &dag::Function| {
            nodes += function.node_count();
            let kept = || Kept { function: function.clone().into(), rules: None, nodes };
            (nodes <= MOST_KEPT_NODES).then(kept)
        };
        Built(portable.iter().map_while(keep).collect())
    }

    fn nodes(&self) -> usize {
        self.0.last().map_or(0, |it| it.nodes)
    }
}

impl Module {
    /// The text of each function after the passes up to `last`.
    pub(crate) fn snapshots(
        &self,
        chosen: Option<Target>,
        last: Option<Pass>,
    ) -> Result<Vec<String>, Error> {
        self.expect_dags()?;
        let is_portable = self.target.machine.is_portable();
        match chosen {
            Some(other) if !std::ptr::eq(other.machine, self.target.machine) => {
                return self.for_target(other)?.snapshots(None, last);
            }
            _ if is_portable && last.is_some() => return Err(Error::NoTarget),
            _ => {}
        }
        let (mut pipeline, debug_info) = (Lent::new(self.target), self.debug.borrow().finished());
        pipeline.subtarget = Some(self.subtarget.clone());
        let text = |(position, function): (usize, &dag::Function)| {
            let form = match self.built.0.get(position) {
                _ if last >= Some(Pass::Schedule) => function.into(),
                Some(kept) => {
                    kept.rules.iter().for_each(|rules| pipeline.set_rules(rules));
                    kept.function.clone()
                }
                None if is_portable || last == Some(Pass::Select) => function.into(),
                None => {
                    let why = format!(
                        "has no earlier stages: a module keeps those of {MOST_KEPT_NODES} nodes"
                    );
                    return Err(Error::Symbol { name: function.shell().name().into(), why });
                }
            };
            pipeline.snapshot(form, last, &Described(&self.globals, debug_info.as_ref()))
        };
        self.functions.iter().enumerate().map(text).collect()
    }
}
