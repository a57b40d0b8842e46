//! Intervals as text.

use std::collections::BTreeSet;
use std::fmt::Write;

use dagmir_mir::machine::{Machine, PhysReg, RegUnit};
use dagmir_mir::text::Writer;
use dagmir_mir::{BlockFlags, Function, LabelKind};

use super::{LiveIntervals, Occurrences};

impl LiveIntervals {
    /// The units that are live into the function or a landing pad, the virtual registers, the
    /// register masks and the peaks of pressure, one on each line and in LLVM's notation.
    pub fn summary(&self, function: &Function) -> String {
        let machine = function.machine();
        let mut out = String::new();
        // Writing to a string cannot fail.
        for (root, unit) in arriving_units(function) {
            let name = machine.register_name(root).to_uppercase();
            let _ = writeln!(out, "{name} {}", self.unit_range(function, unit));
        }
        let (_, occurrences) = Occurrences::gather(function);
        let mut mentioned: Vec<_> =
            function.vregs.iter().filter(|&reg| !occurrences.of(reg).is_empty()).collect();
        mentioned.sort_by_key(|&reg| match function.vregs.label(reg).kind() {
            LabelKind::Number(number) => number,
            LabelKind::Name(_) => u32::MAX,
        });
        for reg in mentioned {
            Writer::new(&mut out, function).reg(reg).text(" ").display(&self[reg]).text("\n");
        }
        out.push_str("RegMasks:");
        let _ = self.masks(function).try_for_each(|(at, _)| write!(out, " {at}"));
        out.push('\n');
        for pressure in self.pressures(function) {
            let (name, (at, count)) =
                (machine.class_name(pressure.class), pressure.peak().unwrap_or_default());
            let _ = writeln!(out, "Peak pressure on {name}: {count} at {at}");
        }
        out
    }

    /// The blocks and instructions, each after its index.
    pub fn listing(&self, function: &Function) -> String {
        let mut out = String::new();
        let mut writer = Writer::new(&mut out, function);
        for &block in function.layout() {
            let start = self.indexes.of_block(block).start;
            writer.display(start).text("\tbb.").number(function[block].number).text(":\n");
            for id in function.instrs(block) {
                if let Some(index) = self.indexes.of(id) {
                    writer.display(index);
                }
                writer.text("\t  ").instr(id).text("\n");
            }
        }
        out
    }
}

/// Each unit with the smallest register that has it, which gives it a name.
fn arriving_units(function: &Function) -> BTreeSet<(PhysReg, RegUnit)> {
    let machine = function.machine();
    let is_entry = |&(position, &block): &(usize, _)| {
        position == 0
            || function[block as dagmir_mir::BlockId].flags.contains(BlockFlags::LANDING_PAD)
    };
    let entries = function.layout().iter().enumerate().filter(is_entry);
    let live_ins = entries.flat_map(|(_, &block)| &function[block].live_ins).map(|live| live.reg);
    let units = |reg| machine.units(reg).iter().map(move |&unit| (root(machine, reg, unit), unit));
    live_ins.flat_map(units).collect()
}

fn root(machine: &Machine, reg: PhysReg, unit: RegUnit) -> PhysReg {
    let parts = machine.sub_registers(reg).map(|(_, part)| part);
    let holders = parts.filter(|&part| machine.units(part).contains(&unit));
    holders.min_by_key(|&part| machine.sub_registers(part).count()).unwrap_or(reg)
}
