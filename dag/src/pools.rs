//! Puts DAGs together, and works out what follows from their edges.

use dagmir_core::Signature;
use dagmir_mir::{BlockId, Constant, Label, LabelKind, Run, Symbol, Type};
use rustc_hash::FxHashMap;

use crate::function::{Origin, Pools};
use crate::{
    ConstantId, Dag, DebugFlags, ErrorKind, Location, Marks, Node, NodeId, Operand, SignatureId,
    Use, ValueId, ValueInfo,
};

/// Where in each pool a DAG begins.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DagStart {
    pub(crate) node: usize,
    pub(crate) value: usize,
    debug_value: usize,
    debug_label: usize,
}

/// A fault in the shape of a DAG: its kind, the node, and another that is involved.
pub(crate) type Flaw = (ErrorKind, NodeId, Option<NodeId>);

impl Pools {
    pub(crate) fn next_dag(&self) -> DagStart {
        DagStart {
            node: self.nodes.len(),
            value: self.values.len(),
            debug_value: self.debug_values.len(),
            debug_label: self.debug_labels.len(),
        }
    }

    /// Adds a node with no operands yet.
    #[inline(always)]
    pub(crate) fn add_node(&mut self, mut node: Node, origin: Origin, types: &[Type]) -> NodeId {
        let id = NodeId::from_index(self.nodes.len());
        node.results = Run::new(self.values.len()..self.values.len() + types.len());
        for &ty in types {
            self.values.push(ValueInfo { ty, node: id, uses: Run::default() });
        }
        self.nodes.push(node);
        self.has_named_nodes |= matches!(origin.label.kind(), LabelKind::Name(_));
        self.origins.push(origin);
        id
    }

    /// A node's first result is named by naming the node.
    pub(crate) fn set_name(&mut self, value: ValueId, name: Symbol) {
        let node = self.values[value.index()].node;
        match self.nodes[node.index()].result(0) == Some(value) {
            true => self.origins[node.index()].label = Label::name(name),
            false => _ = self.result_names.insert(value, name),
        }
        self.has_named_nodes = true;
    }

    #[inline(always)]
    pub(crate) fn set_operands(&mut self, id: NodeId, operands: impl IntoIterator<Item = Operand>) {
        let start = self.operands.len();
        operands.into_iter().for_each(|operand| self.operands.push(operand));
        self.nodes[id.index()].operands = Run::new(start..self.operands.len());
    }

    pub(crate) fn add_constant(&mut self, constant: Constant) -> ConstantId {
        self.add_variant(constant, 0)
    }

    pub(crate) fn add_signature(&mut self, signature: &Signature) -> SignatureId {
        let known = self.signatures.get_index_of(signature);
        SignatureId::from_index(
            known.unwrap_or_else(|| self.signatures.insert_full(signature.clone()).0),
        )
    }

    pub(crate) fn add_variant(&mut self, constant: Constant, variant: u32) -> ConstantId {
        ConstantId::from_index(self.constants.insert_full((constant, variant)).0)
    }

    #[inline]
    pub(crate) fn operands_of(&self, node: &Node) -> &[Operand] {
        &self.operands[node.operands.range()]
    }

    #[inline]
    pub(crate) fn predecessors(&self, node: &Node) -> impl Iterator<Item = NodeId> {
        let producers =
            self.operands[node.operands.range()].iter().filter_map(|operand| match *operand {
                Operand::Value(value) => Some(self.values[value.index()].node),
                Operand::Chain(node) => Some(node),
                _ => None,
            });
        producers.chain(node.chain).chain(node.glue)
    }

    /// Makes a DAG of everything that was added since `start`.
    pub(crate) fn close_dag(&mut self, start: DagStart, block: BlockId) -> Result<Dag, Flaw> {
        let mut dag = self.bare_dag(start, block);
        self.order.extend(dag.nodes());
        for node in &self.nodes[start.node..] {
            let read = self.operands[node.operands.range()].iter().filter_map(Operand::as_value);
            read.for_each(|value| self.values[value.index()].count_use());
        }
        self.link_uses(start);
        for user in dag.nodes() {
            let node = &self.nodes[user.index()];
            if let Some(producer) = node.glue.filter(|_| !node.marks.contains(Marks::DEAD)) {
                self.link_glue(producer, user)?;
            }
        }
        let is_sorted =
            |id: NodeId| self.predecessors(&self.nodes[id.index()]).all(|earlier| earlier < id);
        dag.is_sorted = dag.nodes().all(is_sorted);
        if !dag.is_sorted {
            self.refuse_cycles(&dag)?;
        }
        Ok(dag)
    }

    /// The same for nodes that are sorted, and whose glue and uses the caller links.
    #[inline]
    pub(crate) fn bare_dag(&mut self, start: DagStart, block: BlockId) -> Dag {
        let dag = Dag {
            block,
            nodes: Run::new(start.node..self.nodes.len()),
            debug_values: Run::new(start.debug_value..self.debug_values.len()),
            debug_labels: Run::new(start.debug_label..self.debug_labels.len()),
            schedule: None,
            is_sorted: true,
        };
        if !dag.debug_values.is_empty() {
            self.link_debug_values(&dag);
        }
        dag
    }

    /// Lists the uses of each value since `start`, newest user first. They have been counted.
    pub(crate) fn link_uses(&mut self, start: DagStart) {
        let mut end = self.uses.len();
        for value in &mut self.values[start.value..] {
            end += std::mem::replace(&mut value.uses, Run::new(end..end)).len();
        }
        self.uses.resize(end, Use { user: NodeId::from_index(0), position: 0 });
        let (operands, values, uses) = (&self.operands[..], &mut self.values[..], &mut *self.uses);
        for (index, node) in self.nodes.iter().enumerate().skip(start.node).rev() {
            for (position, operand) in operands[node.operands.range()].iter().enumerate() {
                if let Operand::Value(value) = operand {
                    let info = &mut values[value.index()];
                    uses[info.uses.range().end] =
                        Use { user: NodeId::from_index(index), position: position as u32 };
                    info.count_use();
                }
            }
        }
    }

    /// Lists the debug values that wait for each node, oldest first.
    fn link_debug_values(&mut self, dag: &Dag) {
        let first_node = dag.nodes.range().start;
        self.waiting_runs.resize(self.nodes.len(), Run::default());
        let Pools { values, debug_values, locations, debug_after, waiting_runs, waiting, .. } =
            self;
        let waits = || {
            let all = debug_values[dag.debug_values.range()].iter().zip(0..);
            all.filter(|(value, _)| !value.flags.contains(DebugFlags::IN_ORDER)).flat_map(
                |(value, position)| {
                    let producers =
                        locations[value.locations.range()].iter().filter_map(|at| match at {
                            Location::Value(value) => Some(values[value.index()].node),
                            _ => None,
                        });
                    let nodes = producers.chain(debug_after[value.after.range()].iter().copied());
                    nodes.map(move |node| (node.index() - first_node, position))
                },
            )
        };
        group(waits, &mut waiting_runs[first_node..], waiting);
        for (node, run) in self.nodes.iter_mut().zip(&self.waiting_runs).skip(first_node) {
            node.marks.set(Marks::DEBUG_VALUES, !run.is_empty());
        }
    }

    #[inline]
    pub(crate) fn link_glue(&mut self, producer: NodeId, user: NodeId) -> Result<(), Flaw> {
        let other = self.nodes[producer.index()].glued_user.replace(user);
        other.map_or(Ok(()), |other| Err((ErrorKind::GlueUsedTwice, user, Some(other))))
    }

    fn refuse_cycles(&self, dag: &Dag) -> Result<(), Flaw> {
        let predecessors = |id: NodeId| self.predecessors(&self.nodes[id.index()]);
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }
        let first = dag.nodes.range().start;
        let mut visits = vec![Visit::New; dag.nodes.len()];
        let mut path = Vec::new();
        for root in dag.nodes() {
            let mut next = Some(root);
            while let Some(id) = next {
                match visits[id.index() - first] {
                    Visit::Done => {}
                    Visit::Open => {
                        let user = path.last().map(|(user, _)| *user).filter(|&user| user != id);
                        return Err((ErrorKind::Cycle, id, user));
                    }
                    Visit::New => {
                        visits[id.index() - first] = Visit::Open;
                        path.push((id, predecessors(id)));
                    }
                }
                next = None;
                while let (None, Some((id, rest))) = (next, path.last_mut()) {
                    next = rest.next();
                    if next.is_none() {
                        visits[id.index() - first] = Visit::Done;
                        path.pop();
                    }
                }
            }
        }
        Ok(())
    }

    /// Puts the uses of a node's results in the order of `users`. Any others come last.
    pub(crate) fn order_uses(&mut self, id: NodeId, users: Vec<NodeId>) {
        let ranks: FxHashMap<NodeId, usize> =
            users.iter().copied().zip(0..users.len()).rev().collect();
        for value in self.nodes[id.index()].results() {
            let uses = &mut self.uses[self.values[value.index()].uses.range()];
            uses.sort_by_key(|entry| ranks.get(&entry.user).copied().unwrap_or(usize::MAX));
        }
        self.stated_users.insert(id, Run::append(&mut self.users, users));
    }
}

/// Appends `entries` to `pool` grouped by their key, in order, and points each key's run at them.
fn group<T: Copy, I: Iterator<Item = (usize, T)>>(
    entries: impl Fn() -> I,
    runs: &mut [Run],
    pool: &mut Vec<T>,
) {
    let mut filler = None;
    entries().for_each(|(key, entry)| {
        let run = &mut runs[key];
        (*run, filler) = (Run::new(0..run.len() + 1), Some(entry));
    });
    let Some(filler) = filler else { return };
    let mut end = pool.len();
    for run in runs.iter_mut() {
        end += std::mem::replace(run, Run::new(end..end)).len();
    }
    pool.resize(end, filler);
    entries().for_each(|(key, entry)| {
        let run = &mut runs[key];
        let filled = run.range();
        pool[filled.end] = entry;
        *run = Run::new(filled.start..filled.end + 1);
    });
}
