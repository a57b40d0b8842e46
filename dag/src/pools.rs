//! Puts DAGs together, and works out what follows from their edges.

use dagmir_core::Signature;
use dagmir_mir::machine::Opcode;
use dagmir_mir::{
    self as mir, BlockId, Constant, InstrFlags, Label, LabelKind, MemFlags, Reg, Run, Symbol, Type,
};
use rustc_hash::FxHashMap;

use crate::function::{Origin, Pools};
use crate::{
    ConstantId, Dag, ErrorKind, Location, Marks, Node, NodeId, Op, Operand, SignatureId, Use,
    ValueId, ValueInfo,
};

/// Where in each pool a DAG begins.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DagStart {
    pub(crate) node: usize,
    value: usize,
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
    pub(crate) fn add_node(&mut self, mut node: Node, origin: Origin, types: &[Type]) -> NodeId {
        let id = NodeId::from_index(self.nodes.len());
        let values = types.iter().map(|&ty| ValueInfo {
            ty,
            node: id,
            uses: Run::default(),
            destination: Reg::NONE,
            has_other_destinations: false,
        });
        node.results = Run::append(&mut self.values, values);
        self.nodes.push(node);
        self.order.push(id);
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

    pub(crate) fn set_operands(&mut self, id: NodeId, operands: impl IntoIterator<Item = Operand>) {
        self.nodes[id.index()].operands = Run::append(&mut self.operands, operands);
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
    pub(crate) fn close_dag(
        &mut self,
        start: DagStart,
        block: BlockId,
        shell: &mir::Function,
    ) -> Result<Dag, Flaw> {
        let dag = Dag {
            block,
            nodes: Run::new(start.node..self.nodes.len()),
            debug_values: Run::new(start.debug_value..self.debug_values.len()),
            debug_labels: Run::new(start.debug_label..self.debug_labels.len()),
            is_sorted: false,
            schedule: None,
        };
        self.sum_up_nodes(&dag, shell);
        self.link_uses(&dag, start.value);
        self.link_debug_values(&dag);
        self.link_glue(&dag)?;
        let is_sorted = dag.nodes().all(|id| {
            let node = &self.nodes[id.index()];
            self.predecessors(node).all(|earlier| earlier < id)
                && node.glue.is_none_or(|glue| glue.index() + 1 == id.index())
                && !node.marks.contains(Marks::DEAD)
        });
        if !is_sorted {
            self.refuse_cycles(&dag)?;
        }
        Ok(Dag { is_sorted, ..dag })
    }

    /// Notes in each node what would otherwise take a look elsewhere.
    fn sum_up_nodes(&mut self, dag: &Dag, shell: &mir::Function) {
        for index in dag.nodes.range() {
            let is_token = |glue: NodeId| {
                self.nodes[glue.index()].op == Op::Instr(Opcode::CONVERGENCECTRL_GLUE)
            };
            let reads_token = self.nodes[index].glue.is_some_and(is_token);
            let node = &mut self.nodes[index];
            let has_more = reads_token
                || node.marks.contains(Marks::ATTACHMENTS)
                || node.flags.contains(InstrFlags::NO_MERGE);
            node.kind = if has_more { 0 } else { node.op.number() as u32 };
            let flags: MemFlags =
                shell.memory(node.memory).iter().map(|access| access.flags).collect();
            node.marks.set(Marks::LOADS, flags.contains(MemFlags::LOAD));
            node.marks.set(Marks::STORES, flags.contains(MemFlags::STORE));
        }
    }

    /// Lists each value's uses, newest user first.
    fn link_uses(&mut self, dag: &Dag, first_value: usize) {
        let Pools { nodes, operands, values, uses, .. } = self;
        let all_uses = || {
            dag.nodes().rev().flat_map(|user| {
                let operands = operands[nodes[user.index()].operands.range()].iter().zip(0..);
                operands.filter_map(move |(operand, position)| {
                    Some((operand.as_value()?.index() - first_value, Use { user, position }))
                })
            })
        };
        let mut runs =
            values[first_value..].iter_mut().map(|value| &mut value.uses).collect::<Vec<_>>();
        group(all_uses, &mut runs, uses);
        // The newest comes first in use order, and so is noted last.
        for copy in nodes[dag.nodes.range()].iter().filter(|node| node.op == Op::CopyToReg) {
            if let Some((value, to)) = copied(&operands[copy.operands.range()]) {
                let info = &mut values[value.index()];
                let had_virtual = info.destination.virt().is_some();
                info.has_other_destinations |= had_virtual && to.virt().is_some();
                if !had_virtual || to.virt().is_some() {
                    info.destination = to;
                }
            }
        }
    }

    /// Lists the debug values that wait for each node, oldest first.
    fn link_debug_values(&mut self, dag: &Dag) {
        if dag.debug_values.is_empty() {
            return;
        }
        let first_node = dag.nodes.range().start;
        self.waiting_runs.resize(self.nodes.len(), Run::default());
        let Pools { values, debug_values, locations, debug_after, waiting_runs, waiting, .. } =
            self;
        let waits = || {
            debug_values[dag.debug_values.range()].iter().zip(0..).flat_map(|(value, position)| {
                let producers =
                    locations[value.locations.range()].iter().filter_map(|at| match at {
                        Location::Value(value) => Some(values[value.index()].node),
                        _ => None,
                    });
                let nodes = producers.chain(debug_after[value.after.range()].iter().copied());
                nodes.map(move |node| (node.index() - first_node, position))
            })
        };
        group(waits, &mut waiting_runs[first_node..].iter_mut().collect::<Vec<_>>(), waiting);
        for (node, run) in self.nodes.iter_mut().zip(&self.waiting_runs).skip(first_node) {
            node.marks.set(Marks::DEBUG_VALUES, !run.is_empty());
        }
    }

    fn link_glue(&mut self, dag: &Dag) -> Result<(), Flaw> {
        for user in dag.nodes() {
            let node = &self.nodes[user.index()];
            let Some(producer) = node.glue.filter(|_| !node.marks.contains(Marks::DEAD)) else {
                continue;
            };
            if let Some(other) = self.nodes[producer.index()].glued_user.replace(user) {
                return Err((ErrorKind::GlueUsedTwice, user, Some(other)));
            }
        }
        Ok(())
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
            let copies = uses
                .iter()
                .map(|at| &self.nodes[at.user.index()])
                .filter(|user| user.op == Op::CopyToReg);
            let copies = copies.filter_map(|copy| copied(&self.operands[copy.operands.range()]));
            let own = copies.filter(|&(source, _)| source == value);
            if let Some((_, to)) = own.min_by_key(|(_, to)| to.phys().is_some()) {
                self.values[value.index()].destination = to;
            }
        }
        self.stated_users.insert(id, users);
    }
}

/// The value and the register of a `CopyToReg` with these operands.
fn copied(operands: &[Operand]) -> Option<(ValueId, Reg)> {
    let [to, from] = operands else { return None };
    Some((from.as_value()?, to.as_reg().filter(|to| !to.is_none())?))
}

/// Appends `entries` to `pool` grouped by their key, in order, and points each key's run at them.
fn group<T: Copy, I: Iterator<Item = (usize, T)>>(
    entries: impl Fn() -> I,
    runs: &mut [&mut Run],
    pool: &mut Vec<T>,
) {
    let Some((_, filler)) = entries().next() else { return };
    for (key, _) in entries() {
        *runs[key] = Run::new(0..runs[key].len() + 1);
    }
    let mut end = pool.len();
    for run in runs.iter_mut() {
        end += std::mem::replace(*run, Run::new(end..end)).len();
    }
    pool.resize(end, filler);
    for (key, entry) in entries() {
        let filled = runs[key].range();
        pool[filled.end] = entry;
        *runs[key] = Run::new(filled.start..filled.end + 1);
    }
}
