//! Region bypassing: single-entry runs of blocks that a backward search can cross in one step.
//!
//! Take the blocks in some order. Those between a *head* and an *end* are a *region* if control
//! enters them and the end only through the head, and can get from each of them to the end by way
//! of them and the head. What is needed at the end, and written in neither, is then needed all
//! along the region and comes from the head. Without this, `n` values in `n` blocks cost `n²`.
//!
//! The same holds of a whole [loop](loops) without a write, if the value is needed anywhere in it.

mod loops;

use std::ops::Range;

use dagmir_mir::{BlockId, Cfg, Function};

use loops::LoopForest;

/// A shorter region is crossed as quickly block by block.
const SHORTEST: u32 = 8;

/// What some blocks ask of a region that holds them.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    latest_gate: u32,
    earliest_end: u32,
}

impl Bounds {
    const IMPOSSIBLE: Bounds = Bounds { latest_gate: 0, earliest_end: u32::MAX };

    fn entered_from(place: u32) -> Bounds {
        Bounds { latest_gate: place, earliest_end: place + 1 }
    }

    fn and(self, other: Bounds) -> Bounds {
        Bounds {
            latest_gate: self.latest_gate.min(other.latest_gate),
            earliest_end: self.earliest_end.max(other.earliest_end),
        }
    }
}

/// One step of a search.
pub(crate) struct Bypass {
    /// The search goes on from the end of this block.
    pub(crate) head: u32,
    /// All these blocks need what the head ends with, and pass it on.
    pub(crate) crossed: Range<u32>,
}

/// Blocks are known here by their places in the order.
#[derive(Clone, Debug)]
pub(crate) struct Regions {
    /// For each block, what its predecessors ask.
    entries: Vec<Bounds>,
    /// For each `k`, what each aligned run of `2^k` blocks asks.
    runs: Vec<Vec<Bounds>>,
    loops: LoopForest,
}

impl Regions {
    /// Edges from and to blocks that are not in `order` do not count.
    pub(crate) fn new(function: &Function, cfg: &Cfg, order: &[BlockId]) -> Regions {
        let mut places = vec![None; function.block_count()];
        order.iter().zip(0..).for_each(|(block, place)| places[block.index()] = Some(place));
        let successors = |place: u32| {
            let edges = function[order[place as usize]].successors.iter();
            edges.filter_map(|edge| places[edge.block.index()])
        };
        let entry = |(&block, own): (&BlockId, u32)| {
            let from = cfg.predecessors(block).iter().filter_map(|from| places[from.index()]);
            let all = from.map(Bounds::entered_from);
            let all = all.reduce(Bounds::and).filter(|all| all.latest_gate < own);
            all.unwrap_or(Bounds::IMPOSSIBLE)
        };
        // Each block has a way to a later one, directly or by the header of its loop.
        let onward = |own: u32| {
            const MOST_EXITS_TRIED: usize = 4;
            let direct = successors(own).filter(|&to| to > own).min();
            let by_header = || {
                successors(own).find_map(|header| {
                    let exit = successors(header).take(MOST_EXITS_TRIED).find(|&to| to > own)?;
                    Some(Bounds { latest_gate: header, earliest_end: exit })
                })
            };
            let direct = direct.map(|to| Bounds { latest_gate: own, earliest_end: to });
            direct.or_else(by_header).unwrap_or(Bounds::IMPOSSIBLE)
        };
        let entries: Vec<_> = order.iter().zip(0..).map(entry).collect();
        let singles = entries.iter().zip(0..).map(|(entry, own)| entry.and(onward(own))).collect();
        let doubled = |runs: &Vec<Bounds>| {
            (runs.len() > 1).then(|| runs.chunks_exact(2).map(|two| two[0].and(two[1])).collect())
        };
        let runs = std::iter::successors(Some(singles), doubled).collect();
        Regions { entries, runs, loops: LoopForest::new(function, cfg, order, &places) }
    }

    /// A long step back from the start of a block, if one is found. For a place, `untouched` gives
    /// the first from which no block up to just before that place has a write.
    pub(crate) fn bypass(&self, from: u32, untouched: impl Fn(u32) -> u32) -> Option<Bypass> {
        let Some(around) = self.loops.widest(from, |it| untouched(it.end) <= it.first) else {
            let head = self.head(from, self.entries[from as usize], untouched(from))?;
            return Some(Bypass { head, crossed: head + 1..from });
        };
        let entry = Bounds::entered_from(around.entrance);
        Some(match self.head(around.first, entry, untouched(around.first)) {
            Some(head) => Bypass { head, crossed: head + 1..around.end },
            None => Bypass { head: around.entrance, crossed: around.first..around.end },
        })
    }

    /// The head of a long region that leads to `end`, not before `floor`.
    fn head(&self, end: u32, entry: Bounds, mut floor: u32) -> Option<u32> {
        const MOST_TRIES: usize = 4;
        for _ in 0..MOST_TRIES {
            let fits = |bounds: Bounds| floor <= bounds.latest_gate && bounds.earliest_end <= end;
            let (mut first, mut all) = (end, entry);
            if floor + SHORTEST > end || !fits(all) {
                return None;
            }
            while let Some((length, run)) = self.runs_before(first).find(|&(_, run)| fits(run)) {
                (first, all) = (first - length, all.and(run));
            }
            // Each block has an earlier predecessor, so `first` has stopped after the floor.
            floor = first - 1;
            if floor <= all.latest_gate {
                return (floor + SHORTEST <= end).then_some(floor);
            }
        }
        None
    }

    /// The aligned runs that end just before a block other than the first, the longest first.
    fn runs_before(&self, place: u32) -> impl Iterator<Item = (u32, Bounds)> {
        let run = move |k: u32| (1 << k, self.runs[k as usize][(place >> k) as usize - 1]);
        (0..=place.trailing_zeros()).rev().map(run)
    }
}
