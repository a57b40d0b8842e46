//! Copies a graph's nodes into a DAG, with the chains and the copies that they need there.

use dagmir_mir::{Label, Run, VReg};

use super::Freezer;
use crate::function::Origin;
use crate::graph::{Effect, read};
use crate::pools::Flaw;
use crate::{Marks, Node, NodeId, Op, Operand, ValueId, ValueInfo};

impl Freezer<'_> {
    #[inline(always)]
    pub(super) fn node(&mut self, id: NodeId) -> Result<(), Flaw> {
        let (graph, old) = (self.graph, &self.graph.store[id]);
        let (effect, origin) = (graph.effect(id), &graph.store.pools.origins[id.index()]);
        let operands = self.operands(graph.store.operands(old), origin);
        let chain = match effect {
            Effect::None => None,
            Effect::Reads => self.last_write,
            Effect::Writes => self.after_reads(origin),
        };
        let (new, first) = (NodeId::from_index(self.pools.nodes.len()), self.pools.values.len());
        let glue = old.glue.and_then(|glue| self.nodes[glue.index()]);
        let mut marks = old.marks & Marks::DIVERGENT;
        marks.set(Marks::CHAIN, effect != Effect::None);
        let results = Run::new(first..first + old.result_count());
        self.add(Node { marks, chain, glue, glued_user: None, operands, results, ..*old }, origin);
        self.nodes[id.index()] = Some(new);
        for value in old.results() {
            self.add_value(value, new);
        }
        if let Some(glue) = glue {
            self.pools.nodes[glue.index()].marks |= Marks::GLUE;
            self.pools.link_glue(glue, new)?;
        }
        match effect {
            Effect::None => {}
            Effect::Reads => self.reads.push(new),
            Effect::Writes => self.last_write = Some(new),
        }
        if let Op::CopyToReg | Op::CopyFromReg = old.op
            && let Some(reg) = graph.store.operands(old).first().and_then(|it| it.as_reg()?.virt())
            && let Some(value) = old.result(0).or(graph.operands(id).find_map(|it| it.as_value()))
        {
            self.classify(reg, value);
        }
        if graph.store.has_named_nodes() || !graph.store.pools.attachments.is_empty() {
            self.copy_rarities(id, new);
        }
        let precedes_invoke = !self.invokes.is_empty() && {
            let invoke = &mut self.invokes[graph.block_of(id).index()];
            invoke.take_if(|call| *call == id);
            invoke.is_some()
        };
        for (value, result) in old.result_indices().zip(first..) {
            if let Some(reg) = self.registers[value] {
                self.copy_to(reg, ValueId::from_index(result), (old, origin), precedes_invoke);
            }
        }
        Ok(())
    }

    /// The operands as this DAG has them. Copies for the values of others come first.
    #[inline(always)]
    fn operands(&mut self, old: &[Operand], origin: &Origin) -> Run {
        let first = self.pools.operands.len();
        self.pools.operands.extend_from_slice(old);
        for (operand, position) in old.iter().zip(first..) {
            if let Operand::Value(value) = *operand {
                let value = self.graph.resolve(value);
                let local = self.in_this_dag(value).unwrap_or_else(|| self.copy_in(value, origin));
                self.pools.values[local.index()].count_use();
                self.pools.operands[position] = Operand::Value(local);
            }
        }
        Run::new(first..first + old.len())
    }

    #[inline(never)]
    fn copy_rarities(&mut self, id: NodeId, new: NodeId) {
        let graph = self.graph;
        if let Some(attachments) = graph.store.attachments(id) {
            self.pools.nodes[new.index()].marks |= Marks::ATTACHMENTS;
            self.pools.attachments.insert(new, attachments.clone());
        }
        let results = self.pools.nodes[new.index()].results();
        for (value, result) in graph.store[id].results().zip(results) {
            if let Some(name) = graph.name_of(value) {
                self.pools.set_name(result, name);
            }
        }
    }

    /// The chain for a node that has to follow everything so far.
    #[inline(always)]
    fn after_reads(&mut self, origin: &Origin) -> Option<NodeId> {
        if self.reads.len() < 2 {
            return self.reads.pop().or(self.last_write);
        }
        let chains = self.reads.drain(..).map(Operand::Chain);
        let operands = Run::append(&mut self.pools.operands, chains);
        let node = Node { marks: Marks::CHAIN, operands, ..self.blank(Op::TokenFactor) };
        Some(self.add(node, origin))
    }

    #[inline(always)]
    pub(super) fn in_this_dag(&self, value: ValueId) -> Option<ValueId> {
        self.local[value.index()].filter(|local| local.index() >= self.start.value)
    }

    #[inline(never)]
    fn copy_in(&mut self, value: ValueId, origin: &Origin) -> ValueId {
        let store = &self.graph.store;
        let marks = store[store[value].node].marks & Marks::DIVERGENT;
        let (reg, first) = (self.register(value), self.pools.operands.len());
        self.pools.operands.push(read(reg));
        let (node, operands) = (self.blank(Op::CopyFromReg), Run::new(first..first + 1));
        let new =
            self.add(Node { marks, operands, results: node.results.longer(), ..node }, origin);
        self.add_value(value, new)
    }

    #[inline(always)]
    fn copy_to(&mut self, reg: VReg, value: ValueId, (old, origin): (&Node, &Origin), reads: bool) {
        let first = self.pools.operands.len();
        self.pools.operands.extend_from_slice(&[read(reg), Operand::Value(value)]);
        self.pools.values[value.index()].count_use();
        let copy = Node {
            order: old.order,
            debug_location: old.debug_location,
            marks: if reads { Marks::CHAIN } else { Marks::empty() },
            operands: Run::new(first..first + 2),
            ..self.blank(Op::CopyToReg)
        };
        let copy = self.add(copy, origin);
        if reads {
            self.reads.push(copy);
        }
    }

    /// A node whose results, if it gains any, are the next values.
    #[inline(always)]
    fn blank(&self, op: Op) -> Node {
        let next = self.pools.values.len();
        Node { results: Run::new(next..next), ..Node::new(op) }
    }

    #[inline(always)]
    fn add(&mut self, node: Node, origin: &Origin) -> NodeId {
        let index = self.pools.nodes.len();
        self.pools.nodes.push(node);
        self.pools.origins.push(Origin { label: Label::number(index as u32), ..*origin });
        NodeId::from_index(index)
    }

    /// Adds the result of `node` that stands for a value of the graph.
    #[inline(always)]
    fn add_value(&mut self, value: ValueId, node: NodeId) -> ValueId {
        let (local, ty) =
            (ValueId::from_index(self.pools.values.len()), self.graph.store[value].ty);
        self.pools.values.push(ValueInfo { ty, node, uses: Run::default() });
        *self.local[value.index()].insert(local)
    }
}
