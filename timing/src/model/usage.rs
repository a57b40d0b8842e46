//! Turns the resources that a cost lists into what an operation holds when it issues.
//!
//! A cost counts a unit's cycles again in every group that contains the unit. Here each cycle is
//! left only with the smallest resource that accounts for it.

use std::iter::successors;

use super::{Model, Resource};

/// A resource that an operation holds from its issue on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceUse {
    /// For how many cycles.
    pub cycles: u32,
    /// Whether it shuts others out of a whole group, instead of taking one of its pipes.
    pub is_reserved: bool,
    pub(crate) resource: usize,
    /// Empty unless the resource is a group.
    pub(crate) members: u64,
    /// How many of a group's members must be free: one, and one for each smaller use within it.
    pub(crate) needed: u32,
}

/// All that a cost asks of the resources. The words are sets of resources.
#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    /// Units first, then groups from the smallest up.
    pub(crate) uses: Vec<ResourceUse>,
    pub(crate) units: u64,
    /// Includes those that have no cycles left.
    pub(crate) groups: u64,
    pub(crate) buffers: u64,
    /// Whether two of the groups share a member, so that the choice in one may starve the other.
    pub(crate) has_rival_groups: bool,
    /// Whether it has no queue to wait in, and so issues as it is dispatched.
    pub(crate) is_unbuffered: bool,
}

/// The numbers of the resources in a set.
#[inline]
pub(crate) fn members(set: u64) -> impl Iterator<Item = usize> {
    let rests = successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl Usage {
    /// From resources by number, each with its cycles.
    pub(super) fn new(model: &Model, listed: &[(usize, u32)]) -> Usage {
        let mut usage = Usage::default();
        usage.note_buffers(model, listed);
        let as_use = |&(resource, cycles): &(usize, u32)| {
            let members = model.resources[resource].members;
            ResourceUse { cycles, is_reserved: false, resource, members, needed: 1 }
        };
        let mut uses: Vec<ResourceUse> = listed.iter().map(as_use).collect();
        uses.sort_by_key(|used| (used.members.count_ones(), used.resource));

        let mut grouped = 0;
        for position in 0..uses.len() {
            let used = uses[position];
            let is_group = used.members != 0;
            *if is_group { &mut usage.groups } else { &mut usage.units } |= 1 << used.resource;
            if used.cycles == 0 {
                continue;
            }
            usage.has_rival_groups |= grouped & used.members != 0;
            grouped |= used.members;
            usage.uses.push(ResourceUse { is_reserved: used.is_overbooked(), ..used });

            // A group has not counted the cycles that a unit has only by way of its sub-units.
            let within =
                |(sub, _): &&(usize, u32)| model.resources[*sub].within == Some(used.resource);
            let inherited: u32 = listed.iter().filter(within).map(|(_, cycles)| cycles).sum();
            let covered = if is_group { used.members } else { 1 << used.resource };
            for larger in uses[position + 1..].iter_mut().filter(|it| covered & !it.members == 0) {
                larger.cycles = (larger.cycles + inherited).saturating_sub(used.cycles);
                larger.needed += 1;
            }
        }
        usage
    }

    fn note_buffers(&mut self, model: &Model, listed: &[(usize, u32)]) {
        let resources = || listed.iter().map(|&(number, _)| (number, &model.resources[number]));
        for (number, resource) in resources() {
            self.buffers |= u64::from(resource.buffer.is_some()) << number;
            // To use a part of a unit is also to queue for the groups around that unit.
            let Some(whole) = resource.within else { continue };
            for (number, group) in model.resources.values().enumerate() {
                self.buffers |=
                    (group.members >> whole & u64::from(group.buffer.is_some())) << number;
            }
        }
        let sizes = || resources().map(|(_, Resource { buffer, .. })| *buffer);
        self.is_unbuffered =
            sizes().all(|size| matches!(size, Some(0 | 1))) && sizes().any(|size| size == Some(0));
    }
}

impl ResourceUse {
    /// Whether the smaller uses leave no member of the group for this one.
    fn is_overbooked(&self) -> bool {
        self.members != 0 && self.needed > self.members.count_ones()
    }
}
