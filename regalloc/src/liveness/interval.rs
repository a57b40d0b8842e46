//! Turns the occurrences of a virtual register into its interval, lanes included.
//!
//! LLVM lists a register's defs last to first, and then its uses first to last. Values and groups
//! of lanes come out in LLVM's order because occurrences are taken in that order here.

use std::iter::empty;

use dagmir_mir::machine::{Machine, RegClass};
use smallvec::smallvec;

use super::build::{Builder, Context, Place};
use super::{InstrPosition, Lanes, LiveInterval, LiveRange, Occurrence, Segment, ValueDef};

impl Builder {
    pub(super) fn interval(
        &mut self,
        context: Context<'_>,
        occurrences: &[Occurrence],
        lanes: Lanes,
    ) -> LiveInterval {
        if lanes == Lanes::Tracked
            && let Some(partial) =
                occurrences.iter().find(|m| m.sub.is_some() && (m.reads || m.writes))
            && let Some(class) = context.function.vregs.class(partial.reg)
            && let Some(all) = separable_lanes(context.function.machine(), class)
        {
            return self.interval_in_parts(context, occurrences, all);
        }
        let range = local_range(occurrences).unwrap_or_else(|| {
            let defs = defs(occurrences).map(place);
            self.build(context, defs, empty(), listed(occurrences).filter(|m| m.reads).map(place))
        });
        LiveInterval { range, parts: Vec::new() }
    }

    fn interval_in_parts(
        &mut self,
        context: Context<'_>,
        occurrences: &[Occurrence],
        all: u64,
    ) -> LiveInterval {
        let machine = context.function.machine();
        let lanes_of =
            |occurrence: &Occurrence| occurrence.sub.map_or(all, |sub| machine.sub_reg_lanes(sub));
        let mut parts = Vec::new();
        let mut starts: Vec<Place> = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        for group in lane_groups(occurrences, lanes_of).into_iter().rev() {
            let touches = |occurrence: &&Occurrence| lanes_of(occurrence) & group != 0;
            let own = || defs(occurrences).filter(touches).map(place);
            let erasures = defs(occurrences).filter(|def| !def.reads && !touches(def)).map(place);
            let reads =
                occurrences.iter().filter(|m| m.reads && !m.writes).filter(touches).map(place);
            if own().next().is_some() {
                parts.push((group, self.build(context, own(), erasures, reads)));
                starts.extend(own().filter(|(at, _)| seen.insert(at.at(InstrPosition::Dead))));
            }
        }
        let reads = listed(occurrences).filter(|occurrence| occurrence.reads).map(place);
        LiveInterval { range: self.build(context, starts.into_iter(), empty(), reads), parts }
    }
}

/// Most registers have one def, and all their reads after it in its block.
#[inline]
fn local_range(occurrences: &[Occurrence]) -> Option<LiveRange> {
    let Some((def, reads)) = occurrences.split_first() else { return Some(LiveRange::default()) };
    let mut end = def.at.at(InstrPosition::Dead);
    for read in reads {
        if read.writes || !read.reads || read.block != def.block || read.at <= def.at {
            return None;
        }
        end = end.max(read.at);
    }
    (def.writes && !def.reads).then(|| LiveRange {
        segments: smallvec![Segment { start: def.at, end, value: 0 }],
        values: smallvec![ValueDef::Def(def.at)],
    })
}

fn place(occurrence: &Occurrence) -> Place {
    (occurrence.at, occurrence.block)
}

fn defs(occurrences: &[Occurrence]) -> impl Iterator<Item = &Occurrence> {
    occurrences.iter().rev().filter(|occurrence| occurrence.writes)
}

fn listed(occurrences: &[Occurrence]) -> impl Iterator<Item = &Occurrence> {
    defs(occurrences).chain(occurrences.iter().filter(|occurrence| !occurrence.writes))
}

/// The coarsest groups of lanes that no occurrence cuts through, oldest first.
fn lane_groups(occurrences: &[Occurrence], lanes_of: impl Fn(&Occurrence) -> u64) -> Vec<u64> {
    let mut groups: Vec<u64> = Vec::new();
    for occurrence in listed(occurrences).filter(|occurrence| occurrence.reads || occurrence.writes)
    {
        let mut rest = lanes_of(occurrence);
        for position in (0..groups.len()).rev() {
            let shared = groups[position] & rest;
            if shared != 0 && shared != groups[position] {
                groups[position] ^= shared;
                groups.push(shared);
            }
            rest ^= shared;
        }
        groups.extend(Some(rest).filter(|&rest| rest != 0));
    }
    groups
}

/// All lanes of a class, if its members have parts that can live apart.
fn separable_lanes(machine: &Machine, class: RegClass) -> Option<u64> {
    let member = *machine.class_members(class).first()?;
    let parts = || machine.sub_registers(member).map(|(index, _)| machine.sub_reg_lanes(index));
    let all = parts().fold(0, |all, lanes| all | lanes);
    parts().any(|lanes| lanes != all).then_some(all)
}
