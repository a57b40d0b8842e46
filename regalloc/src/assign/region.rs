//! Finds the part of a piece that is best kept in one given register.
//!
//! The piece is a graph. Its nodes are accesses and bundles, and its edges are the *stretches* of
//! code between them. A stretch can be held in the register if nothing else is there. An access
//! is always in some register, so the choice is which bundles are. A bundle gains from each held
//! stretch, and pays for a reload or a store on each of its others.
//!
//! The region grows outwards from the accesses, each bundle following the vote of its stretches.
//! It is then peeled back from wherever it turned out to lead nowhere.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::point::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Bundle(u32),
    /// An access, or another piece of the same register.
    Anchor,
    /// The piece stops here, and the value goes on in memory.
    Memory,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    /// It includes the accesses at its ends.
    pub(super) span: Span,
    pub(super) ends: [End; 2],
    /// For each end at a bundle, what the register must hold if that bundle is in it.
    pub(super) stubs: [Span; 2],
    /// The price of a reload here.
    pub(super) cost: f32,
    /// Whether the value at its start is one that memory may not have.
    pub(super) starts_dirty: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Vote {
    /// Nothing in the register has come near it.
    #[default]
    Asleep,
    Memory,
    Even,
    Register,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    vote: Vote,
    is_queued: bool,
}

#[derive(Default)]
pub(super) struct Region {
    pub(super) stretches: Vec<Stretch>,
    /// The price of a store, where a reload costs 1.
    pub(super) store_cost: f32,
    /// For each bundle of the function, its node, and the other way round.
    node_of: Vec<Option<u32>>,
    bundles: Vec<u32>,
    /// The stretches of each node, each with the end at which it is.
    starts: Vec<u32>,
    incident: Vec<(u32, u8)>,
    anchored: Vec<u32>,
    nodes: Vec<Node>,
    awake: Vec<u32>,
    queue: Vec<u32>,
    /// For each stretch, whether the register is free along it.
    known: Vec<Option<bool>>,
}

impl Region {
    pub(super) fn clear(&mut self, bundle_count: usize) {
        self.bundles.drain(..).for_each(|bundle| self.node_of[bundle as usize] = None);
        self.node_of.resize(bundle_count, None);
        self.stretches.clear();
    }

    pub(super) fn bundle(&mut self, bundle: u32) -> End {
        End::Bundle(*self.node_of[bundle as usize].get_or_insert_with(|| {
            self.bundles.push(bundle);
            self.bundles.len() as u32 - 1
        }))
    }

    /// Indexes the stretches, once all have been added.
    pub(super) fn connect(&mut self) {
        let ends = self
            .stretches
            .iter()
            .zip(0..)
            .flat_map(|(stretch, at)| [(stretch.ends[0], at, 0), (stretch.ends[1], at, 1)]);
        let at_bundles = ends.filter_map(|(end, at, side)| {
            if let End::Bundle(node) = end { Some((node as usize, at, side)) } else { None }
        });
        self.starts.clear();
        self.starts.resize(self.bundles.len() + 2, 0);
        at_bundles.clone().for_each(|(node, ..)| self.starts[node + 2] += 1);
        (1..self.starts.len()).for_each(|node| self.starts[node] += self.starts[node - 1]);
        self.incident.resize(2 * self.stretches.len(), (0, 0));
        for (node, at, side) in at_bundles {
            self.incident[self.starts[node + 1] as usize] = (at, side);
            self.starts[node + 1] += 1;
        }
        self.anchored.clear();
        let anchored = self
            .stretches
            .iter()
            .zip(0..)
            .filter(|(stretch, _)| stretch.ends.contains(&End::Anchor));
        self.anchored.extend(anchored.map(|(_, at)| at));
        self.nodes.clear();
        self.nodes.resize(self.bundles.len(), Node::default());
        self.awake.clear();
    }

    /// Turns to a register, and gives a hash of the accesses' stretches along which it is free.
    pub(super) fn survey(&mut self, is_free: &impl Fn(Span) -> bool) -> u64 {
        self.known.clear();
        self.known.resize(self.stretches.len(), None);
        let mut hasher = FxHasher::default();
        for position in 0..self.anchored.len() {
            self.is_open(self.anchored[position], is_free).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Chooses the region for the register that was last surveyed, and returns what it saves.
    pub(super) fn solve(&mut self, is_free: &impl Fn(Span) -> bool) -> f32 {
        self.awake.drain(..).for_each(|node| self.nodes[node as usize] = Node::default());
        let mut gain = 0.0;
        for position in 0..self.anchored.len() {
            let at = self.anchored[position];
            match (self.stretches[at as usize].ends, self.is_open(at, is_free)) {
                (_, false) => {}
                ([End::Bundle(node), _] | [_, End::Bundle(node)], _) => self.wake(node),
                _ => gain += self.stretches[at as usize].cost,
            }
        }
        self.grow(is_free);
        self.peel();
        let kept = self.awake.iter().filter(|&&node| self.is_in_register(End::Bundle(node)));
        gain + kept.map(|&node| self.worth(node, false)).sum::<f32>()
    }

    /// Whether the last solution has the value in the register at this end of a stretch.
    pub(super) fn is_in_register(&self, end: End) -> bool {
        match end {
            End::Bundle(node) => self.nodes[node as usize].vote == Vote::Register,
            End::Anchor => true,
            End::Memory => false,
        }
    }

    /// Whether it has it there all along a stretch.
    pub(super) fn holds(&self, at: usize) -> bool {
        self.known[at] == Some(true)
            && self.stretches[at].ends.iter().all(|&end| self.is_in_register(end))
    }

    #[inline]
    fn is_open(&mut self, at: u32, is_free: &impl Fn(Span) -> bool) -> bool {
        *self.known[at as usize].get_or_insert_with(|| is_free(self.stretches[at as usize].span))
    }

    #[inline]
    fn wake(&mut self, node: u32) {
        let state = &mut self.nodes[node as usize];
        if state.vote == Vote::Asleep {
            state.vote = Vote::Even;
            self.awake.push(node);
        }
        if !std::mem::replace(&mut state.is_queued, true) {
            self.queue.push(node);
        }
    }

    #[inline]
    fn incident(&self, node: u32) -> std::ops::Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    fn grow(&mut self, is_free: &impl Fn(Span) -> bool) {
        /// Votes settle by themselves, but need not do so quickly.
        const MOST_ROUNDS: usize = 10;
        let mut next = 0;
        while let Some(&node) =
            self.queue.get(next).filter(|_| next < MOST_ROUNDS * self.nodes.len())
        {
            next += 1;
            self.nodes[node as usize].is_queued = false;
            let vote = self.vote(node, is_free);
            if std::mem::replace(&mut self.nodes[node as usize].vote, vote) != vote {
                self.wake_neighbours(node, |other| {
                    other != vote && (vote == Vote::Register || other != Vote::Asleep)
                });
            }
        }
        self.queue.drain(..).for_each(|node| self.nodes[node as usize].is_queued = false);
    }

    fn vote(&mut self, node: u32, is_free: &impl Fn(Span) -> bool) -> Vote {
        let (mut sum, mut total) = (0.0, 0.0);
        for position in self.incident(node) {
            let (at, side) = self.incident[position];
            let is_open = self.is_open(at, is_free);
            let stretch = &self.stretches[at as usize];
            // Before a call that may unwind, a stub reaches back past the last accesses.
            let stub = stretch.stubs[usize::from(side)];
            let sign = match stretch.ends[usize::from(1 - side)] {
                _ if (!is_open || stub.start < stretch.span.start) && !is_free(stub) => {
                    return Vote::Memory;
                }
                _ if !is_open && side == 0 => -self.store_cost,
                _ if !is_open => -1.0,
                End::Anchor => 1.0,
                End::Memory => -self.store_cost,
                End::Bundle(other) => match self.nodes[other as usize].vote {
                    _ if other == node => 0.0,
                    Vote::Register => 1.0,
                    Vote::Memory => -1.0,
                    Vote::Asleep | Vote::Even => 0.0,
                },
            };
            sum += sign * stretch.cost;
            total += stretch.cost;
        }
        match sum / total {
            share if share > 1e-4 => Vote::Register,
            share if share < -1e-4 => Vote::Memory,
            _ => Vote::Even,
        }
    }

    #[inline]
    fn wake_neighbours(&mut self, node: u32, is_affected: impl Fn(Vote) -> bool) {
        for position in self.incident(node) {
            let (at, side) = self.incident[position];
            if let End::Bundle(other) = self.stretches[at as usize].ends[usize::from(1 - side)]
                && self.known[at as usize] == Some(true)
                && is_affected(self.nodes[other as usize].vote)
            {
                self.wake(other);
            }
        }
    }

    fn peel(&mut self) {
        self.queue.extend(
            self.awake.iter().filter(|&&node| self.nodes[node as usize].vote == Vote::Register),
        );
        while let Some(node) = self.queue.pop() {
            self.nodes[node as usize].is_queued = false;
            if self.is_in_register(End::Bundle(node)) && self.worth(node, true) <= 0.0 {
                self.nodes[node as usize].vote = Vote::Memory;
                self.wake_neighbours(node, |other| other == Vote::Register);
            }
        }
    }

    /// What a node in the register saves. With `links`, that includes what its neighbours would
    /// have to pay without it.
    fn worth(&self, node: u32, links: bool) -> f32 {
        let worth = |&(at, side): &(u32, u8)| {
            let stretch = &self.stretches[at as usize];
            let other = stretch.ends[usize::from(1 - side)];
            let is_held = self.known[at as usize] == Some(true) && self.is_in_register(other);
            stretch.cost
                * match (is_held, side) {
                    (false, 0) => -self.store_cost,
                    (false, _) => -1.0,
                    (true, _) if other == End::Bundle(node) || other != End::Anchor && !links => {
                        0.0
                    }
                    (true, 0) => 1.0,
                    (true, _) if links || stretch.starts_dirty => self.store_cost,
                    (true, _) => 0.0,
                }
        };
        self.incident[self.incident(node)].iter().map(worth).sum()
    }
}
