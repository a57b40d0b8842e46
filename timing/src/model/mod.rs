//! A processor's pipeline, and what each opcode asks of it. The format is in `docs/timing.md`.

mod hardware;
mod parse;
mod rules;
mod usage;

use std::fmt;

use dagmir_mir::machine::{Machine, Opcode, PhysReg};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use rules::{Lowering, TimeRule};
pub use usage::ResourceUse;
pub(crate) use usage::{Usage, members};

use crate::{Form, OperationFlags};

/// One processor's timing.
pub struct Model {
    pub(crate) machine: &'static Machine,
    cpu: String,
    pub(crate) issue_width: u32,
    /// Zero on a processor that issues in order.
    pub(crate) reorder_buffer: u32,
    pub(crate) retire_width: u32,
    pub(crate) load_queue: u32,
    pub(crate) store_queue: u32,
    /// At most 64, so that a set of them is one word.
    pub(crate) resources: IndexMap<String, Resource, FxBuildHasher>,
    /// The first is unbounded, and has all registers that no other claims.
    pub(crate) register_files: Vec<RegisterFile>,
    renamings: Vec<Renaming>,
    pub(crate) costs: IndexMap<String, Cost, FxBuildHasher>,
    rules: Vec<TimeRule>,
    /// For each opcode, its last link. Links are numbered from 1.
    last_link: Vec<u32>,
    /// A rule, and the link to the opcode's rule before it.
    links: Vec<(u32, u32)>,
    lowerings: FxHashMap<Opcode, Vec<Lowering>>,
}

/// Some alike pipes, or a group that stands for any one of its members.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    /// The number of pipes; for a group, those of all its members.
    pub(crate) count: u32,
    /// Empty unless this is a group.
    pub(crate) members: u64,
    /// How many operations may wait for it. Zero stops dispatch while it is in use.
    pub(crate) buffer: Option<u32>,
    /// The resource whose pipes this one's are among.
    pub(crate) within: Option<usize>,
    /// Its first column in a table of all pipes.
    pub(crate) first_pipe: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterFile {
    pub(crate) size: u32,
    pub(crate) moves_per_cycle: u32,
    pub(crate) zero_moves_only: bool,
}

/// How an architectural register is held.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Renaming {
    pub(crate) file: usize,
    /// How many of the file's registers a value takes.
    pub(crate) cost: u32,
    /// The register that it is renamed as a part of, which may be itself.
    pub(crate) whole: Option<PhysReg>,
    pub(crate) eliminates_moves: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cost {
    pub(crate) micro_ops: u32,
    /// For each def, its latency if that is known, and the id by which reads tell it from others.
    pub(crate) writes: Vec<(Option<u32>, u16)>,
    pub(crate) usage: Usage,
    /// By rising index of the read.
    pub(crate) advances: Vec<Advance>,
    pub(crate) flags: OperationFlags,
}

/// How much later than its operation's issue a read needs its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advance {
    /// The [index](crate::Read::index) of the read.
    pub read: u16,
    /// The [id](crate::Write::id) of the writes that this holds for, or zero for all.
    pub write: u16,
    /// Negative if the value is needed before issue.
    pub cycles: i16,
}

impl Model {
    /// The processor's name.
    pub fn cpu(&self) -> &str {
        &self.cpu
    }

    /// The machine whose instructions it times.
    pub fn machine(&self) -> &'static Machine {
        self.machine
    }

    /// The name of a [used](ResourceUse) unit or group.
    pub fn resource_name(&self, used: &ResourceUse) -> &str {
        self.resources.get_index(used.resource).map_or("", |(name, _)| name)
    }

    /// The names of all pipes. Those of a unit that has several end in `.0`, `.1` and so on.
    pub(crate) fn pipes(&self) -> impl Iterator<Item = String> {
        let units = self.resources.iter().filter(|(_, resource)| resource.members == 0);
        units.flat_map(|(name, unit)| {
            let numbered = move |number| format!("{name}.{number}");
            (0..unit.count).map(move |at| if unit.count == 1 { name.clone() } else { numbered(at) })
        })
    }

    pub(crate) fn pipe_count(&self) -> usize {
        let units = self.resources.values().filter(|resource| resource.members == 0);
        units.map(|unit| unit.count as usize).sum()
    }

    pub(crate) fn renaming(&self, register: PhysReg) -> Renaming {
        self.renamings[register.index()]
    }

    /// The last `time` statement about the opcode whose condition holds.
    pub(crate) fn time_rule(&self, form: &Form) -> Option<&TimeRule> {
        let follow = |link: u32| Some(self.links[(link as usize).checked_sub(1)?]);
        let last = follow(*self.last_link.get(form.opcode.index())?);
        let links = std::iter::successors(last, |&(_, earlier)| follow(earlier));
        links
            .map(|(rule, _)| &self.rules[rule as usize])
            .find(|rule| rule.holds(form, self.machine))
    }

    /// The last `lower` statement about the opcode whose condition holds.
    pub(crate) fn lowering(&self, form: &Form) -> Option<&Lowering> {
        self.lowerings.get(&form.opcode)?.iter().rfind(|rule| rule.holds(form, self.machine))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.machine.name()).field(&self.cpu).finish()
    }
}
