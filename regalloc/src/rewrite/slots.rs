//! Spill slots. Registers of one size share a slot if they are never live at once.

use dagmir_mir::machine::RegClass;
use dagmir_mir::{Function, Properties, StackKind, StackObject, StackSlot, VReg};
use rustc_hash::FxHashMap;

use crate::ValueNumber;
use crate::assign::{Problem, RematDefs};
use crate::lower::class_of;
use crate::registers::Registers;
use crate::value_spans::ValueSpans;

/// Trying every slot would take quadratic time.
const MOST_TRIED: usize = 64;

/// A function's slots, each with the times at which it is taken.
#[derive(Default)]
pub(crate) struct SlotPool {
    by_shape: FxHashMap<(u32, u32), Vec<(StackSlot, ValueSpans)>>,
    next_id: Option<u32>,
}

impl SlotPool {
    /// A slot that nothing else has during `life`.
    pub(crate) fn share(
        &mut self,
        function: &mut Function,
        registers: &Registers<'_>,
        class: RegClass,
        life: ValueSpans,
    ) -> StackSlot {
        // After `setjmp` returns again, a value may be read that had been given up for dead.
        let tried =
            if function.properties.contains(Properties::RETURNS_TWICE) { 0 } else { MOST_TRIED };
        let shape = shape(registers, class);
        let mut recent = self.by_shape.entry(shape).or_default().iter_mut().rev().take(tried);
        if let Some((slot, taken)) = recent.find(|(_, taken)| !taken.clashes(&life)) {
            taken.absorb(&life);
            return *slot;
        }
        let slot = self.create(function, registers, class);
        self.by_shape.entry(shape).or_default().push((slot, life));
        slot
    }

    /// A slot that is never shared.
    pub(crate) fn create(
        &mut self,
        function: &mut Function,
        registers: &Registers<'_>,
        class: RegClass,
    ) -> StackSlot {
        let id = self.next_id.unwrap_or_else(|| {
            let locals = function.stack_objects().iter().filter(|object| !object.fixed);
            locals.map(|object| object.id + 1).max().unwrap_or(0)
        });
        self.next_id = Some(id + 1);
        let (size, alignment) = shape(registers, class);
        let object = StackObject::new(id, size.into(), alignment.into());
        function.add_stack_object(StackObject { kind: StackKind::SpillSlot, ..object })
    }
}

pub(super) struct Slots {
    /// With the values that are rematerialised, and so never stored.
    of_register: FxHashMap<VReg, (StackSlot, RematDefs)>,
    pub(super) pool: SlotPool,
}

impl Slots {
    pub(super) fn new(function: &mut Function, problem: &Problem<'_>, spilled: &[VReg]) -> Slots {
        let mut slots = Slots { of_register: FxHashMap::default(), pool: SlotPool::default() };
        for (&reg, tag) in spilled.iter().zip(0..) {
            let spans = problem.spans[problem.extent(reg).spans.range()].iter();
            let life = spans.map(|&span| (span, tag)).collect();
            let slot = slots.pool.share(function, problem.registers, class_of(function, reg), life);
            slots.of_register.insert(reg, (slot, problem.remat_defs(function, reg)));
        }
        slots
    }

    /// Where a value is while it has no register, unless it is nowhere.
    pub(super) fn holding(&self, reg: VReg, value: ValueNumber) -> Option<StackSlot> {
        let (slot, remat_defs) = self.of_register.get(&reg)?;
        remat_defs[value as usize].is_none().then_some(*slot)
    }

    pub(super) fn of(&self, reg: VReg) -> StackSlot {
        self.of_register[&reg].0
    }
}

fn shape(registers: &Registers<'_>, class: RegClass) -> (u32, u32) {
    (registers.machine.spill_size(class), registers.hooks.spill_alignment(registers.machine, class))
}
