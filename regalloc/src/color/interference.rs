//! Walks each block backwards, and notes what is live at once.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{BlockId, Function, InstrId, Operand, Reg, RegFlags, RegOperand, VReg};
use smallvec::SmallVec;

use super::{Coloring, Copy, NO_COPY, NO_NODE, Side};
use crate::lower::{commute_to_dying, whole_copy};
use crate::registers::{CellSet, Registers};

/// No machine has registers for more, and the work for each def stays small.
const MOST_LIVE: usize = 64;

/// The physical registers whose values are needed further down.
struct Fixed<'r> {
    registers: &'r Registers<'r>,
    open: SmallVec<[PhysReg; 16]>,
    cells: CellSet,
}

impl Coloring {
    pub(super) fn find_interference(
        &mut self,
        function: &mut Function,
        registers: &Registers<'_>,
    ) -> Option<()> {
        self.neighbours.reset(self.nodes.len(), self.nodes.len());
        self.masks.clear();
        self.most_survivors = 6;
        self.copies.clear();
        for place in (0..function.layout().len()).rev() {
            let block = function.layout()[place];
            self.start_at_end(function, block);
            let mut fixed = Fixed { registers, open: SmallVec::new(), cells: 0 };
            let successors = function[block].successors.iter();
            successors
                .flat_map(|edge| &function[edge.block].live_ins)
                .for_each(|it| fixed.read(it.reg));
            let mut next = function[block].last();
            while let Some(id) = next {
                next = function[id].previous();
                if function[id].is_debug() {
                    self.forget_dead_operands(function, id);
                    continue;
                }
                if let Some(copy) = next.filter(|&before| function[before].opcode == Opcode::COPY) {
                    commute_to_dying(function, registers, copy, |reg| self.is_live(reg));
                }
                self.step(function, block, id, &mut fixed)?;
            }
        }
        self.copies.reverse();
        Some(())
    }

    #[inline]
    fn step(
        &mut self,
        function: &Function,
        block: BlockId,
        id: InstrId,
        fixed: &mut Fixed<'_>,
    ) -> Option<()> {
        let operands = function.operands(id);
        let (mut defs, mut clobbered, mut masks, mut is_early) =
            (SmallVec::<[usize; 4]>::new(), 0, 0, false);
        for operand in operands {
            match operand {
                Operand::Reg(def) if def.is_def() => {
                    is_early |= def.flags.contains(RegFlags::EARLY_CLOBBER);
                    defs.extend(def.reg.virt().map(|reg| self.node_of(reg)));
                    clobbered |= def.reg.phys().map_or(0, |reg| fixed.registers.cells.set_of(reg));
                }
                Operand::RegMask(_) | Operand::CustomRegMask(_) => {
                    masks |= self.mask_bit(operand)?
                }
                _ => {}
            }
        }
        let all = || operands.iter().filter_map(Operand::as_reg);
        let same_value = (function[id].opcode == Opcode::COPY)
            .then(|| self.note_copy(function, block, id))
            .flatten();
        if is_early {
            all().filter(|it| !it.is_def()).for_each(|it| self.read(it, fixed));
        }
        defs.iter().for_each(|&def| self.live.set(0, def));
        if clobbered != 0 || masks != 0 {
            for node in self.live.row(0) {
                self.nodes[node].taken |= clobbered;
                self.nodes[node].masks |= masks;
            }
        }
        if masks != 0 && !self.may_survive(function, fixed.registers, masks) {
            return None;
        }
        for &def in &defs {
            self.nodes[def].taken |= fixed.cells;
            let mut count = 0;
            for other in self.live.row(0).filter(|&other| other != def && Some(other) != same_value)
            {
                self.neighbours.set(def, other);
                self.neighbours.set(other, def);
                count += 1;
            }
            if count > MOST_LIVE {
                return None;
            }
        }
        defs.iter().for_each(|&def| self.live.clear(0, def));
        // An undefined use is not live, so nothing would keep an early def clear of it.
        if is_early
            && all().any(|it| {
                it.reg.virt().is_some() && !it.is_def() && !it.reads() && it.tied_def().is_none()
            })
        {
            return None;
        }
        if clobbered != 0 {
            all()
                .filter(|it| it.is_def())
                .filter_map(|it| it.reg.phys())
                .for_each(|reg| fixed.write(reg));
        }
        all().for_each(|it| self.read(it, fixed));
        Some(())
    }

    #[inline]
    fn read(&mut self, operand: &RegOperand, fixed: &mut Fixed<'_>) {
        match (operand.reg.virt(), operand.reg.phys()) {
            _ if !operand.reads() => {}
            (Some(reg), _) => self.live.set(0, self.node_of(reg)),
            (_, Some(reg)) => fixed.read(reg),
            _ => {}
        }
    }

    /// Gives the source if the def may share its register though both are live.
    fn note_copy(&mut self, function: &Function, block: BlockId, id: InstrId) -> Option<usize> {
        let side = |operand: &Operand| {
            let operand = operand.as_reg()?;
            let node =
                operand.reg.virt().map(|reg| Side::Node(self.numbers[reg.index()], operand.sub));
            node.or(operand.reg.phys().map(Side::Physical))
        };
        let [def, source, ..] = function.operands(id) else { return None };
        let (sides, whole) = ([side(def)?, side(source)?], whole_copy(function, id));
        let size = |reg| function.machine().spill_size(self.nodes[self.node_of(reg)].class);
        let same_value =
            whole.filter(|&[def, source]| self.is_live(source) && size(def) == size(source));
        let same_value = same_value.map(|[_, source]| self.node_of(source));
        self.copies.push(Copy {
            depth: self.places[block.index()].1,
            sides,
            is_whole: whole.is_some(),
            overlaps: same_value.is_some(),
            next: [NO_COPY; 2],
        });
        same_value
    }

    /// Whether a call seems to preserve enough registers for what is live. Giving up here spares most
    /// functions that spill the rest of the attempt. Copies of one value may yet merge, so it allows for some.
    fn may_survive(&mut self, function: &Function, registers: &Registers<'_>, masks: u32) -> bool {
        let count = self.live.words(0).iter().map(|word| word.count_ones()).sum::<u32>();
        if count <= self.most_survivors {
            return true;
        }
        let mask = &self.masks[masks.trailing_zeros() as usize];
        let preserved = |node: usize| {
            let order = registers.order(self.nodes[node].class).iter();
            let kept = order.filter(|&&reg| !function.mask_clobbers(mask, reg));
            kept.fold(0, |all: CellSet, &reg| {
                all | 1 << registers.cells.set_of(reg).trailing_zeros().min(CellSet::BITS - 1)
            })
        };
        let room = self.live.row(0).fold(0, |all, node| all | preserved(node)).count_ones();
        self.most_survivors = count;
        count <= room + 2
    }

    fn mask_bit(&mut self, mask: &Operand) -> Option<u32> {
        let place = self.masks.iter().position(|known| known == mask).unwrap_or(self.masks.len());
        self.masks.extend((place == self.masks.len()).then_some(*mask));
        1u32.checked_shl(place as u32)
    }

    /// Where a register is dead, its home may hold something else.
    fn forget_dead_operands(&self, function: &mut Function, id: InstrId) {
        for operand in function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut) {
            if operand.reg.virt().is_some_and(|reg| !self.is_live(reg)) {
                *operand = RegOperand::new(Reg::NONE, RegFlags::DEBUG);
            }
        }
    }

    #[inline]
    pub(super) fn node_of(&self, reg: VReg) -> usize {
        self.numbers[reg.index()].into()
    }

    #[inline]
    fn is_live(&self, reg: VReg) -> bool {
        self.numbers[reg.index()] != NO_NODE && self.live.get(0, self.node_of(reg))
    }
}

impl Fixed<'_> {
    #[inline]
    fn read(&mut self, reg: PhysReg) {
        let cells = self.registers.cells.set_of(reg);
        if cells != 0 && !self.open.contains(&reg) {
            self.open.push(reg);
            self.cells |= cells;
        }
    }

    /// A register of which this writes only a part is still needed from above.
    fn write(&mut self, reg: PhysReg) {
        let Registers { machine, cells, .. } = *self.registers;
        if self.cells & cells.set_of(reg) != 0 {
            self.open.retain(|open| !machine.is_sub_register_eq(reg, *open));
            self.cells = self.open.iter().fold(0, |all, &open| all | cells.set_of(open));
        }
    }
}
