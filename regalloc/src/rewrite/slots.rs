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

pub(super) struct Slots {
    /// With the values that are rematerialised, and so never stored.
    of_register: FxHashMap<VReg, (StackSlot, RematDefs)>,
    next_id: u32,
}

impl Slots {
    pub(super) fn new(function: &mut Function, problem: &Problem<'_>, spilled: &[VReg]) -> Slots {
        let locals = function.stack_objects().iter().filter(|object| !object.fixed);
        let next_id = locals.map(|object| object.id + 1).max().unwrap_or(0);
        let mut slots = Slots { of_register: FxHashMap::default(), next_id };
        // After `setjmp` returns again, a value may be read that had been given up for dead.
        let tried =
            if function.properties.contains(Properties::RETURNS_TWICE) { 0 } else { MOST_TRIED };
        let mut pools = FxHashMap::<_, Vec<(StackSlot, ValueSpans)>>::default();
        for (&reg, tag) in spilled.iter().zip(0..) {
            let class = class_of(function, reg);
            let life: ValueSpans = problem.spans[problem.extent(reg).spans.range()]
                .iter()
                .map(|&span| (span, tag))
                .collect();
            let pool = pools.entry(shape(problem.registers, class)).or_default();
            let slot =
                match pool.iter_mut().rev().take(tried).find(|(_, taken)| !taken.clashes(&life)) {
                    Some((slot, taken)) => {
                        taken.absorb(&life);
                        *slot
                    }
                    None => {
                        let slot = slots.create(function, problem.registers, class);
                        pool.push((slot, life));
                        slot
                    }
                };
            slots.of_register.insert(reg, (slot, problem.remat_defs(function, reg)));
        }
        slots
    }

    pub(super) fn create(
        &mut self,
        function: &mut Function,
        registers: &Registers<'_>,
        class: RegClass,
    ) -> StackSlot {
        let (size, alignment) = shape(registers, class);
        self.next_id += 1;
        let object = StackObject::new(self.next_id - 1, size.into(), alignment.into());
        function.add_stack_object(StackObject { kind: StackKind::SpillSlot, ..object })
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
