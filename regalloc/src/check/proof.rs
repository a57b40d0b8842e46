//! Follows claims back through the history until they hold or fail.

use std::collections::VecDeque;

use dagmir_mir::{BlockFlags, BlockId, Cfg, Function, Properties};
use rustc_hash::FxHashMap;

use super::history::{Content, History, Name, Place, Time};
use super::returns::Returns;
use crate::bypass::{Bypass, Regions};

/// Just before `time`, `place` holds what `name` stands for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub(super) place: Place,
    pub(super) name: Name,
    pub(super) time: Time,
}

/// Why a claim fails.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flaw {
    Elsewhere,
    /// It holds but for a store between the two returns of a call.
    Overwritten,
}

/// A place, a name, and 64 times.
type Key = (Place, Name, Time);

pub(super) struct Prover<'a> {
    original: &'a Function,
    allocated: &'a Function,
    cfg: &'a Cfg,
    history: &'a History,
    regions: Regions,
    returns: Returns<'a>,
    /// The claims that hold, or that will once the present proof succeeds.
    assumed: FxHashMap<Key, u64>,
    /// Those of them that the present proof has added.
    added: Vec<Claim>,
    /// Claims that are still to be followed, each with the input that it serves.
    open: VecDeque<(Claim, usize)>,
}

impl<'a> Prover<'a> {
    pub(super) fn new(
        original: &'a Function,
        allocated: &'a Function,
        cfg: &'a Cfg,
        history: &'a History,
    ) -> Prover<'a> {
        Prover {
            original,
            allocated,
            cfg,
            history,
            regions: Regions::new(allocated, cfg, &history.order),
            returns: Returns::new(original, allocated, cfg, history),
            assumed: FxHashMap::default(),
            added: Vec::new(),
            open: VecDeque::new(),
        }
    }

    /// Proves all these claims, or gives the input of one that fails.
    pub(super) fn prove(&mut self, claims: &[(Claim, usize)]) -> Result<(), (usize, Flaw)> {
        self.added.clear();
        self.open.extend(claims);
        while let Some((claim, input)) = self.open.pop_front() {
            if let Err(flaw) = self.follow(claim, input) {
                self.open.clear();
                for (key, bit) in self.added.iter().map(key) {
                    self.assumed.entry(key).and_modify(|times| *times &= !bit);
                }
                return Err((input, flaw));
            }
        }
        Ok(())
    }

    /// Returns whether the claim is new.
    fn assume(&mut self, claim: Claim) -> bool {
        let (key, bit) = key(&claim);
        let times = self.assumed.entry(key).or_default();
        let is_new = std::mem::replace(times, *times | bit) & bit == 0;
        self.added.extend(is_new.then_some(claim));
        is_new
    }

    /// Goes back from event to event, as far as the start of the block.
    fn follow(&mut self, mut claim: Claim, input: usize) -> Result<(), Flaw> {
        /// Most claims are settled in fewer steps, and are not worth remembering.
        const LONG: usize = 4;
        let history = self.history;
        let mut rank = history.rank_at(claim.time - 1);
        for step in 0.. {
            match (claim.place, claim.name) {
                (Place::Constant(a, i), Name::Constant(b, j)) if (a, i) == (b, j) => break,
                (Place::Constant(..) | Place::Nowhere, Name::Constant(..)) => {
                    return Err(Flaw::Elsewhere);
                }
                (Place::Cell(a), Name::Physical(b))
                    if a == b && self.original.machine().is_constant(a) =>
                {
                    break;
                }
                // Nothing happens to these places, and the register's one def dominates.
                (Place::Constant(..) | Place::Nowhere, Name::Virtual(..)) => {
                    let def = history.last_def(claim.name, Time::MAX).ok_or(Flaw::Elsewhere)?;
                    (claim.time, rank) = (def + 1, history.rank_at(def));
                }
                _ if step >= LONG && !self.assume(claim) => break,
                _ => {}
            }
            let start = history.blocks[rank].start;
            let (write, def) = (
                history.last_write(claim.place, claim.time),
                history.last_def(claim.name, claim.time),
            );
            let latest = write.map(|(at, _)| at).max(def).unwrap_or(0);
            self.returns.cross(claim.place, latest.max(start)..claim.time)?;
            match write.filter(|&(at, _)| at == latest) {
                _ if latest <= start => {
                    return self.leave(Claim { time: start + 1, ..claim }, rank, latest, input);
                }
                Some((_, Content::Result(name))) if name == claim.name => break,
                Some((_, Content::Copy(Place::Nowhere) | Content::Result(_))) => {
                    (claim.place, claim.time) = (Place::Nowhere, latest + 1);
                }
                Some((_, Content::Copy(source))) => (claim.place, claim.time) = (source, latest),
                None => {
                    match history.renamings.get(&(latest, claim.name)).ok_or(Flaw::Elsewhere)? {
                        Some(old) => (claim.name, claim.time) = (*old, latest),
                        None => break,
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether a name is a cell that the original does not have live into a block. The verifier lets a
    /// register be read of which only a part has been written.
    fn is_undefined(&self, name: Name, block: BlockId) -> bool {
        let (original, Name::Physical(cell)) = (self.original, name) else { return false };
        original.properties.contains(Properties::TRACKS_LIVENESS)
            && block.index() < original.block_count()
            && !(original[block].live_ins.iter().map(|live_in| live_in.reg))
                .chain(original.reserved_registers())
                .any(|reg| self.original.machine().overlaps(reg, cell))
    }

    /// Hands a claim at the start of a block on to the blocks before it. Its place and name were
    /// last touched at `latest`, which is that start if the name is one of the block's PHIs.
    fn leave(&mut self, claim: Claim, rank: usize, latest: Time, input: usize) -> Result<(), Flaw> {
        let (history, block) = (self.history, self.history.order[rank]);
        let (start, Claim { place, name, .. }) = (history.blocks[rank].start, claim);
        if !self.assume(claim) || rank > 0 && self.is_undefined(name, block) {
            return Ok(());
        }
        if rank == 0 && !matches!((place, name), (Place::Cell(a), Name::Physical(b)) if a == b) {
            return Err(Flaw::Elsewhere);
        }
        // The head is untouched too, or leads to a loop by an ordinary edge, so its end will do.
        let end_of = |rank: u32| history.blocks[rank as usize].end;
        let untouched = |end: u32| {
            let latest = match end as usize {
                end if end == rank => latest,
                end => history.last_event(place, name, history.blocks[end - 1].end),
            };
            if latest == 0 { 0 } else { history.rank_at(latest) as u32 + 1 }
        };
        if let Some(Bypass { head, crossed }) = self.regions.bypass(rank as u32, untouched) {
            self.open.push_back((Claim { time: end_of(head), ..claim }, input));
            return self.returns.cross(place, end_of(crossed.start - 1)..end_of(crossed.end - 1));
        }
        let flags = self.allocated[block].flags;
        for rank in self.cfg.predecessors(block).iter().filter_map(|&from| history.rank(from)) {
            let from = history.blocks[rank as usize];
            let name = match latest == start {
                true => *history.phi_inputs.get(&(from.origin, name)).ok_or(Flaw::Elsewhere)?,
                false => Some(name),
            };
            let time = match () {
                () if flags.contains(BlockFlags::LANDING_PAD) => from.unwinds,
                () if flags.contains(BlockFlags::INLINE_ASM_TARGET) => from.jumps,
                () => from.end,
            };
            self.open.extend(name.map(|name| (Claim { place, name, time }, input)));
        }
        Ok(())
    }
}

fn key(claim: &Claim) -> (Key, u64) {
    ((claim.place, claim.name, claim.time / 64), 1 << (claim.time % 64))
}
