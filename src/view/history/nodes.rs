//! Follows nodes through lowering, selection, freezing and emission.
//!
//! A graph's nodes keep their handles from pass to pass, and each new one has a cause.

use std::collections::HashMap;
use std::iter::successors;

use dagmir_dag::{self as dag, Counterparts, Graph, NodeId, Op, ValueId};
use dagmir_mir::VReg;

use super::History;
use super::instrs::defined_by;
use crate::Error;
use crate::pipeline::{Context, Form, Pass, Pipeline};
use crate::view::Column;
use crate::view::lineage::{Key, Lineage};

impl History {
    pub(super) fn of_nodes(
        pipeline: &mut Pipeline,
        form: Form<'_>,
        context: &dyn Context,
    ) -> Result<History, Error> {
        let is_due = |pass| pipeline.has_work(pass, &form);
        if !is_due(Pass::Lower) && !is_due(Pass::Select) {
            return History::of_selected(pipeline, form, context);
        }
        let input = if let Form::Dags(dags) = &form { Some(dags.as_ref().clone()) } else { None };
        let mut graph = form.into_graph()?;
        graph.record_causes();
        let (mut graphs, mut form) = (vec![(Column::Input, graph.clone())], Form::Graph(graph));
        let mut choices = Vec::new();
        for (pass, column) in [(Pass::Lower, Column::Lower), (Pass::Select, Column::Select)] {
            if !pipeline.has_work(pass, &form) {
                continue;
            }
            let mut graph;
            if pass == Pass::Select {
                graph = form.into_graph()?;
                choices = pipeline.selector()?.explain(&mut graph, context.globals())?;
            } else {
                graph = pipeline.run(form, pass..=pass, context)?.into_graph()?;
            }
            graphs.push((column, graph.clone()));
            form = graph.into();
        }
        let (dags, counterparts) = form.into_graph()?.freeze_with_counterparts()?;
        let mut history = History::of_selected(pipeline, dags.into(), context)?;

        for (before, after) in graphs.iter().zip(&graphs[1..]) {
            let made = link_pass(&mut history.lineage, before, after);
            for choice in choices.iter().filter(|_| after.0 == Column::Select) {
                let key = |node| Key::node(before.0, node);
                history.lineage.choice(choice, key, &made[choice.root.index()]);
            }
        }
        history.link_freezing(&graphs[graphs.len() - 1], &counterparts);
        if let Some(dags) = &input {
            copies(dags).for_each(|(node, reg)| {
                history.lineage.link(Key::node(Column::Input, node), Key::register(reg));
            });
            graphs.remove(0);
        }
        (history.nodes.input, history.nodes.graphs) = (input, graphs);
        Ok(history)
    }

    fn of_selected(
        pipeline: &mut Pipeline,
        form: Form<'_>,
        context: &dyn Context,
    ) -> Result<History, Error> {
        let dags = pipeline.run(form, Pass::Schedule..=Pass::Schedule, context)?.into_dags()?;
        let (function, explanations) = pipeline.emitter().explain(&dags)?;
        Ok(History::new(function, Some((dags, explanations))))
    }

    /// The copies, `PHI`s and live-ins that freezing adds descend from the value that they carry.
    fn link_freezing(&mut self, (column, graph): &(Column, Graph), counterparts: &Counterparts) {
        let Some((dags, explanations)) = &self.nodes.emission else { return };
        let mut is_own = vec![false; dags.node_count()];
        for (old, new) in graph.all_nodes().filter_map(|it| Some((it, counterparts.node(it)?))) {
            self.lineage.link(Key::node(*column, old), Key::node(Column::Dag, new));
            is_own[new.index()] = true;
        }
        let values = (0..graph.store().value_count()).map(ValueId::from_index);
        let carrier = |value| Some((counterparts.register(value)?, graph.store()[value].node));
        let carried: HashMap<VReg, NodeId> = values.filter_map(carrier).collect();
        let added = copies(dags).filter(|(node, _)| !is_own[node.index()]);
        let added = added.map(|(node, reg)| (reg, Key::node(Column::Dag, node)));
        let mir = &self.mir;
        let unasked = mir.function.all_instrs().filter(|&id| explanations.origin(id).is_none());
        let unasked =
            unasked.flat_map(|id| defined_by(&mir.function, id).map(move |reg| (reg, mir.key(id))));
        for (reg, child) in added.chain(unasked) {
            if let Some(&node) = carried.get(&reg) {
                self.lineage.link(Key::node(*column, node), child);
            }
        }
    }

    pub(super) fn link_emission(&mut self) {
        let Some((dags, explanations)) = &self.nodes.emission else { return };
        let (lineage, mir) = (&mut self.lineage, &self.mir.function);
        let key = |node| Key::node(Column::Dag, node);
        for id in mir.all_instrs() {
            if let Some(node) = explanations.origin(id) {
                lineage.link(key(node), self.mir.key(id));
            }
            if let Some(reason) = explanations.copy_reason(id) {
                lineage.note([self.mir.key(id)], format!("A copy, because {reason}."));
            }
        }
        let values = (0..dags.value_count()).map(ValueId::from_index);
        let homes =
            values.filter_map(|it| Some((dags[it].node, explanations.register(it)?.virt()?)));
        for (node, reg) in homes.chain(copies(dags)) {
            lineage.link(key(node), Key::register(reg));
        }
        for narrowing in explanations.narrowings() {
            let [from, to] = [narrowing.from, narrowing.to].map(|it| mir.machine().class_name(it));
            let (reason, reg) = (&narrowing.reason, mir.reg_text(narrowing.reg));
            let user = reason.node.map_or(String::new(), |node| {
                format!(" for {} = {}", dags.node_name(node), dags.op_name(dags[node].op))
            });
            let keys = reason.node.map(key).into_iter().chain([Key::register(narrowing.reg)]);
            let text = format!("{reg} was narrowed from `{from}` to `{to}`{user}: {reason}.");
            lineage.note(keys, text);
        }
    }
}

/// Links what a pass has left to what it was given. By old node, gives those that were made for it.
fn link_pass(
    lineage: &mut Lineage,
    (old_column, before): &(Column, Graph),
    (new_column, after): &(Column, Graph),
) -> Vec<Vec<Key>> {
    let (old_key, new_key) = (|it| Key::node(*old_column, it), |it| Key::node(*new_column, it));
    let old_count = before.store().node_count();
    let mut made = vec![Vec::new(); old_count];
    for id in (0..after.store().node_count()).map(NodeId::from_index) {
        // A file's copies are in its column, though thawing has replaced them.
        let was_there =
            id.index() < old_count && (*old_column == Column::Input || is_present(before, id));
        if was_there {
            let heirs = after.store()[id].results().map(|it| after.store()[after.resolve(it)].node);
            for heir in heirs.chain([id]).filter(|&heir| is_present(after, heir)) {
                lineage.link(old_key(id), new_key(heir));
            }
        } else if is_present(after, id)
            && let Some(cause) =
                successors(Some(id), |&it| after.cause(it)).find(|it| it.index() < old_count)
        {
            lineage.link(old_key(cause), new_key(id));
            made[cause.index()].push(new_key(id));
        }
    }
    made
}

fn is_present(graph: &Graph, node: NodeId) -> bool {
    let is_register = |value| graph.is_register(value) && graph.resolve(value) == value;
    graph.is_linked(node) || graph.store()[node].result(0).is_some_and(is_register)
}

/// The nodes that copy to or from a virtual register.
fn copies(dags: &dag::Function) -> impl Iterator<Item = (NodeId, VReg)> {
    let all = dags.dags().flat_map(|dag| dag.nodes());
    all.filter(|&id| matches!(dags[id].op, Op::CopyToReg | Op::CopyFromReg))
        .filter_map(|id| Some((id, dags.operands(&dags[id]).first()?.as_reg()?.virt()?)))
}
