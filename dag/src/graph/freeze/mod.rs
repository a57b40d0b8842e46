//! Turns a graph into one DAG for each block, or for each stretch of it between barriers.
//!
//! A value that another DAG reads gets a register, with a `CopyToReg` after its node and a
//! `CopyFromReg` in each DAG that reads it. Each load is chained after the last effect, and each
//! effect after those loads. In a block that can unwind, such a copy is chained as a load is, so
//! that it is done before the call.

mod nodes;

use std::iter::successors;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{self as mir, BlockId, LabelKind, Run, Symbol, Type, VReg};
use rustc_hash::FxHashSet;

use super::sweep::DistantReads;
use super::{Barrier, Counterparts, Graph, State};
use crate::function::Pools;
use crate::pools::DagStart;
use crate::{
    DebugFlags, DebugLabel, DebugValue, Error, Frame, Function, Item, Location, NodeId, Op,
    Operand, Phi, ValueId,
};

struct Freezer<'g> {
    graph: &'g Graph,
    shell: mir::Function,
    pools: Pools,
    /// By value of the graph, the register that carries it to other DAGs.
    registers: Vec<Option<VReg>>,
    /// By value of the graph, what it is in the DAG that has last needed it.
    local: Vec<Option<ValueId>>,
    /// The names that registers have.
    names: FxHashSet<Symbol>,
    /// By node of the graph.
    nodes: Vec<Option<NodeId>>,
    /// By block, the first node of the graph that is in no DAG yet.
    next: Vec<Option<NodeId>>,
    items: Vec<Item>,
    /// Where the current DAG begins.
    start: DagStart,
    /// The last node of the current DAG that writes, and those since then that read.
    last_write: Option<NodeId>,
    reads: Vec<NodeId>,
    /// By block, the call that unwinds from it, until that is in a DAG. Without landing
    /// pads, this and the next are empty.
    invokes: Vec<Option<NodeId>>,
    /// By block, the node that starts a landing pad's second DAG. The first has only the copies of
    /// the unwinder's registers, which no schedule can then overwrite.
    landings: Vec<Option<NodeId>>,
}

impl Graph {
    /// The function as DAGs, with no schedule yet. It must [verify](Graph::verify).
    pub fn freeze(self) -> Result<Function, Error> {
        self.freeze_with_counterparts().map(|(function, _)| function)
    }

    /// The same, and what has become of each node and value.
    pub fn freeze_with_counterparts(mut self) -> Result<(Function, Counterparts), Error> {
        let reads = self.sweep();
        let blocks = (0..self.blocks.len()).map(BlockId::from_index);
        let is_pad =
            |block: BlockId| self.shell()[block].flags.contains(mir::BlockFlags::LANDING_PAD);
        let (mut invokes, mut landings) = (Vec::new(), Vec::new());
        if blocks.clone().any(is_pad) {
            self.hoist_above_invokes();
            invokes.extend(blocks.clone().map(|block| self.invoke_of(block)));
            if self.barriers.is_empty() {
                landings.extend(blocks.map(|block| self.after_landing(block)));
            }
        }
        if !self.store.pools.locations.is_empty() {
            // Debug values need these when the blocks are no longer the graph's.
            self.store.dominators();
        }
        // Most of the store's nodes have been replaced. Distant reads and `PHI`s need copies.
        let linked = self.links.iter().filter(|link| link.state == State::Linked).count();
        let count = linked + linked / 8 + reads.len() + 2 * self.phis.len();
        let old = &mut self.store.pools;
        let pools = Pools {
            constants: std::mem::take(&mut old.constants),
            signatures: std::mem::take(&mut old.signatures),
            locations: old.locations.clone(),
            nodes: Vec::with_capacity(count),
            operands: Vec::with_capacity(old.operands.len().min(3 * count)),
            values: Vec::with_capacity(count),
            origins: Vec::with_capacity(count),
            ..Pools::default()
        };
        let frame = std::mem::take(&mut self.store.frame);
        let empty = mir::Function::new("", self.shell().subtarget());
        let vregs = &self.shell().vregs;
        let names = vregs.iter().filter_map(|reg| match vregs.label(reg).kind() {
            LabelKind::Name(name) => Some(name),
            LabelKind::Number(_) => None,
        });
        let freezer = Freezer {
            names: names.collect(),
            shell: std::mem::replace(&mut self.store.shell, empty),
            graph: &self,
            pools,
            registers: vec![None; self.values.len()],
            local: vec![None; self.values.len()],
            nodes: vec![None; self.links.len()],
            next: self.blocks.iter().map(|block| block.first).collect(),
            items: Vec::with_capacity(self.blocks.len()),
            start: DagStart::default(),
            last_write: None,
            reads: Vec::new(),
            invokes,
            landings,
        };
        let frozen = freezer.function(frame, &reads);
        self.give_up_memory();
        frozen
    }
}

impl Freezer<'_> {
    fn function(
        mut self,
        frame: Frame,
        reads: &DistantReads,
    ) -> Result<(Function, Counterparts), Error> {
        let (graph, phis) = (self.graph, self.phis());
        if graph.barriers.is_empty() && self.landings.is_empty() {
            let leaves = |read: &&(NodeId, _)| graph.home_of(read.1) != graph.block_of(read.0);
            reads.iter().filter(leaves).for_each(|read| _ = self.register(read.1));
        } else {
            self.find_shared_values();
        }
        let mut barriers = graph.barriers.iter().filter(|it| graph.is_linked(it.node)).peekable();
        for &block in graph.blocks() {
            if let Some(&Some(rest)) = self.landings.get(block.index()) {
                self.dag(block, Some(rest), &[], &[])?;
                self.next[block.index()] = Some(rest);
            }
            // A `split` joins two blocks, so the barriers of all are passed in the file's order.
            while let Some(own) = self.next_barrier(block) {
                while let Some(barrier) = barriers.next_if(|it| it.node.index() <= own.index()) {
                    self.pass(barrier)?;
                }
            }
            let state = &graph.blocks[block.index()];
            self.dag(block, None, &state.debug_values, &state.debug_labels)?;
        }
        self.pools.order.extend((0..self.pools.nodes.len()).map(NodeId::from_index));
        self.pools.link_uses(DagStart::default());
        self.classify_unused_registers();
        let Freezer { shell, pools, items, nodes, registers, .. } = self;
        let (frame, flow) = (Frame { phis, ..frame }, graph.store.flow.clone());
        Ok((Function { shell, frame, items, pools, flow }, Counterparts { nodes, registers }))
    }

    /// Gives a register to each value that another DAG reads, where a block can have several.
    fn find_shared_values(&mut self) {
        let graph = self.graph;
        let (store, links) = (&graph.store, &graph.links[..]);
        // By node, how many DAGs have ended before it in the midst of a block.
        let (mut cuts_before, mut count) = (vec![0u32; links.len()], 0);
        for &block in graph.blocks() {
            let landing = self.landings.get(block.index()).copied().flatten();
            for id in graph.nodes(block) {
                count += u32::from(graph.is_barrier(id) || landing == Some(id));
                cuts_before[id.index()] = count;
                for operand in store.operands(&store[id]) {
                    let &Operand::Value(value) = operand else { continue };
                    let value = graph.resolve(value);
                    let node = store[value].node.index();
                    let is_behind_cut = || cuts_before[node] != count && !graph.is_register(value);
                    if links[node].block != block || is_behind_cut() {
                        self.register(value);
                    }
                }
            }
        }
    }

    fn next_barrier(&self, block: BlockId) -> Option<NodeId> {
        let graph = self.graph;
        let first = self.next[block.index()].filter(|_| !graph.barriers.is_empty());
        successors(first, |id| graph.links[id.index()].next).find(|&id| graph.is_barrier(id))
    }

    /// Adds the DAG that a barrier ends, and its line.
    fn pass(&mut self, barrier: &Barrier) -> Result<(), Error> {
        let block = self.graph.block_of(barrier.node);
        self.dag(block, Some(barrier.node), &barrier.debug_values, &barrier.debug_labels)?;
        self.next[block.index()] = self.graph.links[barrier.node.index()].next;
        // Its block may have been split since.
        self.items.extend(match barrier.item {
            Some(Item::Literal(_, instr)) => Some(Item::Literal(block, instr)),
            Some(Item::Split { to, .. }) => Some(Item::Split { from: block, to }),
            _ => None,
        });
        Ok(())
    }

    /// Adds a DAG of a block's next nodes, up to `end`.
    fn dag(
        &mut self,
        block: BlockId,
        end: Option<NodeId>,
        debug_values: &[DebugValue],
        debug_labels: &[DebugLabel],
    ) -> Result<(), Error> {
        (self.start, self.last_write) = (self.pools.next_dag(), None);
        self.reads.clear();
        let mut next = self.next[block.index()];
        while let Some(id) = next.filter(|_| next != end) {
            next = self.graph.links[id.index()].next;
            self.node(id)
                .map_err(|(kind, ..)| Error::in_function(&self.shell, Some(block), kind))?;
        }
        debug_values.iter().for_each(|value| self.debug_value(value, block));
        self.pools.debug_labels.extend(debug_labels);
        let dag = self.pools.bare_dag(self.start, block);
        if !dag.nodes.is_empty() || dag.has_debug_info() {
            self.items.push(Item::Dag(dag));
        }
        Ok(())
    }

    fn phis(&mut self) -> Vec<Phi> {
        let graph = self.graph;
        let results: Vec<VReg> = graph.phis.iter().map(|phi| self.register(phi.result)).collect();
        let phis = graph.phis.iter().zip(results).map(|(phi, result)| {
            let place = graph.place_of(graph.store[phi.result].node);
            let inputs =
                phi.inputs.iter().map(|it| (self.register(graph.resolve(it.value)), it.from));
            Phi {
                block: graph.home_of(phi.result),
                result,
                inputs: inputs.collect(),
                debug_location: phi.debug_location,
                line: place.line(),
                caller: place.caller,
            }
        });
        phis.collect()
    }

    #[inline(always)]
    fn register(&mut self, value: ValueId) -> VReg {
        self.registers[value.index()].unwrap_or_else(|| self.choose_register(value))
    }

    fn choose_register(&mut self, value: ValueId) -> VReg {
        let (graph, vregs) = (self.graph, &mut self.shell.vregs);
        let reg = graph.register_of(value).unwrap_or_else(|| vregs.create(None));
        if graph.store.has_named_nodes()
            && let Some(name) = graph.name_of(value).filter(|_| graph.is_register(value))
            && matches!(vregs.label(reg).kind(), LabelKind::Number(_))
            && self.names.insert(name)
        {
            vregs.set_name(reg, name);
        }
        self.classify(reg, value);
        *self.registers[value.index()].insert(reg)
    }

    /// Gives a register that has no class yet the class of a value that it holds.
    fn classify(&mut self, reg: VReg, value: ValueId) {
        let (store, shell) = (&self.graph.store, &mut self.shell);
        let class =
            shell.subtarget().type_class(store[value].ty, store[store[value].node].divergence());
        if let (None, Some(class)) = (shell.vregs.class(reg), class) {
            shell.vregs.set_class(reg, class);
        }
    }

    /// A file's register may have lost its value to a pass. Emission wants a class all the same.
    fn classify_unused_registers(&mut self) {
        if !self.shell.vregs.classes().contains(&None) {
            return;
        }
        let mut is_used = vec![false; self.shell.vregs.len()];
        let named = self.pools.operands.iter().filter_map(|operand| operand.as_reg()?.virt());
        named
            .chain(self.registers.iter().flatten().copied())
            .for_each(|reg| is_used[reg.index()] = true);
        let class_of = |ty| self.shell.subtarget().type_class(ty, Default::default());
        let Some(any) = [Type::I64, Type::I32].into_iter().find_map(class_of) else { return };
        for reg in self.shell.vregs.iter().filter(|reg| !is_used[reg.index()]) {
            if self.shell.vregs.class(reg).is_none() {
                self.shell.vregs.set_class(reg, any);
            }
        }
    }

    fn debug_value(&mut self, old: &DebugValue, block: BlockId) {
        for position in old.locations.range() {
            if let Location::Value(value) = self.pools.locations[position] {
                self.pools.locations[position] = self.location(self.graph.resolve(value), block);
            }
        }
        let after = self.graph.store.pools.debug_after[old.after.range()].iter();
        let after = after.filter_map(|node| self.nodes[node.index()]);
        let after = after.filter(|node| node.index() >= self.start.node);
        let after = Run::append(&mut self.pools.debug_after, after);
        let mut new = DebugValue { after, ..*old };
        let is_plain = (old.flags - DebugFlags::IN_ORDER).is_empty();
        if is_plain && self.pools.locations[old.locations.range()] == [Location::Lost] {
            (new.flags, new.locations) = (DebugFlags::UNDEFINED, Run::default());
        }
        self.pools.debug_values.push(new);
    }

    /// Describing a value keeps nothing alive, and gives it no register.
    fn location(&self, value: ValueId, block: BlockId) -> Location {
        let graph = self.graph;
        let (node, is_register) = (&graph.store[graph.store[value].node], graph.is_register(value));
        // Waiting for a `CopyFromReg`, which has no order, would place the value too early.
        let is_computed_here = !is_register && graph.home_of(value) == block;
        let local = self.in_this_dag(value).filter(|_| is_computed_here);
        let own = graph.register_of(value).filter(|_| is_register);
        let carried = self.registers[value.index()].or(own).filter(|_| graph.reaches(value, block));
        let constant = match (node.op, graph.store.operands(node)) {
            (Op::Instr(Opcode::G_CONSTANT), [number]) => number.as_integer(),
            _ => None,
        };
        let leaf = carried.map(mir::Operand::read).or(constant.map(mir::Operand::Imm));
        local.map(Location::Value).or(leaf.map(Location::Leaf)).unwrap_or(Location::Lost)
    }
}
