//! Moves what a loop does not change to the block before it.
//!
//! A frontend has hoisted what it could see. What is left are the constants, addresses and
//! extensions that selection makes. Each takes a register throughout its loop, so a loop gets only a
//! few, and those of the blocks that run on every round come first.

use std::iter::successors;

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{self as mir, BlockId, Loops};
use smallvec::SmallVec;

use crate::graph::Graph;
use crate::{NodeId, Op, Operand, ValueId};

/// An invariant is at most so many instructions deep.
const MOST_DEPTH: u8 = 5;
/// In a loop of more blocks, one that does not run on every round may hardly run at all.
const MOST_BLOCKS: usize = 24;

/// What is left of a loop's registers if it calls, and so has only callee-saved ones.
fn across_calls([integers, floats]: [u32; 2]) -> [u32; 2] {
    [integers.saturating_sub(2) * 2 / 3, floats / 4]
}

struct Loop {
    header: BlockId,
    before: BlockId,
    /// Those of inner loops are left out. Each has whether it runs on every round.
    blocks: Vec<(BlockId, bool)>,
    calls: bool,
}

struct Hoister<'g> {
    graph: &'g mut Graph,
    old_nodes: usize,
    /// By block, its place in reverse postorder.
    ranks: Vec<u32>,
    /// By node of the current loop, how deep its tree of invariants is, or else zero.
    depths: Vec<u8>,
    /// By node, whether another of its block reads it.
    is_read_nearby: Vec<bool>,
    /// What the current loop has been given, and how many registers of each kind it has left.
    hoisted: Vec<ValueId>,
    spare: [u32; 2],
}

impl Graph {
    pub(super) fn hoist_invariants(&mut self, old_nodes: usize, spare: [u32; 2]) {
        if !self.barriers.is_empty() || !self.branches_back() {
            return;
        }
        let (loops, cfg) = (self.loops(), self.store.cfg());
        let rank = |index| cfg.rank(BlockId::from_index(index)).unwrap_or(u32::MAX);
        let ranks = Vec::from_iter((0..self.blocks.len()).map(rank));
        // For each block, the values that it feeds to `PHI`s, each with that `PHI`.
        let inputs = self.phis.iter().flat_map(|phi| phi.inputs.iter().map(|it| (it, phi.result)));
        let mut fed = Vec::from_iter(inputs.map(|(input, phi)| (input.from, input.value, phi)));
        fed.sort_by_key(|it| it.0.index());
        let count = self.links.len();
        let (depths, is_read_nearby) = (vec![0; count], vec![false; count]);
        let (hoisted, mut nodes) = (Vec::new(), Vec::new());
        let mut hoister =
            Hoister { graph: self, old_nodes, ranks, depths, is_read_nearby, hoisted, spare };
        for own in &loops {
            hoister.spare = if own.calls { across_calls(spare) } else { spare };
            hoister.hoisted.clear();
            hoister.run(own, &fed, &mut nodes);
        }
    }

    /// Whether there can be a loop, which is cheaper to see than where.
    fn branches_back(&self) -> bool {
        let mut is_passed = vec![false; self.blocks.len()];
        self.order.iter().any(|&block| {
            is_passed[block.index()] = true;
            self.shell()[block].successors.iter().any(|edge| is_passed[edge.block.index()])
        })
    }

    /// The loops that have a block before them to take their invariants, the inner ones first.
    fn loops(&self) -> Vec<Loop> {
        let (cfg, dominators) = (self.store.cfg(), self.store.dominators());
        let nest = Loops::new(cfg, dominators);
        let header_of =
            |block| if nest.is_header(block) { Some(block) } else { nest.parent(block) };
        let order = cfg.reverse_postorder().iter();
        let mut members = Vec::from_iter(order.filter_map(|&it| Some((header_of(it)?, it))));
        members.sort_by_key(|&(header, _)| std::cmp::Reverse(cfg.rank(header)));
        let mut calls = vec![false; self.blocks.len()];
        let is_call = |id| self.is_call(id);
        let describe = |members: &[(BlockId, BlockId)]| {
            let (header, blocks) = (members[0].0, members.iter().map(|it| it.1));
            calls[header.index()] |= blocks.clone().any(|block| self.nodes(block).any(is_call));
            if let Some(outer) = nest.parent(header) {
                calls[outer.index()] |= calls[header.index()];
            }
            let before = dominators.immediate(header).filter(|&before| {
                nest.depth(before) < nest.depth(header)
                    && self.shell().landing_pads(before).next().is_none()
                    && self.after_landing(before).is_none()
            })?;
            // The first and the last latch stand for all.
            let from = cfg.predecessors(header).iter().copied();
            let mut latches = from.filter(|&from| dominators.dominates(header, from));
            let latches = [latches.next(), latches.next_back()];
            let always =
                |block| latches.iter().flatten().all(|&it| dominators.dominates(block, it));
            let blocks = blocks.map(|block| (block, always(block))).collect();
            Some(Loop { header, before, blocks, calls: calls[header.index()] })
        };
        members.chunk_by(|a, b| a.0 == b.0).filter_map(describe).collect()
    }

    /// Moves a node that has no effect to the end of a block, and to that place in the source.
    fn move_to_end(&mut self, id: NodeId, block: BlockId) {
        self.remove(id);
        let last = self.blocks[block.index()].last;
        let ends = |&id: &NodeId| {
            self.store[id].op.flags(self.store.machine()).contains(OpcodeFlags::TERMINATOR)
        };
        let next = last.filter(|last| ends(last) && self.store[*last].result_count() == 0);
        let place = last.map(|last| (self.store[last].order, self.store[last].debug_location));
        let node = &mut self.store.pools.nodes[id.index()];
        let own = (node.order, node.debug_location);
        (node.order, node.debug_location) = match self.links[id.index()].block == block {
            true => (place.unwrap_or(own).0, own.1),
            false => place.unwrap_or((own.0, None)),
        };
        self.links[id.index()].block = block;
        self.link(id, next);
    }
}

impl Hoister<'_> {
    fn run(&mut self, own: &Loop, fed: &[(BlockId, ValueId, ValueId)], nodes: &mut Vec<NodeId>) {
        let takes_all = !own.calls && own.blocks.len() <= MOST_BLOCKS;
        let blocks = || own.blocks.iter().copied().filter(|it| it.1 || takes_all);
        nodes.clear();
        for (block, _) in blocks() {
            nodes.extend(self.graph.nodes(block));
        }
        nodes.iter().for_each(|&id| self.measure(own, id));
        let fed_by = |block: BlockId| {
            let rest = &fed[fed.partition_point(|it| it.0.index() < block.index())..];
            rest.iter().take_while(move |it| it.0 == block).map(|it| (it.1, it.2))
        };
        for (block, _) in blocks().filter(|it| it.1).chain(blocks().filter(|it| !it.1)) {
            // Backwards, so that a whole tree goes before its parts are looked at.
            let (graph, last) = (&*self.graph, self.graph.blocks[block.index()].last);
            let backwards = successors(last, |id| graph.links[id.index()].previous);
            let reads_invariant = |&id: &NodeId| {
                graph.computes(id) && graph.inputs(id).any(|value| self.depth_of(value) > 0)
            };
            for user in Vec::from_iter(backwards.filter(reads_invariant)) {
                let inputs: SmallVec<[_; 4]> = self.graph.inputs(user).collect();
                if self.graph.block_of(user) == block && self.graph.is_linked(user) {
                    inputs.into_iter().for_each(|value| self.hoist(own, value));
                }
            }
            for (value, phi) in fed_by(block) {
                let (value, to) = (self.graph.resolve(value), self.graph.home_of(phi));
                match to == own.header {
                    true => self.sink_step(block, value, phi),
                    // It is made on every round, for an edge that is taken once.
                    false if takes_all && own.blocks.iter().all(|it| it.0 != to) => {
                        self.hoist(own, value)
                    }
                    false => {}
                }
            }
        }
        nodes.iter().for_each(|id| self.depths[id.index()] = 0);
    }

    fn depth_of(&self, value: ValueId) -> u8 {
        self.depths[self.graph.store[value].node.index()]
    }

    fn measure(&mut self, own: &Loop, id: NodeId) {
        let (graph, mut deepest) = (&*self.graph, 0);
        for value in graph.inputs(id) {
            let (source, home) = (graph.store[value].node, graph.home_of(value));
            self.is_read_nearby[source.index()] |= home == graph.block_of(id);
            deepest = deepest.max(match self.depths[source.index()] {
                // What a loop reads either dominates its header or is in it.
                _ if self.ranks[home.index()] < self.ranks[own.header.index()] => 0,
                0 => MOST_DEPTH,
                depth => depth,
            });
        }
        if deepest < MOST_DEPTH && self.can_move(id) {
            self.depths[id.index()] = deepest + 1;
        }
    }

    /// Whether a node can run anywhere that its operands are, even where it is not needed.
    fn can_move(&self, id: NodeId) -> bool {
        let (graph, node) = (&*self.graph, &self.graph.store[id]);
        let pool = mir::Pointer::Region(mir::Region::ConstantPool);
        let loads = node.op.flags(graph.store.machine()).contains(OpcodeFlags::MAY_LOAD)
            && !matches!(graph.shell().memory(node.memory), [only] if only.pointer == pool);
        // Another object may have the bytes of a stack object at other times.
        let is_bound = |operand| match operand {
            Operand::Value(_) => loads,
            _ => matches!(operand, Operand::Leaf(mir::Operand::Stack(_))),
        };
        id.index() >= self.old_nodes
            && matches!(node.op, Op::Instr(_))
            && graph.is_free(id)
            && !graph.operands(id).any(is_bound)
    }

    fn hoist(&mut self, own: &Loop, value: ValueId) {
        let (value, graph) = (self.graph.resolve(value), &*self.graph);
        if self.depth_of(value) == 0 || !self.has_code(value) {
            return;
        }
        if let Some(&same) = self.hoisted.iter().find(|&&other| self.are_equal(value, other)) {
            let node = graph.store[value].node;
            self.graph.replace_uses(value, same);
            self.graph.remove(node);
            return;
        }
        let ty = graph.store[value].ty;
        let spare = &mut self.spare[usize::from(ty.is_float() || ty.is_vector())];
        if let Some(rest) = spare.checked_sub(1) {
            *spare = rest;
            self.hoisted.push(value);
            self.move_tree(value, own.before);
        }
    }

    /// Whether hoisting an invariant would save an instruction.
    fn has_code(&self, value: ValueId) -> bool {
        let node = self.graph.store[value].node;
        self.graph.computes(node)
            || self.graph.inputs(node).any(|it| self.depth_of(it) > 0 && self.has_code(it))
    }

    /// Whether an invariant is computed as another value is.
    fn are_equal(&self, value: ValueId, other: ValueId) -> bool {
        let (graph, store) = (&*self.graph, &self.graph.store);
        let [a, b] = [value, other].map(|it| store[it].node);
        let are_equal = |pair| match pair {
            (Operand::Value(a), Operand::Value(b)) => self.are_equal(a, b),
            (a, b) => a == b,
        };
        value == other
            || self.depth_of(value) > 0
                && store[a].op == store[b].op
                && store[value].ty == store[other].ty
                && self.can_move(b)
                && graph.operands(a).len() == graph.operands(b).len()
                && graph.operands(a).zip(graph.operands(b)).all(are_equal)
    }

    fn move_tree(&mut self, value: ValueId, to: BlockId) {
        let node = self.graph.store[value].node;
        if std::mem::take(&mut self.depths[node.index()]) > 0 {
            let inputs: SmallVec<[_; 4]> = self.graph.inputs(node).collect();
            inputs.into_iter().for_each(|input| self.move_tree(input, to));
            self.graph.move_to_end(node, to);
        }
    }

    /// Steps an induction variable last, so that its old and its new value can share a register.
    fn sink_step(&mut self, latch: BlockId, value: ValueId, phi: ValueId) {
        let node = self.graph.store[value].node;
        if !self.is_read_nearby[node.index()]
            && self.graph.block_of(node) == latch
            && self.can_move(node)
            && self.graph.inputs(node).all(|input| input == phi)
        {
            self.graph.move_to_end(node, latch);
        }
    }
}
