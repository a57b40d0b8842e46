//! Whether each read of a physical register finds a value.
//!
//! Blocks are followed one at a time from their live-ins. A register counts as holding a value if
//! any part of it does, since a def of a part need not mention the rest.

use super::blocks::is_allocatable;
use super::{FaultKind, Verifier};
use crate::machine::{Machine, Opcode, PhysReg};
use crate::{BlockFlags, BlockId, InstrId, Properties, RegFlags};

/// The registers that hold a value, each listed beside its parts. There are few at any time.
struct Live {
    machine: &'static Machine,
    members: Vec<PhysReg>,
    is_member: Vec<bool>,
}

impl Live {
    fn with_parts(&self, reg: PhysReg) -> impl Iterator<Item = PhysReg> + use<> {
        std::iter::once(reg).chain(self.machine.sub_registers(reg).map(|(_, part)| part))
    }

    fn add(&mut self, reg: PhysReg) {
        for part in self.with_parts(reg) {
            if !std::mem::replace(&mut self.is_member[part.index()], true) {
                self.members.push(part);
            }
        }
    }

    fn remove(&mut self, reg: PhysReg) {
        self.with_parts(reg).for_each(|part| self.is_member[part.index()] = false);
        self.members.retain(|member| self.is_member[member.index()]);
    }

    fn remove_if(&mut self, goes: impl Fn(PhysReg) -> bool) {
        self.members.retain(|&member| {
            self.is_member[member.index()] = !goes(member);
            self.is_member[member.index()]
        });
    }

    fn has_some_of(&self, reg: PhysReg) -> bool {
        self.with_parts(reg).any(|part| self.is_member[part.index()])
    }
}

impl Verifier<'_> {
    pub(super) fn physical_liveness(&mut self) {
        let (function, machine) = (self.function, self.machine);
        let is_member = vec![false; machine.register_count()];
        let mut live = Live { machine, members: Vec::new(), is_member };
        let pristine = self.pristine_units();
        for &block in function.layout() {
            live.remove_if(|_| true);
            function[block].live_ins.iter().for_each(|live_in| live.add(live_in.reg));
            for first in function.bundles(block).filter(|&id| !function[id].is_debug()) {
                let members = function.bundle(first).filter(|&id| !function[id].is_debug());
                for id in members.filter(|&id| function[id].opcode != Opcode::BUNDLE) {
                    self.reads(id, &live, &pristine);
                }
                self.step(first, &mut live);
            }
            self.live_outs(block, &live);
        }
    }

    /// Once there is a prologue, a callee-saved register that it does not save holds its caller's
    /// value without being live in. A function's convention may have more of those than its
    /// machine lists, so any register that it never writes counts too.
    fn pristine_units(&self) -> Vec<bool> {
        let (function, machine) = (self.function, self.machine);
        let saved = || function.stack_objects().iter().filter_map(|object| object.saved_register);
        if !function.properties.contains(Properties::CALLEE_SAVED_CHOSEN) && saved().count() == 0 {
            return Vec::new();
        }
        let mut is_pristine = vec![true; machine.unit_count()];
        let mut mark =
            |reg, is| machine.units(reg).iter().for_each(|u| is_pristine[u.index()] = is);
        if let listed @ [_, ..] = machine.callee_saved() {
            let operands = function.all_instrs().flat_map(|id| self.registers(id));
            let defs = operands.filter(|(_, operand)| operand.is_def());
            defs.filter_map(|(_, def)| def.reg.phys()).for_each(|reg| mark(reg, false));
            listed.iter().for_each(|&reg| mark(reg, true));
        }
        let live_ins = function.layout().iter().flat_map(|&block| &function[block].live_ins);
        saved().chain(live_ins.map(|live_in| live_in.reg)).for_each(|reg| mark(reg, false));
        is_pristine
    }

    fn reads(&mut self, id: InstrId, live: &Live, pristine: &[bool]) {
        for (position, operand) in self.registers(id).filter(|(_, operand)| operand.reads()) {
            let Some(reg) = operand.reg.phys() else { continue };
            // An implicit use of a wider register answers for its parts.
            let covers = |outer| outer != reg && self.machine.is_sub_register_eq(outer, reg);
            let is_covered = || {
                let mut uses = self.registers(id).filter(|(_, o)| o.is_implicit() && !o.is_def());
                uses.any(|(_, other)| other.reg.phys().is_some_and(covers))
            };
            let is_pristine = || {
                let mut units = self.machine.units(reg).iter();
                units.all(|unit| pristine.get(unit.index()) == Some(&true))
            };
            if !live.has_some_of(reg) && !self.is_reserved(reg) && !is_covered() && !is_pristine() {
                self.fault(id, position, FaultKind::UndefinedPhysical(self.function.reg_text(reg)));
            }
        }
    }

    fn step(&self, first: InstrId, live: &mut Live) {
        let function = self.function;
        let operands = || function.bundle(first).flat_map(|id| function.operands(id));
        let physical = || {
            let registers = operands().filter_map(|operand| operand.as_reg());
            registers.filter_map(|operand| Some((operand.reg.phys()?, operand.flags)))
        };
        let ends =
            physical().filter(|(_, flags)| flags.intersects(RegFlags::KILL | RegFlags::DEAD));
        ends.for_each(|(reg, _)| live.remove(reg));
        for mask in operands().filter(|operand| operand.is_reg_mask()) {
            live.remove_if(|reg| function.mask_clobbers(mask, reg));
        }
        let roles = RegFlags::DEF | RegFlags::DEAD;
        let defs = physical().filter(|(_, flags)| *flags & roles == RegFlags::DEF);
        defs.for_each(|(reg, _)| live.add(reg));
    }

    /// Allocated registers may be live in for the sake of one part or one path, so this is only
    /// asked of registers such as the flags.
    fn live_outs(&mut self, block: BlockId, live: &Live) {
        let (function, machine) = (self.function, self.machine);
        let successors = function[block].successors.iter().map(|edge| edge.block);
        for to in successors.filter(|&to| !function[to].flags.contains(BlockFlags::LANDING_PAD)) {
            for reg in function[to].live_ins.iter().map(|live_in| live_in.reg) {
                if !live.has_some_of(reg) && !self.is_reserved(reg) && !is_allocatable(machine, reg)
                {
                    let (reg, from) = (self.function.reg_text(reg), self.block_name(block));
                    self.block_fault(to, FaultKind::NotLiveOut { reg, from });
                }
            }
        }
    }
}
