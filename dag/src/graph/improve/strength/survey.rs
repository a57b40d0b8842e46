//! Finds the loops that count, and the accesses whose addresses move with their counters.

use dagmir_mir::machine::{Opcode as G, OpcodeFlags};
use dagmir_mir::{BlockId, IntPredicate};
use smallvec::SmallVec;

use super::Addressing;
use super::linear::Linear;
use crate::graph::Graph;
use crate::{NodeId, Op, Operand, ValueId};

/// A larger loop is left alone, and so are further counters and streams. That keeps the time linear.
const MOST_BLOCKS: usize = 32;
pub(super) const MOST_COUNTERS: usize = 8;
const MOST_STREAMS: usize = 24;

/// An induction variable: a `PHI` to which each round adds a constant.
#[derive(Clone)]
pub(super) struct Counter {
    pub(super) value: ValueId,
    pub(super) next: ValueId,
    pub(super) step: i64,
    pub(super) start: Linear,
    /// Whether the loop needs `next` for more than addresses and its test, so that it cannot come last.
    pub(super) steps_early: bool,
    /// Whether addresses are made from it.
    pub(super) is_carrier: bool,
}

/// An innermost loop with one way in, one way back, and no call.
pub(super) struct Loop {
    pub(super) header: BlockId,
    /// In reverse postorder.
    pub(super) blocks: SmallVec<[BlockId; 8]>,
    /// The first terminators of the block before it and of its latch.
    pub(super) entry: NodeId,
    pub(super) back: NodeId,
    pub(super) has_one_exit: bool,
}

/// The comparison that a latch branches on.
pub(super) struct Test {
    pub(super) result: ValueId,
    pub(super) predicate: IntPredicate,
    pub(super) operands: [ValueId; 2],
    /// Whether the loop goes on if it holds.
    pub(super) repeats: bool,
}

/// Addresses that stay at fixed distances from each other.
pub(super) struct Stream {
    /// How far they move in a round.
    pub(super) stride: i64,
    /// The first of them in the first round, in values that the loop can read, and fully expanded.
    pub(super) start: Linear,
    pub(super) expanded: Linear,
    /// Each with its distance from the first.
    pub(super) addresses: SmallVec<[(ValueId, i64); 4]>,
    /// The bytes of the first access.
    pub(super) size: i64,
    pub(super) is_in_every_round: bool,
    /// A counter that the first address is made from.
    pub(super) counter: ValueId,
}

impl Graph {
    /// The counter that a `PHI` may be, with the blocks that give it its start and its next value.
    pub(super) fn counter(&self, position: usize) -> Option<(Counter, [BlockId; 2])> {
        let phi = &self.phis[position];
        let &[first, second] = &phi.inputs[..] else { return None };
        [[first, second], [second, first]].into_iter().find_map(|[start, next]| {
            let (value, blocks) = (phi.result, [start.from, next.from]);
            let next = self.resolve(next.value);
            let [(from, 1), (by, sign @ (1 | -1))] = self.summands(next)? else { return None };
            let step = self.constant_of(by).filter(|&it| from == value && it != 0)?;
            let step = i64::from(i32::try_from(step).ok()?) * sign;
            let start = Linear::of(self, self.resolve(start.value), &|_| true);
            Some((
                Counter { value, next, step, start, steps_early: false, is_carrier: false },
                blocks,
            ))
        })
    }

    pub(super) fn simple_loop(
        &self,
        header: BlockId,
        [before, latch]: [BlockId; 2],
    ) -> Option<Loop> {
        let (cfg, mut blocks) = (self.store.cfg(), SmallVec::<[BlockId; 8]>::from_slice(&[header]));
        blocks.extend((latch != header).then_some(latch));
        let mut done = 1;
        while let Some(&block) = blocks.get(done) {
            for &from in cfg.predecessors(block) {
                if cfg.rank(from)? >= cfg.rank(block)? || cfg.rank(from) < cfg.rank(header) {
                    return None;
                }
                blocks.extend((!blocks.contains(&from)).then_some(from));
            }
            done = Some(done + 1).filter(|_| blocks.len() <= MOST_BLOCKS)?;
        }
        let flags = |id: NodeId| self.store[id].op.flags(self.store.machine());
        if cfg.predecessors(header).len() != 2
            || cfg.rank(before)? >= cfg.rank(header)?
            || cfg.rank(latch)? < cfg.rank(header)?
            || self.shell().landing_pads(before).next().is_some()
            || blocks.iter().any(|&block| self.nodes(block).any(|id| self.is_call(id)))
        {
            return None;
        }
        let first_terminator = |block: BlockId| {
            let last = self.blocks[block.index()].last;
            let backwards = std::iter::successors(last, |id| self.links[id.index()].previous);
            let ending = backwards.take_while(|&id| flags(id).contains(OpcodeFlags::TERMINATOR));
            ending.last().filter(|&id| flags(id).contains(OpcodeFlags::GENERIC))
        };
        let (entry, back) = (first_terminator(before)?, first_terminator(latch)?);
        blocks.sort_unstable_by_key(|&block| cfg.rank(block));
        let mut edges =
            blocks.iter().filter(|&&it| it != latch).flat_map(|&it| &self.shell()[it].successors);
        let has_one_exit = edges.all(|edge| blocks.contains(&edge.block));
        Some(Loop { header, blocks, entry, back, has_one_exit })
    }

    pub(super) fn test_of(&self, own: &Loop) -> Option<Test> {
        let result = self.inputs(own.back).next()?;
        let (G::G_ICMP, &[Operand::Leaf(leaf), Operand::Value(a), Operand::Value(b)]) =
            self.definition(result)?
        else {
            return None;
        };
        let dagmir_mir::Operand::IntPredicate(predicate) = leaf else { return None };
        let taken = self.operands(own.back).find_map(|operand| match operand {
            Operand::Leaf(leaf) => leaf.as_block(),
            _ => None,
        });
        let (operands, repeats) = ([a, b].map(|it| self.resolve(it)), taken? == own.header);
        Some(Test { result, predicate, operands, repeats })
    }

    /// The streams, and the other addresses of every round if the loop multiplies. It also notes which
    /// counters step early, and each node's position in the loop.
    pub(super) fn streams(
        &self,
        own: &Loop,
        counters: &mut [Counter],
        positions: &mut [u32],
        modes: &Addressing,
    ) -> (Vec<Stream>, Vec<ValueId>) {
        let (mut others, mut multiplies) = (Vec::new(), false);
        let (mut streams, mut symbols) = (Vec::<Stream>::new(), Vec::new());
        let test = self.test_of(own).map(|it| it.result);
        let nodes = own.blocks.iter().flat_map(|&block| self.nodes(block));
        for (id, position) in nodes.zip(0..) {
            positions[id.index()] = position;
            let result = self.store[id].result(0);
            if result.is_some_and(|it| Some(it) == test || self.summands(it).is_some()) {
                continue;
            }
            for value in self.inputs(id) {
                counters.iter_mut().for_each(|it| it.steps_early |= it.next == value);
            }
            multiplies |= self.store[id].op == Op::Instr(G::G_MUL);
            let Some(address) = self.address_of(id) else { continue };
            let Some(new) = self.stream_of(own, (id, address), counters, &mut symbols) else {
                others.extend((multiplies && own.always_runs(self, id)).then_some(address));
                continue;
            };
            let distance = |old: &Stream| new.expanded.constant.wrapping_sub(old.expanded.constant);
            let is_near = |old: &&mut Stream| {
                (old.stride, &old.expanded.terms) == (new.stride, &new.expanded.terms)
                    && modes.reaches(distance(old))
            };
            if let Some(old) = streams.iter_mut().find(is_near) {
                old.addresses.push((new.addresses[0].0, distance(old)));
                old.is_in_every_round |= new.is_in_every_round;
            } else if streams.len() < MOST_STREAMS {
                streams.push(new);
            }
        }
        (streams, others)
    }

    fn address_of(&self, id: NodeId) -> Option<ValueId> {
        match self.store[id].op {
            Op::Instr(G::G_LOAD | G::G_SEXTLOAD | G::G_ZEXTLOAD | G::G_STORE) => {
                self.inputs(id).last()
            }
            _ => None,
        }
    }

    /// The stream of only this node's address. Each block has its own nodes for the addresses of
    /// symbols, and `symbols` has the first of each.
    fn stream_of(
        &self,
        own: &Loop,
        (id, address): (NodeId, ValueId),
        counters: &[Counter],
        symbols: &mut Vec<ValueId>,
    ) -> Option<Stream> {
        let sum = Linear::of(self, address, &|value| !own.holds(self, value));
        let (mut stride, mut counter) = (0i64, None);
        let mut start = Linear { constant: sum.constant, ..Linear::default() };
        for &(value, factor) in &sum.terms {
            if let Some(it) = counters.iter().find(|it| it.value == value) {
                stride = stride.wrapping_add(it.step.wrapping_mul(factor));
                (start, counter) = (start.plus(factor, &it.start), Some(value));
            } else if own.holds(self, value) {
                let symbol = self.definition(value).filter(|it| is_symbol(it.0))?;
                let first = symbols.iter().copied().find(|&it| self.definition(it) == Some(symbol));
                symbols.extend((first.is_none() && symbols.len() < MOST_STREAMS).then_some(value));
                start.add_term(first.unwrap_or(value), factor);
            } else {
                start.add_term(value, factor);
            }
        }
        let stated = self.shell().memory(self.store[id].memory).first().and_then(|it| it.ty);
        let bits = match stated.map(|low| low.element) {
            Some(dagmir_mir::Element::Scalar(bits)) => bits,
            _ => self.store[self.store[id].result(0).or(self.inputs(id).next())?].ty.bits()?,
        };
        Some(Stream {
            stride: i32::try_from(stride).ok().filter(|&it| it != 0)?.into(),
            expanded: start.expanded(self),
            start,
            addresses: SmallVec::from_slice(&[(address, 0)]),
            size: (bits / 8).into(),
            is_in_every_round: own.always_runs(self, id),
            counter: counter?,
        })
    }
}

impl Loop {
    fn always_runs(&self, graph: &Graph, id: NodeId) -> bool {
        let (block, latch) = (graph.block_of(id), graph.block_of(self.back));
        block == self.header || block == latch || graph.store.dominators().dominates(block, latch)
    }

    pub(super) fn holds(&self, graph: &Graph, value: ValueId) -> bool {
        self.blocks.contains(&graph.home_of(value))
    }
}

fn is_symbol(opcode: G) -> bool {
    matches!(opcode, G::G_GLOBAL_VALUE | G::G_FRAME_INDEX)
}
