//! What takes the place of each generic node. Nothing changes until a plan is whole.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{Function, InstrFlags, MemOperand, Region, Run};

use crate::subject::Subject;
use crate::{Item, ValueRef};

/// An instruction of the machine.
#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) opcode: Opcode,
    /// In [`Plan::items`], defs first. Those are values.
    pub(crate) items: Run,
    pub(crate) flags: InstrFlags,
    /// In [`Plan::accesses`].
    pub(super) accesses: Run,
    /// The unchanging memory that it loads from.
    pub(super) region: Option<u8>,
    /// An implicit def that is read, with the value that stands for it.
    pub(crate) taken: Option<(PhysReg, ValueRef)>,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// By node, whether anything needs it.
    pub(crate) is_live: Vec<bool>,
    /// By node, its run of `outputs` and its run of `folds`.
    pub(super) runs: Vec<(Run, Run)>,
    pub(super) outputs: Vec<Output>,
    pub(crate) items: Vec<Item>,
    /// The nodes whose loads have moved.
    pub(super) folds: Vec<u32>,
    /// Runs of the function's memory accesses.
    pub(super) accesses: Vec<Run>,
    /// By value, the one that replaces it, or itself.
    pub(super) aliases: Vec<ValueRef>,
}

impl Plan {
    pub(super) fn reset(&mut self, subject: &Subject) {
        self.is_live.clear();
        self.is_live.extend(subject.nodes.iter().map(|node| node.is_root));
        self.runs.clear();
        self.runs.resize(subject.nodes.len(), Default::default());
        self.aliases.clear();
        self.aliases.extend((0..subject.values.len() as u32).map(ValueRef));
        self.outputs.clear();
        self.items.clear();
        self.folds.clear();
        self.accesses.clear();
    }

    /// The end of a value's chain of replacements, which it shortens on the way.
    #[inline]
    pub(super) fn find(&mut self, mut value: ValueRef) -> ValueRef {
        while self.aliases[value.index()] != value {
            let further = self.aliases[self.aliases[value.index()].index()];
            self.aliases[value.index()] = further;
            value = further;
        }
        value
    }

    pub(super) fn flatten_aliases(&mut self) {
        for index in 0..self.aliases.len() {
            self.aliases[index] = self.find(ValueRef(index as u32));
        }
    }

    /// The value that stands for `value` in the end.
    #[inline]
    pub(crate) fn resolve(&self, value: ValueRef) -> ValueRef {
        self.aliases[value.index()]
    }

    #[inline]
    pub(crate) fn outputs_of(&self, node: usize) -> &[Output] {
        &self.outputs[self.runs[node].0.range()]
    }

    pub(crate) fn folds_of(&self, node: usize) -> &[u32] {
        &self.folds[self.runs[node].1.range()]
    }

    /// An output's accesses, as one run of `shell`.
    #[inline]
    pub(crate) fn memory_of(
        &self,
        output: &Output,
        subject: &Subject,
        shell: &mut Function,
    ) -> Run {
        match (output.region, &self.accesses[output.accesses.range()]) {
            (None, []) => Run::default(),
            (None, &[only]) => only,
            (None, several) => {
                let all: Vec<_> =
                    several.iter().flat_map(|&run| shell.memory(run)).copied().collect();
                shell.add_memory(all)
            }
            (Some(region), _) => {
                let def = self.items[output.items.range()].first();
                let bits = def.and_then(|&def| subject.info(def)?.ty.scalar_bits());
                let access =
                    MemOperand::fixed_load(bits.unwrap_or(8), Region::WORDS[usize::from(region)].0);
                shell.add_memory([access])
            }
        }
    }
}
