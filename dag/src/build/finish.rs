//! Turns a builder's sketches into DAGs.

use dagmir_mir::machine::Divergence;
use dagmir_mir::{self as mir, BlockId, Expression, Label, ReturnsTwice, Run, Type, VReg};
use smallvec::SmallVec;

use super::input::Edge;
use super::{Caller, Effect, Source, State};
use crate::function::{Flow, Origin};
use crate::{
    DebugFlags, DebugValue, Error, ErrorKind, Frame, Function, Item, Location, Marks, Node, NodeId,
    Op, Operand, Order, Phi, Scheduler, ValueId,
};

struct Finisher<'a> {
    state: State<'a>,
    flow: std::sync::Arc<Flow>,
    /// By value, the register that carries it to other blocks.
    registers: Vec<Option<VReg>>,
    /// By value, the block that has last needed it, and what it is there.
    local: Vec<Option<(BlockId, ValueId)>>,
    /// By sketch.
    nodes: Vec<Option<NodeId>>,
    /// The last node of the current DAG that writes, and those since then that read.
    chain: (Option<NodeId>, Vec<NodeId>),
}

impl State<'_> {
    pub(super) fn finish(mut self) -> Result<Function, Error> {
        self.error.take().map_or(Ok(()), Err)?;
        self.link_blocks()?;
        ReturnsTwice::default().mark(&mut self.shell);
        let register = |value: &super::ValueSketch| match value.source {
            Source::LiveIn(reg) | Source::Phi(_, reg) => Some(reg),
            Source::Sketch(_) => None,
        };
        let finisher = Finisher {
            flow: Flow::of(&self.shell),
            registers: self.values.iter().map(register).collect(),
            local: vec![None; self.values.len()],
            nodes: vec![None; self.sketches.len()],
            chain: Default::default(),
            state: self,
        };
        let mut function = finisher.function()?;
        Scheduler::new(Order::Source).schedule(&mut function)?;
        Ok(function)
    }

    /// By sketch, whether an effect or a PHI depends on it.
    fn needed(&self) -> Vec<bool> {
        let mut needed: Vec<bool> =
            self.sketches.iter().map(|sketch| sketch.effect == Effect::Writes).collect();
        let producer = |value: usize| match self.values[value].source {
            Source::Sketch(sketch) => Some(sketch),
            _ => None,
        };
        for &(value, ..) in self.phis.iter().flat_map(|phi| &phi.inputs) {
            producer(value).into_iter().for_each(|sketch| needed[sketch] = true);
        }
        for (index, sketch) in self.sketches.iter().enumerate().rev() {
            if needed[index] {
                let inputs = values_of(sketch.operands).filter_map(producer).chain(sketch.glue);
                inputs.for_each(|input| needed[input] = true);
            }
        }
        needed
    }

    fn divergence(&self, value: usize) -> Divergence {
        match self.values[value].source {
            Source::Sketch(sketch) => self.sketches[sketch].node.divergence(),
            _ => Divergence::Uniform,
        }
    }
}

fn values_of(edges: &[Edge]) -> impl Iterator<Item = usize> {
    edges.iter().filter_map(|edge| match *edge {
        Edge::Value(value) => Some(value),
        Edge::Leaf(_) => None,
    })
}

impl Finisher<'_> {
    fn function(mut self) -> Result<Function, Error> {
        let phis = self.phis()?;
        let mut contents = vec![(Vec::new(), Vec::new()); self.state.blocks.len()];
        for (index, _) in self.state.needed().into_iter().enumerate().filter(|(_, needed)| *needed)
        {
            let sketch = &self.state.sketches[index];
            let (block, operands, caller) = (sketch.block, sketch.operands, sketch.caller);
            contents[block.index()].0.push(index);
            for value in values_of(operands) {
                if self.state.values[value].block != block {
                    self.carry(value, block, caller)?;
                }
            }
        }
        for (index, description) in self.state.descriptions.iter().enumerate() {
            contents[description.block.index()].1.push(index);
        }

        let mut items = Vec::new();
        for block in self.state.layout.clone() {
            let (sketches, descriptions) = &contents[block.index()];
            let start = self.state.graph.next_dag();
            self.chain = Default::default();
            sketches.iter().for_each(|&sketch| self.add_sketch(sketch));
            descriptions.iter().for_each(|&description| self.add_description(description));
            match self.state.graph.close_dag(start, block, &self.state.shell) {
                Ok(dag) if dag.nodes.is_empty() && !dag.has_debug_info() => {}
                Ok(dag) => items.push(Item::Dag(dag)),
                Err((kind, ..)) => {
                    return Err(Error::in_function(&self.state.shell, Some(block), kind));
                }
            }
        }
        let State { shell, graph, strict_fp, .. } = self.state;
        Ok(Function {
            shell,
            frame: Frame { strict_fp, phis, ..Frame::default() },
            items,
            graph,
            flow: self.flow,
        })
    }

    fn phis(&mut self) -> Result<Vec<Phi>, Error> {
        let mut phis = Vec::new();
        let mut fed_by = vec![None; self.state.blocks.len()];
        for sketch in std::mem::take(&mut self.state.phis) {
            let mut inputs = Vec::new();
            for &(value, from, caller) in &sketch.inputs {
                if fed_by[from.index()].replace(sketch.value) == Some(sketch.value) {
                    let kind = ErrorKind::BadPhi("this block feeds the same PHI twice".into());
                    return Err(self.state.error_at(from, kind, caller));
                }
                inputs.push((self.carry(value, from, caller)?, from));
            }
            let block = self.state.values[sketch.value].block;
            let is_unfed = |from: &&BlockId| fed_by[from.index()] != Some(sketch.value);
            if let Some(&from) = self.flow.cfg.predecessors(block).iter().find(is_unfed) {
                let why = format!("`bb.{}` does not feed this PHI", self.state.shell[from].number);
                return Err(self.state.error_at(block, ErrorKind::BadPhi(why), sketch.caller));
            }
            let result = self.register(sketch.value);
            let caller = Some(sketch.caller);
            phis.push(Phi { block, result, inputs, debug_location: None, line: None, caller });
            self.state.phis.push(sketch);
        }
        Ok(phis)
    }

    /// The register in which `value` can be found in `block`.
    fn carry(&mut self, value: usize, block: BlockId, caller: Caller) -> Result<VReg, Error> {
        if self.reaches(value, block) {
            return Ok(self.register(value));
        }
        let home = self.state.shell[self.state.values[value].block].number;
        let why = format!(
            "a value of `bb.{home}` is used here, but control can get here without it: use a PHI"
        );
        Err(self.state.error_at(block, ErrorKind::Invalid(why), caller))
    }

    fn reaches(&self, value: usize, block: BlockId) -> bool {
        !self.flow.cfg.is_reachable(block)
            || self.flow.dominators.dominates(self.state.values[value].block, block)
    }

    fn register(&mut self, value: usize) -> VReg {
        let state = &mut self.state;
        let class =
            state.shell.subtarget().type_class(state.values[value].ty, state.divergence(value));
        *self.registers[value].get_or_insert_with(|| state.shell.vregs.create(class))
    }

    fn add_sketch(&mut self, index: usize) {
        let sketch = &self.state.sketches[index];
        let (mut node, block, edges, results) =
            (sketch.node, sketch.block, sketch.operands, sketch.results);
        let (effect, glue, caller) = (sketch.effect, sketch.glue, sketch.caller);
        let operands: SmallVec<[Operand; 8]> = (edges.iter())
            .map(|edge| match *edge {
                Edge::Value(value) => Operand::Value(self.local_value(value, block, caller)),
                Edge::Leaf(leaf) => leaf,
            })
            .collect();
        node.glue = glue.and_then(|glue| self.nodes[glue]);
        if let Some(glue) = node.glue {
            self.state.graph.nodes[glue.index()].marks |= Marks::GLUE;
        }
        if effect != Effect::None {
            node.marks |= Marks::CHAIN;
            node.chain =
                if effect == Effect::Writes { self.after_reads(caller) } else { self.chain.0 };
        }

        let types: SmallVec<[Type; 4]> =
            self.state.values[results.range()].iter().map(|value| value.ty).collect();
        let id = self.add_node(node, &types, &operands, caller);
        self.nodes[index] = Some(id);
        match effect {
            Effect::None => {}
            Effect::Reads => self.chain.1.push(id),
            Effect::Writes => self.chain.0 = Some(id),
        }
        for (value, result) in results.range().zip(self.state.graph.nodes[id.index()].results()) {
            self.local[value] = Some((block, result));
            if let Some(name) = self.state.values[value].name {
                self.state.graph.set_name(result, name);
            }
            if let Some(reg) = self.registers[value] {
                let copy = Node {
                    order: node.order,
                    debug_location: node.debug_location,
                    ..Node::new(Op::CopyToReg)
                };
                self.add_node(copy, &[], &[read(reg), Operand::Value(result)], caller);
            }
        }
    }

    /// The chain for a node that has to follow everything so far.
    fn after_reads(&mut self, caller: Caller) -> Option<NodeId> {
        let reads = std::mem::take(&mut self.chain.1);
        if reads.len() < 2 {
            return reads.first().copied().or(self.chain.0);
        }
        let chains: Vec<Operand> = reads.into_iter().map(Operand::Chain).collect();
        Some(self.add_node(
            Node { marks: Marks::CHAIN, ..Node::new(Op::TokenFactor) },
            &[],
            &chains,
            caller,
        ))
    }

    fn local_value(&mut self, value: usize, block: BlockId, caller: Caller) -> ValueId {
        if let Some((_, local)) = self.local[value].filter(|(known_in, _)| *known_in == block) {
            return local;
        }
        let mut node = Node::new(Op::CopyFromReg);
        node.marks.set(Marks::DIVERGENT, self.state.divergence(value) == Divergence::Divergent);
        let (reg, local) =
            (self.register(value), ValueId::from_index(self.state.graph.values.len()));
        self.add_node(node, &[self.state.values[value].ty], &[read(reg)], caller);
        self.local[value] = Some((block, local));
        local
    }

    fn add_node(
        &mut self,
        node: Node,
        types: &[Type],
        operands: &[Operand],
        caller: Caller,
    ) -> NodeId {
        let graph = &mut self.state.graph;
        let label = Label::number(graph.nodes.len() as u32);
        let id = graph.add_node(node, Origin { label, line: 0, caller: Some(caller) }, types);
        graph.set_operands(id, operands.iter().copied());
        id
    }

    fn add_description(&mut self, index: usize) {
        let description = &self.state.descriptions[index];
        let (value, block) = (description.value, description.block);
        let local = self.local[value].filter(|(known_in, _)| *known_in == block);
        // Waiting for a `CopyFromReg`, which has no order, would place the value too early.
        let is_computed_here = matches!(self.state.values[value].source, Source::Sketch(_))
            && self.state.values[value].block == block;
        let local = local.filter(|_| is_computed_here);
        let carried = self.registers[value].filter(|_| self.reaches(value, block));
        let carried = carried.map(|reg| Location::Leaf(mir::Operand::read(reg)));
        let location = local.map(|(_, local)| Location::Value(local)).or(carried);
        let graph = &mut self.state.graph;
        graph.debug_values.push(DebugValue {
            debug_location: description.location,
            order: description.order,
            flags: if location.is_some() { DebugFlags::empty() } else { DebugFlags::UNDEFINED },
            locations: Run::append(&mut graph.locations, location),
            ..DebugValue::new(description.variable, Expression::default())
        });
    }
}

fn read(reg: VReg) -> Operand {
    Operand::Leaf(mir::Operand::read(reg))
}
