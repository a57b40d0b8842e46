//! Leaves SSA form.
//!
//! One walk in dominance order looks through the copies that SSA form makes needless, and turns
//! ties and the sub-register pseudo instructions into copies. PHIs follow, once all their inputs
//! are known. Wherever a cheap constant would be copied, it is rematerialised instead.

mod coalesce;
mod copies;
mod edges;
mod phis;
mod returns_twice;

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, RegClass, SubRegIndex};
use dagmir_mir::{
    BlockFlags, BlockId, Cfg, Function, InstrId, Operand, Position, Properties, RegFlags,
    RegOperand, VReg,
};
use smallvec::SmallVec;

pub(crate) use coalesce::coalesce;
pub(crate) use copies::{WIDEST_LOOKED_THROUGH, sub_reg_index};
pub(crate) use edges::{SplitEdges, branches_directly};
pub(crate) use returns_twice::{protect_returns_twice, resumptions};

use crate::Error;
use crate::registers::Registers;

/// What is known about the value of a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unknown,
    Def(InstrId),
    Undefined,
    /// It is another register, or a part of one.
    Alias(VReg, Option<SubRegIndex>),
    /// It is as cheap to make as to copy. The class is that of the part which `def` writes.
    Constant {
        def: InstrId,
        class: RegClass,
    },
}

struct Lowering<'a> {
    function: &'a mut Function,
    registers: &'a Registers<'a>,
    origins: Vec<Origin>,
    /// For each register, whether an instruction that stays reads it.
    is_read: Vec<bool>,
    phis: Vec<InstrId>,
}

pub(crate) fn leave_ssa(
    function: &mut Function,
    registers: &Registers<'_>,
) -> Result<SplitEdges, Error> {
    let (cfg, count) = (Cfg::new(function), function.vregs.len());
    empty_unreachable_blocks(function, &cfg);
    let (origins, is_read) = (vec![Origin::Unknown; count], vec![false; count]);
    let mut lowering = Lowering { function, registers, origins, is_read, phis: Vec::new() };
    for &block in cfg.reverse_postorder() {
        let mut next = lowering.function[block].first();
        while let Some(id) = next {
            next = lowering.function[id].next();
            lowering.instr(id);
        }
    }
    let edges = lowering.lower_phis(&cfg)?;
    for (origin, is_read) in lowering.origins.into_iter().zip(lowering.is_read) {
        if let (Origin::Constant { def, .. }, false) = (origin, is_read) {
            function.remove(def);
        }
    }
    function.properties = (function.properties - Properties::SSA) | Properties::NO_PHIS;
    Ok(edges)
}

/// The blocks themselves stay, since jump tables and block addresses may name them.
pub(crate) fn empty_unreachable_blocks(function: &mut Function, cfg: &Cfg) {
    if cfg.reverse_postorder().len() == function.layout().len() {
        return;
    }
    let unreachable: Vec<_> =
        function.layout().iter().copied().filter(|&b| !cfg.is_reachable(b)).collect();
    for block in unreachable {
        while let Some(id) = function[block].first() {
            function.remove(id);
        }
        function[block].successors.clear();
    }
}

impl Lowering<'_> {
    fn instr(&mut self, id: InstrId) {
        if self.function[id].is_phi() {
            self.phis.push(id);
            return self.note_defs(id);
        }
        let has_tie = self.resolve_uses(id);
        match self.function[id].opcode {
            Opcode::IMPLICIT_DEF if let Some(reg) = self.register(id, 0).reg.virt() => {
                self.origins[reg.index()] = Origin::Undefined;
                self.function.remove(id);
            }
            Opcode::COPY | Opcode::COPY_TO_REGCLASS | Opcode::EXTRACT_SUBREG => self.lower_copy(id),
            Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG | Opcode::REG_SEQUENCE => {
                self.lower_parts(id)
            }
            _ if self.function[id].is_debug() => {}
            _ => {
                if has_tie {
                    self.lower_ties(id);
                }
                self.keep(id);
            }
        }
    }

    fn register(&self, id: InstrId, position: usize) -> RegOperand {
        let found = self.function.operands(id)[position].as_reg().copied();
        found.unwrap_or(RegOperand::new(dagmir_mir::Reg::NONE, RegFlags::UNDEF))
    }

    fn origin(&self, operand: &RegOperand) -> Origin {
        operand
            .reg
            .virt()
            .and_then(|reg| self.origins.get(reg.index()).copied())
            .unwrap_or_default()
    }

    /// Returns whether any operand is tied.
    fn resolve_uses(&mut self, id: InstrId) -> bool {
        let mut has_tie = false;
        for position in 0..self.function.operands(id).len() {
            let Operand::Reg(operand) = self.function.operands(id)[position] else { continue };
            has_tie |= operand.tied_def().is_some();
            if operand.reg.virt().is_some() {
                let operand = self.resolved(operand);
                let constant = self.as_constant_register(id, position, &operand);
                self.function.operands_mut(id)[position] =
                    constant.unwrap_or(Operand::Reg(operand));
            } else if !operand.reads()
                && let Operand::Reg(idle) = &mut self.function.operands_mut(id)[position]
            {
                // It does not hold its register, so another value may be there.
                idle.flags -= RegFlags::KILL;
            }
        }
        has_tie
    }

    /// Flags of liveness are dropped here, and set again after allocation.
    fn resolved(&self, mut operand: RegOperand) -> RegOperand {
        operand.flags -= RegFlags::KILL | RegFlags::DEAD;
        match self.origin(&operand) {
            Origin::Undefined => operand.flags |= RegFlags::UNDEF,
            Origin::Alias(reg, sub) => {
                operand.reg = reg.into();
                operand.sub = self.compose(reg, sub, operand.sub);
            }
            _ => {}
        }
        operand
    }

    /// A register such as `$xzr`, if the operand holds a copy of one and the opcode accepts it.
    fn as_constant_register(
        &self,
        id: InstrId,
        position: usize,
        operand: &RegOperand,
    ) -> Option<Operand> {
        let Origin::Constant { def, .. } = self.origin(operand) else { return None };
        let is_whole = self.register(def, 0).sub.is_none() && operand.sub.is_none();
        if self.function[def].opcode != Opcode::COPY || !is_whole || operand.tied_def().is_some() {
            return None;
        }
        let constant = self.register(def, 1).reg.phys()?;
        accepts(self.function, id, position, constant).then(|| Operand::read(constant))
    }

    /// The index of the part `inner` of the part `outer` of `reg`.
    fn compose(
        &self,
        reg: VReg,
        outer: Option<SubRegIndex>,
        inner: Option<SubRegIndex>,
    ) -> Option<SubRegIndex> {
        let (Some(first), Some(second)) = (outer, inner) else { return outer.or(inner) };
        let machine = self.registers.machine;
        machine.class_members(self.class(reg)).iter().find_map(|&whole| {
            let part = machine.sub_register(machine.sub_register(whole, first)?, second)?;
            machine.sub_reg_index_between(whole, part)
        })
    }

    fn class(&self, reg: VReg) -> RegClass {
        class_of(self.function, reg)
    }

    /// Notes what an instruction that stays reads and defines.
    fn keep(&mut self, id: InstrId) {
        self.note_reads(id);
        self.note_defs(id);
        let flags = self.function.descriptor(id).flags();
        if flags.contains(OpcodeFlags::CHEAP_AS_MOVE)
            && self.registers.hooks.rematerialize(self.function, id).is_some()
            && let Some(reg) = self.register(id, 0).reg.virt()
        {
            self.origins[reg.index()] = Origin::Constant { def: id, class: self.class(reg) };
        }
    }

    fn note_reads(&mut self, id: InstrId) {
        for operand in self.function.operands(id).iter().filter_map(Operand::as_reg) {
            let read = operand.reg.virt().filter(|_| !operand.is_def());
            if let Some(is_read) = read.and_then(|reg| self.is_read.get_mut(reg.index())) {
                *is_read = true;
            }
        }
    }

    fn note_defs(&mut self, id: InstrId) {
        for operand in self.function.operands(id).iter().filter_map(Operand::as_reg) {
            if let Some(reg) = operand.reg.virt().filter(|_| operand.is_def()) {
                self.origins[reg.index()] = Origin::Def(id);
            }
        }
    }

    /// `%d = OP %a` becomes `%d = COPY %a` and `%d = OP %d`.
    fn lower_ties(&mut self, id: InstrId) {
        if self.carries_round_loop(id) {
            commute(self.function, self.registers, id);
        }
        let operands: SmallVec<[Operand; 8]> = self.function.operands(id).into();
        for (position, operand) in operands.iter().enumerate() {
            let Some((mut used, def)) = operand.as_reg().and_then(|r| Some((*r, r.tied_def()?)))
            else {
                continue;
            };
            let def = self.register(id, def);
            if used.reg == def.reg {
                continue;
            }
            if used.reg.is_none() {
                used.flags |= RegFlags::UNDEF;
            } else if used.reads() {
                let location = self.function[id].debug_location;
                self.copy(
                    Position::Before(id),
                    RegOperand::new(def.reg, RegFlags::DEF),
                    used,
                    location,
                );
            }
            (used.reg, used.sub) = (def.reg, None);
            self.function.operands_mut(id)[position] = Operand::Reg(used);
        }
    }

    /// Whether operand 2 is a PHI that the result flows back into, and so should share its register.
    fn carries_round_loop(&self, id: InstrId) -> bool {
        const LARGEST_SEARCHED: usize = 16;
        let [Operand::Reg(def), _, Operand::Reg(other), ..] = self.function.operands(id) else {
            return false;
        };
        let Origin::Def(phi) = self.origin(other) else { return false };
        let mut inputs =
            self.function.operands(phi).iter().take(LARGEST_SEARCHED).filter_map(Operand::as_reg);
        self.function[phi].is_phi() && inputs.any(|input| input.reg == def.reg)
    }
}

/// Whether the opcode of `id` takes `reg` at this position.
pub(crate) fn accepts(function: &Function, id: InstrId, position: usize, reg: PhysReg) -> bool {
    let slot = function.descriptor(id).operands().get(position);
    let class = slot.and_then(|&slot| function.subtarget().slot_class(slot));
    class.is_some_and(|class| function.machine().class_contains(class, reg))
}

/// Exchanges the tied operand 1 with operand 2, if the target agrees and `kept` fits there.
fn commute_keeping(
    function: &mut Function,
    registers: &Registers<'_>,
    id: InstrId,
    kept: VReg,
) -> bool {
    let descriptor = function.descriptor(id);
    let wanted =
        descriptor.operands().get(2).and_then(|&slot| function.subtarget().slot_class(slot));
    descriptor.flags().contains(OpcodeFlags::COMMUTABLE)
        && wanted.is_some_and(|wanted| {
            registers.machine.is_subclass_eq(class_of(function, kept), wanted)
        })
        && registers.hooks.commute(function, id)
}

/// Returns whether it has exchanged the registers of operands 1 and 2.
pub(crate) fn commute(function: &mut Function, registers: &Registers<'_>, id: InstrId) -> bool {
    let [_, Operand::Reg(tied), Operand::Reg(other), ..] = *function.operands(id) else {
        return false;
    };
    let is_plain =
        |operand: RegOperand| operand.reads() && !operand.is_def() && operand.sub.is_none();
    if let Some(kept) = tied.reg.virt()
        && tied.tied_def().is_some()
        && is_plain(tied)
        && is_plain(other)
        && commute_keeping(function, registers, id, kept)
        && let [_, Operand::Reg(first), Operand::Reg(second), ..] = function.operands_mut(id)
    {
        std::mem::swap(&mut first.reg, &mut second.reg);
        return true;
    }
    false
}

/// Only a register that no real instruction mentions can be without a class here.
#[inline]
pub(crate) fn class_of(function: &Function, reg: VReg) -> RegClass {
    let class = function.vregs.class(reg).or_else(|| function.machine().class_at(0));
    class.unwrap_or(RegClass::from_bits(1))
}

/// Whether control gets to the block from the middle of another.
pub(crate) fn is_side_entry(function: &Function, block: BlockId) -> bool {
    function[block].flags.intersects(BlockFlags::SIDE_ENTRY)
}

/// The call or inline assembly from which control gets to such a block. The target of inline
/// assembly may also be reached in the ordinary way, from a block that has neither.
pub(crate) fn side_exit(function: &Function, block: BlockId) -> Option<InstrId> {
    let successors = function[block].successors.iter();
    let flags = successors.fold(BlockFlags::empty(), |all, edge| all | function[edge.block].flags);
    let leaves = |&id: &InstrId| {
        function[id].opcode == Opcode::INLINEASM_BR
            || flags.contains(BlockFlags::LANDING_PAD)
                && function.descriptor(id).flags().contains(OpcodeFlags::CALL)
    };
    flags
        .intersects(BlockFlags::SIDE_ENTRY)
        .then(|| function.instrs_backwards(block).find(leaves))?
}

/// The last of the PHIs and labels that start a block, before which nothing may be inserted.
pub(crate) fn last_of_preamble(function: &Function, block: BlockId) -> Option<InstrId> {
    let mut others = function.instrs(block).filter(|&id| !function[id].is_debug());
    let phis = others.by_ref().take_while(|&id| function[id].is_phi()).last();
    let first =
        function.instrs(block).find(|&id| !function[id].is_debug() && !function[id].is_phi());
    let is_pad = function[block].flags.contains(BlockFlags::LANDING_PAD);
    first.filter(|&id| is_pad && function[id].opcode == Opcode::EH_LABEL).or(phis)
}
