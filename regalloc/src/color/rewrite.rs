//! Carries out a colouring. Two groups never share a cell while both are live, so following cells
//! tells where each dies.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{BlockLiveIn, Function, InstrId, Operand, Reg, RegFlags};

use super::Coloring;
use crate::lower::whole_copy;
use crate::registers::{CellSet, Registers};
use crate::rewrite::operands;

impl Coloring {
    pub(super) fn rewrite(&mut self, function: &mut Function, registers: &Registers<'_>) {
        for place in 0..function.layout().len() {
            let block = function.layout()[place];
            self.start_at_end(function, block);
            let mut live =
                self.live.row(0).fold(0, |all, node| all | registers.cells.set_of(self.home(node)));
            let mut next = function[block].last();
            while let Some(id) = next {
                next = function[id].previous();
                let is_needless = |[def, source]: [_; 2]| {
                    self.nodes[self.node_of(def)].group == self.nodes[self.node_of(source)].group
                };
                if function[id].is_debug() {
                    self.rewrite_debug(function, id);
                } else if whole_copy(function, id).is_some_and(is_needless) {
                    function.remove(id);
                } else {
                    live = self.rewrite_instr(function, registers, id, live);
                }
            }
            let live_ins = &mut function[block].live_ins;
            live_ins.extend(
                self.live_in.row(block.index()).map(|node| BlockLiveIn::from(self.home(node))),
            );
            live_ins.sort_unstable_by_key(|live_in| live_in.reg);
            live_ins.dedup();
        }
        operands::forget_virtual_registers(function);
    }

    /// Takes the cells that are live after it, and gives those before.
    #[inline]
    fn rewrite_instr(
        &self,
        function: &mut Function,
        registers: &Registers<'_>,
        id: InstrId,
        after: CellSet,
    ) -> CellSet {
        let (mut passing, mut read) = (after, 0);
        operands::note_call_frame(function, id);
        // Defs come before uses.
        operands::substitute(function, id, |_, reg, operand| {
            let home = self.home(self.node_of(reg));
            let cells = registers.cells.set_of(home);
            let is_last = cells & if operand.is_def() { after } else { passing } == 0;
            match (operand.is_def(), operand.reads()) {
                (_, true) => read |= cells,
                (true, false) => passing &= !cells,
                (false, false) => {}
            }
            (home, is_last)
        });
        operands::simplify_copy(function, id);
        passing | read
    }

    fn rewrite_debug(&self, function: &mut Function, id: InstrId) {
        let machine = function.machine();
        for operand in function.operands_mut(id) {
            if let Operand::Reg(own) = *operand
                && let Some(reg) = own.reg.virt()
            {
                let home = self.home(self.node_of(reg));
                let part = own.sub.map_or(Some(home), |index| machine.sub_register(home, index));
                *operand = Operand::reg(part.map_or(Reg::NONE, Reg::from), RegFlags::DEBUG);
            }
        }
        let is_lost =
            matches!(function.operands(id), [Operand::Reg(first), ..] if first.reg.is_none());
        if function[id].opcode == Opcode::DBG_PHI && is_lost {
            function.remove(id);
        }
    }

    #[inline]
    fn home(&self, node: usize) -> PhysReg {
        self.nodes[usize::from(self.nodes[node].group)]
            .home
            .expect("every group has been given one")
    }
}
