//! The liveness of physical registers, and the calls that clobber them.

use std::iter::empty;

use dagmir_mir::machine::{PhysReg, RegUnit};
use dagmir_mir::{BlockFlags, Function, InstrId, Operand};

use super::build::{Builder, Context};
use super::{InstrPosition, LiveIntervals, LiveRange, SlotIndex, position_of};

impl LiveIntervals {
    /// Where a register unit holds a value. A reserved unit is followed only at its defs.
    ///
    /// This takes a pass over the function.
    pub fn unit_range(&self, function: &Function, unit: RegUnit) -> LiveRange {
        let machine = function.machine();
        let has_unit = |reg: PhysReg| machine.units(reg).contains(&unit);
        let is_reserved = function.reserved_registers().any(has_unit);
        let (mut arrivals, mut defs, mut reads) = (Vec::new(), Vec::new(), Vec::new());
        for (position, &block) in function.layout().iter().enumerate() {
            let is_entry = position == 0 || function[block].flags.contains(BlockFlags::LANDING_PAD);
            if is_entry && function[block].live_ins.iter().any(|live_in| has_unit(live_in.reg)) {
                arrivals.push((self.indexes.of_block(block).start, block));
            }
            for (id, index) in
                function.instrs(block).filter_map(|id| Some((id, self.indexes.of(id)?)))
            {
                let operands = function.operands(id);
                for operand in operands.iter().filter_map(Operand::as_reg) {
                    let place = (index.at(position_of(operands, operand)), block);
                    match operand.reg.phys().is_some_and(has_unit) {
                        true if operand.is_def() => defs.push(place),
                        true if operand.reads() && !is_reserved => reads.push(place),
                        _ => {}
                    }
                }
            }
        }
        let context = Context { function, flow: &self.flow, indexes: &self.indexes };
        let defs = arrivals.into_iter().chain(defs.into_iter().rev());
        Builder::default().build(context, defs, empty(), reads.into_iter())
    }

    /// The instructions that have a register mask, each with the moment at which it clobbers.
    pub fn masks(&self, function: &Function) -> impl Iterator<Item = (SlotIndex, InstrId)> {
        let has_mask = |&id: &InstrId| function.operands(id).iter().any(Operand::is_reg_mask);
        let masked = function.all_instrs().filter(has_mask);
        masked.filter_map(|id| Some((self.indexes.of(id)?.at(InstrPosition::Register), id)))
    }

    /// Whether a value with this range could not stay in `reg`, because the function uses that
    /// register, or a call clobbers it, at the same time.
    pub fn conflicts(&self, function: &Function, range: &LiveRange, reg: PhysReg) -> bool {
        let units = function.machine().units(reg);
        let clobbers =
            |id| function.operands(id).iter().any(|mask| function.mask_clobbers(mask, reg));
        self.masks(function).any(|(at, id)| range.value_at(at).is_some() && clobbers(id))
            || units.iter().any(|&unit| self.unit_range(function, unit).overlaps(range))
    }
}
