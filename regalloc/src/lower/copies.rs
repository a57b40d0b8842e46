//! Copies, and the pseudo instructions that become copies of parts.

use dagmir_mir::machine::{Opcode, RegClass, SubRegIndex};
use dagmir_mir::{
    Function, Instr, InstrId, Metadata, Operand, Position, Reg, RegFlags, RegOperand, VReg,
};
use smallvec::SmallVec;

use super::{Lowering, Origin};

/// A part of anything wider is copied out, so that the rest need not stay alive with it.
pub(crate) const WIDEST_LOOKED_THROUGH: u32 = 64;

/// The index that an operand of a sub-register pseudo instruction gives, by name or by number.
pub(crate) fn sub_reg_index(function: &Function, operand: &Operand) -> Option<SubRegIndex> {
    match *operand {
        Operand::SubRegIndex(index) => Some(index),
        other => function.machine().sub_reg_index_at(other.as_imm()? as usize),
    }
}

impl Lowering<'_> {
    pub(super) fn lower_copy(&mut self, id: InstrId) {
        let (def, mut source) = (self.register(id, 0), self.register(id, 1));
        let instr = self.function[id];
        if instr.opcode != Opcode::COPY {
            if let (Opcode::EXTRACT_SUBREG, Some(index)) = (instr.opcode, self.index(id, 2)) {
                source = self.part_of(source, index);
            }
            self.function[id].opcode = Opcode::COPY;
            self.function.set_operands(id, &[Operand::Reg(def), Operand::Reg(source)]);
        }
        if self.function.operands(id).len() > 2 {
            return self.keep(id);
        }
        let origin = match def.reg.virt() {
            Some(_) if !source.reads() => Origin::Undefined,
            Some(reg) if let Some(alias) = self.alias(reg, &source) => alias,
            _ if matches!(self.origin(&source), Origin::Constant { .. }) || !source.reads() => {
                self.copy(Position::Before(id), def, source, instr.debug_location)
            }
            _ => return self.keep(id),
        };
        self.replace(id, def.reg, origin);
    }

    fn replace(&mut self, id: InstrId, def: Reg, origin: Origin) {
        self.function.remove(id);
        if let Some(reg) = def.virt() {
            self.origins[reg.index()] = origin;
        }
    }

    fn index(&self, id: InstrId, position: usize) -> Option<SubRegIndex> {
        sub_reg_index(self.function, &self.function.operands(id)[position])
    }

    fn part_of(&self, mut whole: RegOperand, index: SubRegIndex) -> RegOperand {
        if let Some(reg) = whole.reg.virt() {
            whole.sub = self.compose(reg, whole.sub, Some(index));
        } else if let Some(part) =
            whole.reg.phys().and_then(|reg| self.registers.machine.sub_register(reg, index))
        {
            whole.reg = part.into();
        }
        whole
    }

    /// Makes `source` fit wherever `copy` is read, unless that leaves it too few registers.
    fn alias(&mut self, copy: VReg, source: &RegOperand) -> Option<Origin> {
        let (machine, reg) = (self.registers.machine, source.reg.virt()?);
        let (own, wanted) = (self.class(reg), self.class(copy));
        let class = match source.sub {
            None => self.registers.shared_class(own, wanted)?,
            Some(index) => {
                let is_low = machine.sub_reg_offset(index) == Some(0)
                    && machine.class_bits(own) <= WIDEST_LOOKED_THROUGH;
                let class = machine.matching_super_class(own, wanted, index).filter(|_| is_low)?;
                self.registers.may_narrow(own, class).then_some(class)?
            }
        };
        self.function.vregs.set_class(reg, class);
        Some(Origin::Alias(reg, source.sub))
    }

    pub(super) fn lower_parts(&mut self, id: InstrId) {
        let (instr, whole) = (self.function[id], self.register(id, 0));
        let part = |at: usize| (self.register(id, at), self.index(id, at + 1));
        let mut inputs: SmallVec<[_; 4]> = match instr.opcode {
            Opcode::SUBREG_TO_REG => [part(2)].into_iter().collect(),
            Opcode::INSERT_SUBREG => [(self.register(id, 1), None), part(2)].into_iter().collect(),
            _ => (1..self.function.operands(id).len()).step_by(2).map(part).collect(),
        };
        inputs.retain(|(input, _)| input.reads());
        let mut origin = Origin::Undefined;
        for (position, &(input, index)) in inputs.iter().enumerate() {
            let mut def = index.map_or(whole, |index| self.part_of(whole, index));
            def.flags.set(RegFlags::UNDEF, position == 0 && def.sub.is_some());
            let made = self.copy(Position::Before(id), def, input, instr.debug_location);
            origin = if inputs.len() == 1 { made } else { Origin::Unknown };
        }
        self.replace(id, whole.reg, origin);
    }

    /// Gives `def` the value of `source`, and returns what `def` then is if nothing else writes it.
    pub(super) fn copy(
        &mut self,
        at: Position,
        mut def: RegOperand,
        source: RegOperand,
        location: Option<Metadata>,
    ) -> Origin {
        def.flags -= RegFlags::DEAD;
        if !source.reads() {
            self.function.insert(
                at,
                Instr::at(Opcode::IMPLICIT_DEF, location),
                &[Operand::Reg(def)],
            );
            return Origin::Undefined;
        }
        if let Some(constant) = self.rematerialize_constant(at, def, &source, location) {
            return constant;
        }
        let mut read = RegOperand::new(source.reg, RegFlags::empty());
        read.sub = source.sub;
        let id = self.function.insert(
            at,
            Instr::at(Opcode::COPY, location),
            &[Operand::Reg(def), Operand::Reg(read)],
        );
        self.note_reads(id);
        Origin::Def(id)
    }

    fn rematerialize_constant(
        &mut self,
        at: Position,
        mut def: RegOperand,
        source: &RegOperand,
        location: Option<Metadata>,
    ) -> Option<Origin> {
        let Origin::Constant { def: maker, class } = self.origin(source) else { return None };
        // The constant may fill only a part of its register, and then fills that part of the copy.
        let filled = match (self.register(maker, 0).sub, source.sub) {
            (filled, read) if filled == read => None,
            (Some(filled), None) if def.sub.is_none() => Some(filled),
            _ => return None,
        };
        let (machine, whole) = (self.registers.machine, def.reg);
        if let Some(index) = filled {
            def = self.part_of(def, index);
            def.flags.set(RegFlags::UNDEF, def.sub.is_some());
        }
        match def.reg.virt() {
            Some(reg) => self.constrain(reg, def.sub, class)?,
            None if filled.is_some() && def.reg == whole => return None,
            None => def.reg.phys().filter(|&reg| machine.class_contains(class, reg)).map(drop)?,
        }
        let rest = (def.reg != whole).then(|| Operand::reg(whole, RegFlags::IMPLICIT_DEF));
        let template = self.registers.hooks.rematerialize(self.function, maker)?;
        let mut like = self.function[maker];
        like.debug_location = location;
        let id = template.defining(Operand::Reg(def)).with(rest).insert(self.function, at, like);
        Some(Origin::Constant { def: id, class })
    }

    /// Narrows the class of `reg` so that it, or its part, lies in `wanted`.
    fn constrain(&mut self, reg: VReg, sub: Option<SubRegIndex>, wanted: RegClass) -> Option<()> {
        let (machine, own) = (self.registers.machine, self.class(reg));
        let class = match sub {
            None => machine.meet(own, wanted)?,
            Some(index) => machine.matching_super_class(own, wanted, index)?,
        };
        self.registers.may_narrow(own, class).then(|| self.function.vregs.set_class(reg, class))
    }
}
