//! Turns the resources that a cost lists into what an operation holds when it issues.
//!
//! The behaviour is llvm-mca's. One resource is *inside* a group if all its units are members.
//!
//! - A cost gives gross cycles: a group's include those of what is inside it. An operation holds
//!   each resource for its net cycles, which are what the smaller holds inside it leave, and does
//!   not hold one that has none.
//! - A super-unit's cycles include those of its listed parts. The groups around it never counted
//!   these, so they are not deducted there.
//! - A group needs a free member for itself, and one for each hold inside it. If it has too few
//!   members for that, the operation reserves the whole group instead.
//! - An operation waits in the buffer of each listed resource, and of each group around the
//!   super-unit of one. It cannot wait at all if no listed resource has room for more than one
//!   operation, and one has room for none.

use std::iter::successors;

use super::hardware::RESOURCE_LIMIT;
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
    /// From resources by number, each with its gross cycles.
    pub(super) fn new(model: &Model, listed: &[(usize, u32)]) -> Usage {
        let demand = Demand::new(model, listed);
        let uses = demand.holds();
        let groups = demand.those(|resource| resource.members != 0);
        let units_in_groups = uses.iter().fold(0, |all, used| all | used.members).count_ones();
        let memberships: u32 = uses.iter().map(|used| used.members.count_ones()).sum();
        let with_room = |most| demand.those(|it| it.buffer.is_some_and(|room| room <= most));
        Usage {
            uses,
            units: demand.listed & !groups,
            groups,
            buffers: demand.buffers(),
            has_rival_groups: memberships > units_in_groups,
            is_unbuffered: with_room(1) == demand.listed && with_room(0) != 0,
        }
    }
}

/// A cost's list, as tables by resource.
struct Demand<'a> {
    model: &'a Model,
    listed: u64,
    gross: [u32; RESOURCE_LIMIT],
    /// For a super-unit, the cycles of its listed parts.
    of_parts: [u32; RESOURCE_LIMIT],
}

impl<'a> Demand<'a> {
    fn new(model: &'a Model, listed: &[(usize, u32)]) -> Demand<'a> {
        let none = [0; RESOURCE_LIMIT];
        let mut demand = Demand { model, listed: 0, gross: none, of_parts: none };
        for &(resource, cycles) in listed {
            demand.listed |= 1 << resource;
            demand.gross[resource] = cycles;
            if let Some(whole) = model.resources[resource].within {
                demand.of_parts[whole] += cycles;
            }
        }
        demand
    }

    /// The set of the listed resources that pass a test.
    fn those(&self, test: impl Fn(&Resource) -> bool) -> u64 {
        set_of(members(self.listed).filter(|&number| test(&self.model.resources[number])))
    }

    /// From the smallest up, so that each depends only on those before it.
    fn holds(&self) -> Vec<ResourceUse> {
        let mut by_size: Vec<usize> = members(self.listed).collect();
        by_size.sort_by_key(|&number| self.model.resources[number].members.count_ones());
        let mut holds = Vec::with_capacity(by_size.len());
        for resource in by_size {
            holds.extend(self.hold(resource, &holds));
        }
        holds
    }

    /// What the `smaller` holds leave of a resource, if anything.
    fn hold(&self, resource: usize, smaller: &[ResourceUse]) -> Option<ResourceUse> {
        let members = self.model.resources[resource].members;
        let inside = || smaller.iter().filter(|hold| hold.units() & !members == 0);
        let cycles = inside().fold(self.gross[resource], |left, hold| {
            (left + self.of_parts[hold.resource]).saturating_sub(hold.cycles)
        });
        let needed = inside().count() as u32 + 1;
        let is_reserved = (1..needed).contains(&members.count_ones());
        (cycles > 0).then_some(ResourceUse { cycles, is_reserved, resource, members, needed })
    }

    fn buffers(&self) -> u64 {
        let resources = &self.model.resources;
        let super_units = set_of(members(self.listed).filter_map(|it| resources[it].within));
        let around = (0..resources.len()).filter(|&it| resources[it].members & super_units != 0);
        set_of(members(self.listed).chain(around).filter(|&it| resources[it].buffer.is_some()))
    }
}

fn set_of(resources: impl Iterator<Item = usize>) -> u64 {
    resources.fold(0, |set, resource| set | 1 << resource)
}

impl ResourceUse {
    /// The set of the units that can serve it.
    #[inline]
    pub(crate) fn units(&self) -> u64 {
        if self.members == 0 { 1 << self.resource } else { self.members }
    }
}
