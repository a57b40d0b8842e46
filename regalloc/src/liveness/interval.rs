//! Turns the mentions of a virtual register into its interval, lanes included.
//!
//! LLVM lists a register's defs last to first, and then its uses first to last. Values and groups
//! of lanes come out in LLVM's order because mentions are taken in that order here.

use std::iter::empty;

use dagmir_mir::machine::{Machine, RegClass};
use smallvec::smallvec;

use super::build::{Builder, Context, Place};
use super::{Lanes, LiveInterval, LiveRange, Mention, Segment, Slot, Value};

impl Builder {
    pub(super) fn interval(
        &mut self,
        context: Context<'_>,
        mentions: &[Mention],
        lanes: Lanes,
    ) -> LiveInterval {
        if lanes == Lanes::Tracked
            && let Some(partial) =
                mentions.iter().find(|m| m.sub.is_some() && (m.reads || m.writes))
            && let Some(class) = context.function.vregs.class(partial.reg)
            && let Some(all) = separable_lanes(context.function.machine(), class)
        {
            return self.interval_in_parts(context, mentions, all);
        }
        let range = local_range(mentions).unwrap_or_else(|| {
            let defs = defs(mentions).map(place);
            self.build(context, defs, empty(), listed(mentions).filter(|m| m.reads).map(place))
        });
        LiveInterval { range, parts: Vec::new() }
    }

    fn interval_in_parts(
        &mut self,
        context: Context<'_>,
        mentions: &[Mention],
        all: u64,
    ) -> LiveInterval {
        let machine = context.function.machine();
        let lanes_of =
            |mention: &Mention| mention.sub.map_or(all, |sub| machine.sub_reg_lanes(sub));
        let mut parts = Vec::new();
        let mut starts: Vec<Place> = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        for group in lane_groups(mentions, lanes_of).into_iter().rev() {
            let touches = |mention: &&Mention| lanes_of(mention) & group != 0;
            let own = || defs(mentions).filter(touches).map(place);
            let erasures = defs(mentions).filter(|def| !def.reads && !touches(def)).map(place);
            let reads = mentions.iter().filter(|m| m.reads && !m.writes).filter(touches).map(place);
            if own().next().is_some() {
                parts.push((group, self.build(context, own(), erasures, reads)));
                starts.extend(own().filter(|(at, _)| seen.insert(at.at(Slot::Dead))));
            }
        }
        let reads = listed(mentions).filter(|mention| mention.reads).map(place);
        LiveInterval { range: self.build(context, starts.into_iter(), empty(), reads), parts }
    }
}

/// Most registers have one def, and all their reads after it in its block.
#[inline]
fn local_range(mentions: &[Mention]) -> Option<LiveRange> {
    let Some((def, reads)) = mentions.split_first() else { return Some(LiveRange::default()) };
    let mut end = def.at.at(Slot::Dead);
    for read in reads {
        if read.writes || !read.reads || read.block != def.block || read.at <= def.at {
            return None;
        }
        end = end.max(read.at);
    }
    (def.writes && !def.reads).then(|| LiveRange {
        segments: smallvec![Segment { start: def.at, end, value: 0 }],
        values: smallvec![Value::Def(def.at)],
    })
}

fn place(mention: &Mention) -> Place {
    (mention.at, mention.block)
}

fn defs(mentions: &[Mention]) -> impl Iterator<Item = &Mention> {
    mentions.iter().rev().filter(|mention| mention.writes)
}

fn listed(mentions: &[Mention]) -> impl Iterator<Item = &Mention> {
    defs(mentions).chain(mentions.iter().filter(|mention| !mention.writes))
}

/// The coarsest groups of lanes that no mention cuts through, oldest first.
fn lane_groups(mentions: &[Mention], lanes_of: impl Fn(&Mention) -> u64) -> Vec<u64> {
    let mut groups: Vec<u64> = Vec::new();
    for mention in listed(mentions).filter(|mention| mention.reads || mention.writes) {
        let mut rest = lanes_of(mention);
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
