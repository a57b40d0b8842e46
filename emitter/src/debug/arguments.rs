//! The debug values that say where the parameters are on entry.

use dagmir_dag::{DebugValue, Location};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{BlockId, InstrId, Operand, Position, Reg, VReg};
use rustc_hash::FxHashMap;

use super::dbg_value::debug_read;
use crate::emission::Emission;
use crate::finish::virtual_read;

impl Emission<'_> {
    pub(crate) fn place_argument_values(&mut self, entry: BlockId) {
        let mut onward_copies = None;
        for value in self.dag.frame().argument_values.iter().rev() {
            let &[Location::Leaf(location)] = self.dag.locations(value) else { continue };
            let Some(reg) = location.as_reg().map(|read| read.reg) else {
                self.plain_value(value, location, Position::Start(entry));
                continue;
            };
            if reg.phys().is_none() {
                self.describe_virtual(value, reg);
                continue;
            }
            self.plain_value(value, debug_read(reg), Position::Start(entry));
            if self.buffers.debug.uses_instr_refs {
                continue;
            }
            // The physical register is soon overwritten, so follow the value.
            let live_in = self.out.live_ins.iter().find(|live_in| Reg::from(live_in.reg) == reg);
            let Some(copy) = live_in.and_then(|live_in| live_in.copy) else { continue };
            self.describe_virtual(value, copy.into());
            let onward = onward_copies.get_or_insert_with(|| self.sole_readers()).get(&copy);
            if let Some(&Some(onward)) = onward
                && let Some(to) = self.same_sized_copy(onward, entry, copy)
            {
                self.plain_value(value, debug_read(to), Position::After(onward));
            }
        }
    }

    /// Describes a register after its def. One that has none is not described.
    fn describe_virtual(&mut self, value: &DebugValue, reg: Reg) {
        let Some(def) = self.sole_def(reg) else { return };
        if self.buffers.debug.uses_instr_refs {
            let expression = self.argument_expression(value);
            self.start_list(value, expression);
            self.buffers.debug.operands.push(debug_read(reg));
            self.end_list(Opcode::DBG_INSTR_REF, value, Position::After(def));
        } else {
            self.plain_value(value, debug_read(reg), Position::After(def));
        }
    }

    /// For each live-in's copy that is read, its reader if it has only one.
    fn sole_readers(&self) -> FxHashMap<VReg, Option<InstrId>> {
        let copies = || self.out.live_ins.iter().filter_map(|live_in| live_in.copy);
        let mut is_copy = vec![false; copies().max().map_or(0, |highest| highest.index() + 1)];
        copies().for_each(|copy| is_copy[copy.index()] = true);
        let mut readers = FxHashMap::default();
        for instr in self.out.all_instrs().filter(|&instr| !self.out[instr].is_debug()) {
            let reads = self.out.operands(instr).iter().filter_map(virtual_read);
            for reg in reads.filter(|reg| is_copy.get(reg.index()) == Some(&true)) {
                readers.entry(reg).and_modify(|reader| *reader = None).or_insert(Some(instr));
            }
        }
        readers
    }

    /// Where `instr` copies all of `from` to, if it is such a copy in the entry block.
    fn same_sized_copy(&self, instr: InstrId, entry: BlockId, from: VReg) -> Option<Reg> {
        let bits = |reg: Reg| {
            let of_physical = || self.machine.minimal_class(reg.phys()?, None);
            let class = reg.virt().map_or_else(of_physical, |reg| self.out.vregs.class(reg));
            class.map(|class| self.machine.class_bits(class))
        };
        let to = self.out.operands(instr).first().and_then(Operand::as_reg)?.reg;
        let is_copy = self.out[instr].opcode == Opcode::COPY;
        (is_copy && self.out[instr].block() == Some(entry) && bits(to) == bits(from.into()))
            .then_some(to)
    }
}
