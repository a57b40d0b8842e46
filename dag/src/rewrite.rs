//! Makes a function anew from an old one, node by node. Instruction selection works through this.

use dagmir_mir::{self as mir, Label, Run, Type};

use crate::function::{Graph, Origin};
use crate::graph::DagStart;
use crate::{
    Dag, DebugValue, Error, Function, Item, Location, Marks, Node, NodeId, Op, Operand, Step,
    ValueId,
};

/// Builds new DAGs for a function, one for each of its own and in the same order.
///
/// A handle that is not of the function that it should be of, old or new, may cause a panic.
#[derive(Debug)]
pub struct Rewriter<'a> {
    old: &'a Function,
    new: Function,
    start: DagStart,
    dags: Vec<Dag>,
}

impl<'a> Rewriter<'a> {
    /// Starts with all that `old` has beside its nodes.
    pub fn new(old: &'a Function) -> Rewriter<'a> {
        let graph = Graph {
            constants: old.graph.constants.clone(),
            locations: old.graph.locations.clone(),
            ..Graph::default()
        };
        let (shell, frame, items) = (old.shell.clone(), old.frame.clone(), old.items.clone());
        let start = graph.next_dag();
        Rewriter {
            old,
            new: Function { shell, frame, items, graph, flow: old.flow.clone() },
            start,
            dags: Vec::new(),
        }
    }

    /// The new function's [shell](Function::shell).
    pub fn shell(&mut self) -> &mut mir::Function {
        &mut self.new.shell
    }

    /// Adds a node that comes from the old node `origin`, whose place in the source it takes.
    /// `describe` is given a bare node, to set its flags, marks, memory, chain and glue.
    pub fn add(
        &mut self,
        origin: NodeId,
        op: Op,
        types: &[Type],
        operands: &[Operand],
        describe: impl FnOnce(&mut Node),
    ) -> NodeId {
        let (old, graph) = (&self.old[origin], &mut self.new.graph);
        let mut node = Node::new(op);
        (node.order, node.debug_location) = (old.order, old.debug_location);
        describe(&mut node);
        node.marks -= Marks::ATTACHMENTS | Marks::DEBUG_VALUES | Marks::CLONED;
        if let Some(glue) = node.glue {
            graph.nodes[glue.index()].marks |= Marks::GLUE;
        }
        let label = Label::number(graph.nodes.len() as u32);
        let origin = Origin { label, ..self.old.graph.origins[origin.index()] };
        let id = graph.add_node(node, origin, types);
        graph.set_operands(id, operands.iter().copied());
        id
    }

    /// Gives a new node the names and the attachments of an old one.
    pub fn inherit(&mut self, heir: NodeId, from: NodeId) {
        let graph = &mut self.new.graph;
        for (old, new) in self.old[from].results().zip(graph.nodes[heir.index()].results()) {
            let first = self.old.value_name(old).filter(|_| self.old[from].result(0) == Some(old));
            if let Some(name) = first.or(self.old.graph.result_names.get(&old).copied()) {
                graph.set_name(new, name);
            }
        }
        if let Some(attachments) = self.old.attachments(from) {
            graph.attachments.insert(heir, attachments.clone());
            graph.nodes[heir.index()].marks |= Marks::ATTACHMENTS;
        }
    }

    /// The results of a new node.
    pub fn results(&self, node: NodeId) -> impl Iterator<Item = ValueId> + use<> {
        self.new[node].results()
    }

    /// Ends the DAG that takes the place of `old`. `heir` and `location` say what has become of
    /// its nodes and values. With `keep_schedule`, every node must have an heir.
    pub fn close(
        &mut self,
        old: &Dag,
        keep_schedule: bool,
        heir: impl Fn(NodeId) -> Option<NodeId>,
        location: impl Fn(ValueId) -> Location,
    ) -> Result<(), Error> {
        let graph = &mut self.new.graph;
        for value in self.old.debug_values(old) {
            for place in &mut graph.locations[value.locations.range()] {
                if let Location::Value(value) = *place {
                    *place = location(value);
                }
            }
            let after = self.old.graph.debug_after[value.after.range()].iter();
            let after = Run::append(&mut graph.debug_after, after.filter_map(|&node| heir(node)));
            graph.debug_values.push(DebugValue { after, ..*value });
        }
        graph.debug_labels.extend(self.old.debug_labels(old));
        let mut dag = match graph.close_dag(self.start, old.block, &self.new.shell) {
            Ok(dag) => dag,
            Err((kind, node, _)) => {
                return Err(Error::at_nodes(&self.new, old.block, [node], kind));
            }
        };
        let step = |step: Step| match step {
            Step::Node(node) => heir(node).map(Step::Node),
            Step::Clone(node) => heir(node).map(Step::Clone),
            other => Some(other),
        };
        let steps = self.old.schedule(old).map(step);
        if keep_schedule && old.is_scheduled() && steps.clone().all(|step| step.is_some()) {
            graph.set_schedule(&mut dag, steps.flatten());
        }
        self.start = graph.next_dag();
        self.dags.push(dag);
        Ok(())
    }

    /// The new function.
    ///
    /// # Panics
    /// If a DAG has not been closed.
    pub fn finish(mut self) -> Function {
        let mut dags = self.dags.into_iter();
        for item in &mut self.new.items {
            if let Item::Dag(dag) = item {
                *dag = dags.next().expect("every DAG has been closed");
            }
        }
        self.new
    }
}
