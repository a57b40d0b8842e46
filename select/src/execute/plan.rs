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
    pub(crate) defs: u8,
    /// Whether its opcode does more than compute.
    pub(crate) can_have_effect: bool,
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
    pub(crate) liveness: Liveness,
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
        self.liveness.reset(subject);
        self.runs.clear();
        self.runs.resize(subject.nodes.len(), Default::default());
        self.aliases.clear();
        self.aliases.extend((0..subject.values.len() as u32).map(ValueRef));
        self.outputs.clear();
        self.items.clear();
        self.folds.clear();
        self.accesses.clear();
        self.outputs.reserve(subject.nodes.len());
        self.items.reserve(subject.items.len());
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
            if self.aliases[index].index() != index {
                self.aliases[index] = self.find(ValueRef(index as u32));
            }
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

    /// How many instructions it has.
    pub(crate) fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Whether loads have moved to a node.
    #[inline]
    pub(crate) fn has_folds(&self, node: usize) -> bool {
        !self.runs[node].1.is_empty()
    }

    /// An output's accesses, if the function has them as one run already.
    #[inline(always)]
    pub(crate) fn known_memory(&self, output: &Output) -> Option<Run> {
        match (output.region, output.accesses.len()) {
            (None, 0) => Some(Run::default()),
            (None, 1) => Some(self.accesses[output.accesses.range().start]),
            _ => None,
        }
    }

    /// Adds those of any other to `shell`.
    pub(crate) fn add_memory(
        &self,
        output: &Output,
        subject: &Subject,
        shell: &mut Function,
    ) -> Run {
        match output.region {
            None => {
                let runs = self.accesses[output.accesses.range()].iter();
                let all: Vec<_> = runs.flat_map(|&run| shell.memory(run)).copied().collect();
                shell.add_memory(all)
            }
            Some(region) => {
                let def = self.items[output.items.range()].first();
                let bits = def.and_then(|&def| subject.info(def)?.ty.scalar_bits());
                let access =
                    MemOperand::fixed_load(bits.unwrap_or(8), Region::WORDS[usize::from(region)].0);
                shell.add_memory([access])
            }
        }
    }
}

/// Which nodes are needed.
#[derive(Default)]
pub(crate) struct Liveness {
    /// By node, whether anything needs it.
    is_live: Vec<bool>,
    /// The nodes from this one on have had their turn.
    turn: u32,
    /// Those of them that have become live since.
    pending: Vec<u32>,
}

impl Liveness {
    fn reset(&mut self, subject: &Subject) {
        self.is_live.clear();
        self.is_live.extend(subject.nodes.iter().map(|node| node.is_root));
        self.turn = subject.nodes.len() as u32;
        self.pending.clear();
    }

    /// The next node to be selected, going backwards.
    #[inline(always)]
    pub(super) fn next_live(&mut self) -> Option<u32> {
        self.pending.pop().or_else(|| {
            self.turn = self.is_live[..self.turn as usize].iter().rposition(|&it| it)? as u32;
            Some(self.turn)
        })
    }

    /// Notes that something reads a result of `node`, if that is one.
    #[inline(always)]
    pub(super) fn need(&mut self, node: u32) {
        if let Some(is_live) = self.is_live.get_mut(node as usize)
            && !std::mem::replace(is_live, true)
            && node > self.turn
        {
            self.pending.push(node);
        }
    }

    /// Whether there is such a node, and something needs it.
    #[inline]
    pub(crate) fn has(&self, node: usize) -> bool {
        self.is_live.get(node) == Some(&true)
    }
}
