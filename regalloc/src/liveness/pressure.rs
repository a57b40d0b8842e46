//! How many registers of a kind are live at once.

use dagmir_mir::Function;
use dagmir_mir::machine::{Machine, RegClass};

use super::{LiveIntervals, SlotIndex};

/// The number of virtual registers that compete for the members of a class, over time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pressure {
    /// The class.
    pub class: RegClass,
    /// Each moment at which the number changes, with the number from then on.
    pub steps: Vec<(SlotIndex, u32)>,
}

impl Pressure {
    /// The number at one moment.
    pub fn at(&self, index: SlotIndex) -> u32 {
        let passed = &self.steps[..self.steps.partition_point(|&(start, _)| start <= index)];
        passed.last().map_or(0, |&(_, count)| count)
    }

    /// The highest number, and the first moment that has it.
    pub(crate) fn peak(&self) -> Option<(SlotIndex, u32)> {
        self.steps.iter().copied().rev().max_by_key(|&(_, count)| count)
    }
}

impl LiveIntervals {
    /// The pressure on `class`, from every register whose class shares storage with it.
    pub fn pressure(&self, function: &Function, class: RegClass) -> Pressure {
        let machine = function.machine();
        let mut known = vec![None; machine.class_count()];
        let mut changes = Vec::new();
        for (reg, interval) in self.iter() {
            let Some(own) = function.vregs.class(reg) else { continue };
            if *known[own.index()].get_or_insert_with(|| share_storage(machine, own, class)) {
                let segments = interval.range.segments.iter();
                changes
                    .extend(segments.flat_map(|segment| [(segment.start, 1), (segment.end, -1)]));
            }
        }
        changes.sort_unstable();
        let (mut steps, mut count) = (Vec::new(), 0u32);
        for together in changes.chunk_by(|a, b| a.0 == b.0) {
            let change: i32 = together.iter().map(|(_, change)| change).sum();
            count = count.saturating_add_signed(change);
            steps.extend((change != 0).then_some((together[0].0, count)));
        }
        Pressure { class, steps }
    }

    /// The pressure on each kind of register that the function uses, such as integer and floating
    /// point. The largest class in use stands for its kind.
    pub fn pressures(&self, function: &Function) -> Vec<Pressure> {
        let machine = function.machine();
        let mut used: Vec<_> =
            self.iter().filter_map(|(reg, _)| function.vregs.class(reg)).collect();
        used.sort_unstable_by_key(|&class| {
            (std::cmp::Reverse((machine.class_bits(class), machine.class_len(class))), class)
        });
        used.dedup();
        let mut kinds: Vec<RegClass> = Vec::new();
        for class in used {
            if !kinds.iter().any(|&kind| share_storage(machine, kind, class)) {
                kinds.push(class);
            }
        }
        kinds.sort_unstable();
        kinds.into_iter().map(|class| self.pressure(function, class)).collect()
    }
}

fn share_storage(machine: &Machine, a: RegClass, b: RegClass) -> bool {
    let others = machine.class_members(b);
    machine
        .class_members(a)
        .iter()
        .any(|&reg| others.iter().any(|&other| machine.overlaps(reg, other)))
}
