//! Loop strength reduction, on generic nodes.
//!
//! The addresses of an innermost loop are grouped into streams. A stream is reached from a counter
//! that the loop has, if an addressing mode allows that, and otherwise gets a pointer of its own. A
//! counter that is then left with only the loop's test hands that to another, or counts to zero.

mod exits;
mod linear;
mod pitch;
mod rewrite;
mod survey;

use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{self as mir, IntPredicate, Type};

use crate::graph::Graph;
use crate::{Op, Operand, ValueId};
use linear::Linear;
use rewrite::Rewriter;
use survey::{Counter, Loop, MOST_COUNTERS, Stream, Test};

/// The addresses that a target's loads and stores take.
#[derive(Clone, Copy, Debug)]
pub struct Addressing {
    /// The least and the greatest offset from a base register.
    pub offsets: (i32, i32),
    /// What else can be added to the base.
    pub index: Index,
}

/// How an address can have a second register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    /// It cannot.
    None,
    /// In place of the offset, and perhaps multiplied by the size of the access. An access with
    /// neither can also step its base, by up to the negative of the least offset.
    OrOffset,
    /// Beside the offset, and multiplied by 1, 2, 4 or 8.
    AndOffset,
}

impl Addressing {
    fn reaches(&self, offset: i64) -> bool {
        (self.offsets.0.into()..=self.offsets.1.into()).contains(&offset)
    }

    /// What a counter has to be multiplied by to index a stream, if an address can do that.
    fn scale(&self, stream: &Stream, counter: &Counter) -> Option<i64> {
        let scale = ratio(stream.stride, counter.step)?;
        let fits = match self.index {
            Index::None => false,
            Index::OrOffset => stream.is_one_place() && (scale == 1 || scale == stream.size),
            Index::AndOffset => matches!(scale, 1 | 2 | 4 | 8),
        };
        fits.then_some(scale)
    }
}

impl Stream {
    fn is_one_place(&self) -> bool {
        self.addresses.iter().all(|it| it.1 == 0)
    }
}

fn ratio(whole: i64, part: i64) -> Option<i64> {
    (whole % part == 0).then(|| whole / part)
}

struct Reducer<'r, 'g> {
    f: &'r mut Rewriter<'g>,
    own: &'r Loop,
    modes: &'r Addressing,
    /// By node, its place in the loop.
    positions: &'r [u32],
    counters: Vec<Counter>,
    /// How many more streams can have a register.
    spare: u32,
}

impl Graph {
    pub(super) fn reduce_loops(&mut self, modes: &Addressing, spare: u32) {
        let mut found = Vec::from_iter((0..self.phis.len()).filter_map(|at| self.counter(at)));
        let key = |it: &(Counter, [mir::BlockId; 2])| (self.home_of(it.0.value), it.1);
        found.sort_by_key(|it| self.home_of(it.0.value).index());
        let loops = Vec::from_iter(found.chunk_by(|a, b| key(a).0 == key(b).0).filter_map(|all| {
            let (header, ends) = key(&all[0]);
            let counters = all.iter().filter(|it| it.1 == ends).take(MOST_COUNTERS);
            Some((self.simple_loop(header, ends)?, Vec::from_iter(counters.map(|it| it.0.clone()))))
        }));
        if loops.is_empty() {
            return;
        }
        let (mut f, mut positions, mut dropped) = (Rewriter::new(self), Vec::new(), Vec::new());
        let mut exits = Vec::new();
        for (own, mut counters) in loops {
            // The loop before may have replaced what this one starts from.
            for term in counters.iter_mut().flat_map(|it| &mut it.start.terms) {
                term.0 = f.graph.resolve(term.0);
            }
            positions.resize(f.graph.links.len(), 0);
            let (streams, columns) = f.graph.streams(&own, &mut counters, &mut positions, modes);
            let positions = &positions;
            let mut reducer = Reducer { f: &mut f, own: &own, modes, positions, counters, spare };
            reducer.run(streams, &columns, &mut dropped);
            exits.extend(reducer.exit());
        }
        f.leave_with_next_values(exits);
        dropped.sort_unstable();
        self.phis.retain(|phi| dropped.binary_search(&phi.result.index()).is_err());
    }
}

impl Reducer<'_, '_> {
    /// Adds the `PHI`s that are no longer needed to `dropped`.
    fn run(&mut self, mut streams: Vec<Stream>, columns: &[ValueId], dropped: &mut Vec<usize>) {
        let old = self.counters.len();
        // Selection would fold a `G_PTR_ADD` into later addresses, which keeps the old value alive.
        for counter in &self.counters {
            let step = self.f.graph.store[counter.next].node;
            if let op @ Op::Instr(G::G_PTR_ADD) =
                &mut self.f.graph.store.pools.nodes[step.index()].op
            {
                *op = Op::Instr(G::G_ADD);
            }
        }
        // Those that may need pointers come first, since others can be indexed by those.
        streams.sort_by_key(|it| {
            let has_index = self.counters.iter().any(|by| self.modes.scale(it, by).is_some());
            (has_index, !it.is_in_every_round)
        });
        streams.iter().for_each(|stream| _ = self.reach(stream));
        self.reduce_columns(columns);
        let sweep = streams.iter().any(|it| it.is_in_every_round) && self.own.has_one_exit;
        let mut test = self.f.graph.test_of(self.own).filter(|it| self.f.uses(it.result) == 1);
        if test.as_ref().is_some_and(|test| {
            self.hand_over(test, sweep).or_else(|| self.test_next(test)).is_some()
        }) {
            test = self.f.graph.test_of(self.own);
        }
        for position in 0..old {
            let Counter { value, next, step, .. } = self.counters[position];
            let (back, tested) = (self.own.back, test.as_ref().filter(|it| it.operands[0] == next));
            match (self.f.uses(value), self.f.uses(next) - u32::from(tested.is_some())) {
                (1, 1) if tested.is_none() => {
                    self.f.graph.remove(self.f.graph.store[next].node);
                    dropped.push(value.index());
                }
                // If it steps last, its old and its new value can share a register.
                (_, 1) => {
                    let last = self.f.with(back, G::G_ADD, value, step);
                    self.f.replace(self.own, next, last);
                    if let Some(old) = tested {
                        self.compare(old, last, self.f.graph.resolve(old.operands[1]));
                        test = None;
                    }
                }
                _ => {}
            }
        }
    }

    /// Has a stream's addresses made in the cheapest way, unless there is none.
    fn reach(&mut self, stream: &Stream) -> Option<()> {
        let (graph, modes) = (&*self.f.graph, self.modes);
        let distance = |counter: &Counter| {
            let start = (counter.step == stream.stride).then(|| counter.start.expanded(graph))?;
            let distance = stream.expanded.constant.wrapping_sub(start.constant);
            (start.terms == stream.expanded.terms && modes.reaches(distance)).then_some(distance)
        };
        let numbered = || self.counters.iter().enumerate();
        if let Some((at, offset)) = numbered().find_map(|(at, it)| Some((at, distance(it)?))) {
            self.redirect(stream, at, None, offset);
            return Some(());
        }
        self.spare = self.spare.checked_sub(1)?;
        let indices = numbered().filter_map(|(at, it)| Some((at, it, modes.scale(stream, it)?)));
        let best = indices.max_by_key(|(_, it, _)| (it.is_carrier, it.value == stream.counter));
        let steps_freely = modes.index == Index::OrOffset
            && self.own.blocks.len() == 1
            && stream.addresses.len() == 1
            && modes.reaches(-stream.stride.abs() - 1);
        if let Some((at, counter, scale)) = best.filter(|_| !steps_freely) {
            let mut base = stream.start.clone().plus(-scale, &counter.start);
            let has_offset = modes.index == Index::AndOffset && modes.reaches(base.constant);
            let offset = if has_offset { std::mem::take(&mut base.constant) } else { 0 };
            let base = self.f.invariant(self.own, &base);
            self.redirect(stream, at, Some((base, scale)), offset);
        } else if stream.is_in_every_round {
            self.counters.push(self.f.counter(self.own, stream.start.clone(), stream.stride));
            self.redirect(stream, self.counters.len() - 1, None, 0);
        }
        Some(())
    }

    /// Makes a stream's addresses from a counter, which is their base or else an index with a scale.
    fn redirect(&mut self, stream: &Stream, at: usize, base: Option<(ValueId, i64)>, offset: i64) {
        self.counters[at].is_carrier = true;
        let Counter { value, next, steps_early, .. } = self.counters[at];
        for &(old, distance) in &stream.addresses {
            let (graph, f) = (&*self.f.graph, &*self.f);
            let (node, step) = (graph.store[old].node, graph.store[next].node);
            // It may be listed twice, or be a part of another that has gone.
            if !graph.is_linked(node)
                || f.uses(old) == 0
                || self.counters.iter().any(|it| it.next == old)
            {
                continue;
            }
            let is_late =
                steps_early && self.positions[step.index()] < self.positions[node.index()];
            let mut offset = offset + distance - if is_late { stream.stride } else { 0 };
            let mut new = if is_late { next } else { value };
            if let Some((base, scale)) = base {
                // Where an index leaves no room for an offset, the old value has to serve.
                if self.modes.index == Index::OrOffset && is_late {
                    (new, offset) = (value, 0);
                }
                let index = self.f.with(node, G::G_MUL, new, scale);
                new = self.f.binary(node, G::G_PTR_ADD, base, index);
            }
            let new = self.f.with(node, G::G_PTR_ADD, new, offset);
            self.f.replace(self.own, old, new);
        }
    }

    /// Takes a test for equality from a counter that does nothing else. `sweep` says that each round
    /// accesses new memory, and that only this test ends the loop.
    fn hand_over(&mut self, test: &Test, sweep: bool) -> Option<()> {
        let (graph, [tested, bound]) = (&*self.f.graph, test.operands);
        let old = self.counters.iter().find(|it| tested == it.next || tested == it.value)?;
        if !matches!(test.predicate, IntPredicate::Eq | IntPredicate::Ne) {
            return None;
        }
        // What `next` is in the last round.
        let mut end = self.bound_of(test)?;
        end.constant = end.constant.wrapping_add(if tested == old.next { 0 } else { old.step });
        let (next, end) = if self.f.uses(old.value) + self.f.uses(old.next) == 3 {
            let way = end.clone().plus(-1, &old.start);
            // A loop that goes on while they are equal does not go all the way.
            let sweep = sweep && test.repeats == (test.predicate == IntPredicate::Ne);
            // A multiple of the way must not wrap round, or it would be met too early.
            let is_safe =
                |by: i64| by % 2 != 0 || by.abs() < 1 << 16 && (sweep || is_short(graph, &way));
            let heirs = self.counters.iter().filter(|it| it.is_carrier && it.value != old.value);
            match { heirs }
                .find_map(|it| Some((it, ratio(it.step, old.step).filter(|&by| is_safe(by))?)))
            {
                Some((heir, by)) => (heir.next, heir.start.clone().plus(by, &way)),
                None if tested == old.next && graph.constant_of(bound) == Some(0) => return None,
                None => {
                    let start = Linear::default().plus(-1, &way);
                    (self.f.counter(self.own, start, old.step).next, Linear::default())
                }
            }
        } else if tested == old.value {
            (old.next, end)
        } else {
            return None;
        };
        self.test_against(test, next, &end);
        Some(())
    }

    /// Has a signed test of a counter read its next value. One that starts near zero and takes small
    /// steps would need decades to overflow.
    fn test_next(&mut self, test: &Test) -> Option<()> {
        use IntPredicate::*;
        let (graph, tested) = (&*self.f.graph, test.operands[0]);
        let counter = self.counters.iter().find(|it| it.value == tested && it.step.abs() <= 4)?;
        let mut end = self.bound_of(test)?;
        if !matches!(test.predicate, Slt | Sle | Sgt | Sge)
            || !is_short(graph, &counter.start)
            || !is_short(graph, &end)
        {
            return None;
        }
        end.constant = end.constant.wrapping_add(counter.step);
        self.test_against(test, counter.next, &end);
        Some(())
    }

    /// What a test compares with, if the loop does not change that.
    fn bound_of(&self, test: &Test) -> Option<Linear> {
        let (graph, bound) = (&*self.f.graph, test.operands[1]);
        let is_fixed = !self.own.holds(graph, bound) || graph.constant_of(bound).is_some();
        (is_fixed && graph.store[bound].ty == Type::I64)
            .then(|| Linear::of(graph, bound, &|_| true))
    }

    fn test_against(&mut self, test: &Test, next: ValueId, end: &Linear) {
        let end = match end.terms.is_empty() {
            true => self.f.constant(self.own.back, end.constant),
            false => self.f.invariant(self.own, end),
        };
        self.compare(test, next, end);
    }

    /// Puts a comparison of two other values in a test's place, directly before its branch.
    fn compare(&mut self, test: &Test, a: ValueId, b: ValueId) {
        let predicate = Operand::Leaf(mir::Operand::IntPredicate(test.predicate));
        let (ty, operands) =
            (self.f.graph.store[test.result].ty, [predicate, Operand::Value(a), Operand::Value(b)]);
        let new = self.f.make(self.own.back, G::G_ICMP, ty, &operands);
        self.f.replace(self.own, test.result, new);
    }
}

/// Whether a distance is sure to lie within 40 bits of zero.
fn is_short(graph: &Graph, way: &Linear) -> bool {
    let is_narrow = |value| match graph.definition(value) {
        Some((G::G_ZEXT | G::G_SEXT, &[Operand::Value(from)])) => graph.store[from].ty != Type::I64,
        Some((G::G_AND, &[_, Operand::Value(mask)])) => {
            graph.constant_of(graph.resolve(mask)).is_some_and(|mask| mask >> 33 == 0)
        }
        _ => false,
    };
    let way = way.expanded(graph);
    way.constant.unsigned_abs() >> 36 == 0
        && way.terms.iter().all(|&(value, factor)| factor.unsigned_abs() == 1 && is_narrow(value))
}
