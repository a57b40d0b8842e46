//! Shows, at a fraction of the verifier's cost, that what has been emitted would pass it.
//!
//! The rules of emission make each instruction fit its descriptor, and define each register that
//! they create once and before its uses. What they cannot see is noted here on the way: reads of the
//! registers that existed beforehand, physical registers, call frames and terminators.
//!
//! These checks err only towards doubt, and what is too rare to follow raises a doubt too. A doubt
//! is no error: it leaves the decision to the verifier.

mod exit;

use dagmir_dag::Node;
use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{
    self as mir, BlockFlags, BlockId, InstrFlags, InstrId, Operand, Properties, Reg, RegFlags, VReg,
};

use self::exit::Exit;
use crate::emission::{Emission, reset};
use crate::recipe::{FrameEffect, Recipe};

#[derive(Default)]
pub(crate) struct Assurance {
    has_doubt: bool,
    entry: Option<BlockId>,
    /// The block that the last item went to.
    block: Option<BlockId>,
    /// For each register that existed beforehand, the block of its def so far.
    def_blocks: Vec<Option<BlockId>>,
    /// Reads of those that no def so far dominates. One in another block has to.
    reads: Vec<(VReg, BlockId)>,
    /// Some of the physical registers that hold a value here.
    defined: Vec<PhysReg>,
    /// At least their footprints.
    footprint: u64,
    is_frame_open: bool,
    exit: Exit,
    /// By block, the next in the layout, and whether it has been entered.
    blocks: Vec<(Option<BlockId>, bool)>,
    entered: usize,
}

/// Lookups in a longer list of physical registers would cost more than the verifier.
const MOST_DEFINED: usize = 256;

impl Assurance {
    pub(crate) fn start(&mut self, function: &mir::Function) {
        self.has_doubt = function.properties.intersects(Properties::NO_PHIS | Properties::NO_VREGS);
        (self.entry, self.block) = (function.layout().first().copied(), None);
        reset(&mut self.def_blocks, function.vregs.len());
        for copy in function.live_ins.iter().filter_map(|live_in| live_in.copy) {
            self.def_blocks[copy.index()] = self.entry;
        }
        self.reads.clear();
        self.is_frame_open = false;
        self.entered = 0;
        reset(&mut self.blocks, function.block_count());
        for &[block, next] in function.layout().array_windows() {
            self.blocks[block.index()].0 = Some(next);
        }
    }

    #[cold]
    pub(crate) fn doubt(&mut self) {
        self.has_doubt = true;
    }

    #[inline(always)]
    pub(crate) fn doubt_if(&mut self, condition: bool) {
        self.has_doubt |= condition;
    }

    #[inline(always)]
    pub(crate) fn define_virtual(&mut self, reg: VReg, block: BlockId) {
        if let Some(own @ None) = self.def_blocks.get_mut(reg.index()) {
            *own = Some(block);
        }
    }

    /// The same, unless it may have a def already.
    #[inline(always)]
    pub(crate) fn define_once(&mut self, reg: VReg, block: BlockId) -> Option<()> {
        let own = self.def_blocks.get_mut(reg.index()).filter(|own| own.is_none())?;
        *own = Some(block);
        Some(())
    }

    /// Notes a terminator that comes after `previous`, and the first block that it names.
    #[inline(always)]
    pub(crate) fn start_terminator(
        &mut self,
        previous: Option<InstrId>,
        target: Option<BlockId>,
        flags: OpcodeFlags,
    ) {
        self.has_doubt |= !self.exit.add(previous, target, flags);
    }

    #[inline(always)]
    pub(crate) fn end_terminator(&mut self, instr: InstrId) {
        self.exit.last = Some(instr);
    }

    /// Whether `reg` holds a value, and exactly `later` others have been given one since.
    #[inline(always)]
    pub(crate) fn has_defined(&self, reg: Reg, later: usize) -> bool {
        self.defined.iter().nth_back(later).is_some_and(|&def| reg == def.into())
    }

    #[inline]
    pub(crate) fn define_physical(&mut self, reg: PhysReg, footprint: u64) {
        if self.defined.len() == MOST_DEFINED {
            self.forget_physical();
        }
        self.defined.push(reg);
        self.footprint |= footprint;
    }

    #[inline]
    pub(crate) fn forget_physical(&mut self) {
        self.defined.clear();
        self.footprint = 0;
    }

    /// `footprint` is that of all the registers that end.
    #[inline(always)]
    pub(crate) fn end_physical(&mut self, machine: &Machine, ended: &[PhysReg], footprint: u64) {
        if self.footprint & footprint != 0 {
            self.defined.retain(|&reg| !ended.iter().any(|&other| machine.overlaps(reg, other)));
            self.footprint = self.defined.iter().fold(0, |all, &reg| all | machine.footprint(reg));
        }
    }

    /// For a register that is not reserved.
    #[inline(always)]
    fn read_physical(&mut self, machine: &Machine, reg: PhysReg) {
        if !self.defined.iter().rev().any(|&def| def == reg) {
            self.read_relative(machine, reg);
        }
    }

    #[inline(never)]
    fn read_relative(&mut self, machine: &Machine, reg: PhysReg) {
        let is_related = |&def: &PhysReg| {
            machine.is_sub_register_eq(def, reg) || machine.is_sub_register_eq(reg, def)
        };
        self.doubt_if(!self.defined.iter().any(is_related));
    }
}

impl Emission<'_> {
    /// Makes `block` the one that instructions go to.
    #[inline(always)]
    pub(crate) fn enter(&mut self, block: BlockId) {
        if self.buffers.assurance.block == Some(block) {
            return;
        }
        self.leave();
        let (out, assurance) = (&self.out, &mut self.buffers.assurance);
        (self.block, assurance.block) = (block, Some(block));
        let was_entered = std::mem::replace(&mut assurance.blocks[block.index()].1, true);
        assurance.doubt_if(was_entered);
        (assurance.exit, assurance.entered) = (Exit::new(out, block), assurance.entered + 1);
        assurance.forget_physical();
        let is_entry = assurance.entry == Some(block);
        if is_entry || !out[block].live_ins.is_empty() {
            assurance.doubt_if(!is_entry && !out[block].flags.contains(BlockFlags::LANDING_PAD));
            // The others are dropped if their copies are not read.
            let kept = out.live_ins.iter().filter(|live_in| is_entry && live_in.copy.is_none());
            let stated = out[block].live_ins.iter().map(|live_in| live_in.reg);
            let all = kept.map(|live_in| live_in.reg).chain(stated);
            all.for_each(|reg| assurance.define_physical(reg, self.machine.footprint(reg)));
        }
    }

    #[inline(always)]
    fn leave(&mut self) {
        let assurance = &mut self.buffers.assurance;
        if let Some(block) = assurance.block.take() {
            let is_sound =
                assurance.exit.close(&self.out, block, assurance.blocks[block.index()].0);
            assurance.doubt_if(!is_sound | assurance.is_frame_open);
        }
    }

    /// Sees to the blocks that no item has filled, and closes the last.
    pub(crate) fn leave_all(&mut self) {
        if self.buffers.assurance.entered < self.out.block_count() {
            for &block in self.dag.shell().layout() {
                if !self.buffers.assurance.blocks[block.index()].1 {
                    self.enter(block);
                }
            }
        }
        self.leave();
    }

    /// Notes a read of a register that a leaf names.
    #[inline(always)]
    pub(crate) fn assure_read(&mut self, reg: Reg) {
        if let Some(reg) = reg.virt() {
            self.assure_virtual_read(reg);
        } else if let Some(reg) = reg.phys().filter(|&reg| !self.recipes.is_reserved(reg)) {
            self.buffers.assurance.read_physical(self.machine, reg);
        }
    }

    #[inline(always)]
    pub(crate) fn assure_virtual_read(&mut self, reg: VReg) {
        if reg.index() < self.buffers.assurance.def_blocks.len()
            && !self.is_defined_above(reg.into())
        {
            self.buffers.assurance.reads.push((reg, self.block));
        }
    }

    /// Whether `reg` existed beforehand, and has a def that dominates this place.
    #[inline(always)]
    pub(crate) fn is_defined_above(&self, reg: Reg) -> bool {
        let def = self.buffers.assurance.def_blocks.get(reg.virtual_index());
        def.copied().flatten().is_some_and(|def| self.dominators.dominates(def, self.block))
    }

    /// Notes what an instruction's opcode reads and does, whatever its operands.
    #[inline(always)]
    pub(crate) fn assure_opcode(&mut self, instr: InstrId, recipe: &Recipe) {
        let assurance = &mut self.buffers.assurance;
        if recipe.flags.contains(OpcodeFlags::TERMINATOR) {
            let mut targets = self.out.operands(instr).iter().filter_map(Operand::as_block);
            assurance.start_terminator(self.out[instr].previous(), targets.next(), recipe.flags);
            let are_successors = targets.all(|block| assurance.exit.reach(block));
            assurance.doubt_if(!are_successors);
            assurance.end_terminator(instr);
        }
        if let Some(effect) = recipe.frame_effect {
            let was_open =
                std::mem::replace(&mut assurance.is_frame_open, effect == FrameEffect::Opens);
            assurance.doubt_if(was_open != (effect == FrameEffect::Closes));
        }
        self.assure_implicit_uses(recipe);
    }

    #[inline(always)]
    pub(crate) fn assure_implicit_uses(&mut self, recipe: &Recipe) {
        let assurance = &mut self.buffers.assurance;
        recipe.unreserved_uses.iter().for_each(|&reg| assurance.read_physical(self.machine, reg));
    }

    #[inline(always)]
    pub(crate) fn assure_accesses(&mut self, node: &Node, recipe: &Recipe) {
        if node.marks.intersects(recipe.barred_accesses) {
            self.buffers.assurance.doubt();
        }
    }

    /// Notes what an instruction leaves in physical registers.
    pub(crate) fn assure_physical_defs(&mut self, instr: InstrId) {
        let (assurance, machine) = (&mut self.buffers.assurance, self.machine);
        // A mask or a kill after a def, which would not end it, errs towards doubt.
        for operand in self.out.operands(instr) {
            let Operand::Reg(operand) = operand else {
                if operand.is_reg_mask() {
                    assurance.forget_physical();
                }
                continue;
            };
            let Some(reg) = operand.reg.phys() else { continue };
            if operand.flags.intersects(RegFlags::DEAD | RegFlags::KILL) {
                assurance.end_physical(machine, &[reg], machine.footprint(reg));
            } else if operand.is_def() && !self.recipes.is_reserved(reg) {
                assurance.define_physical(reg, machine.footprint(reg));
            }
        }
    }

    /// For an instruction whose shape no rule of emission fixes.
    pub(crate) fn assure_shape(&mut self, instr: InstrId) {
        self.buffers.assurance.doubt_if(!mir::fits_descriptor(&self.out, instr));
    }

    /// For an instruction that came finished, before its defs are noted.
    pub(crate) fn assure_literal(&mut self, instr: InstrId) {
        let literal = self.out[instr];
        self.assure_shape(instr);
        self.assure_opcode(instr, self.recipes.get(literal.opcode));
        let mut is_odd = literal.is_phi() || literal.flags.contains(InstrFlags::BUNDLED);
        is_odd |= literal.is_debug() || literal.opcode == Opcode::BUNDLE;
        for position in 0..self.out.operands(instr).len() {
            let Operand::Reg(operand) = self.out.operands(instr)[position] else { continue };
            is_odd |= match operand.reg.virt() {
                Some(_) => !RegFlags::DEF.contains(operand.flags) || operand.sub.is_some(),
                None => operand.flags.contains(RegFlags::RENAMABLE),
            };
            if operand.reads() {
                self.assure_read(operand.reg);
            }
        }
        self.buffers.assurance.doubt_if(is_odd);
        self.assure_physical_defs(instr);
    }

    /// Then no copy has a type on both sides, as in a GPU's kernels.
    fn only_live_ins_have_types(&self) -> bool {
        let shell = self.dag.shell();
        let is_typed = |&reg: &VReg| shell.vregs.details(reg).ty.is_some();
        let copies = shell.live_ins.iter().filter_map(|live_in| live_in.copy);
        copies.filter(is_typed).count() == shell.vregs.iter().filter(is_typed).count()
    }

    /// Whether the finished function is sure to pass the verifier.
    pub(crate) fn is_assured(&self) -> bool {
        let Assurance { has_doubt, def_blocks, reads, .. } = &self.buffers.assurance;
        let (frame, dominators) = (self.dag.frame(), self.dag.dominators());
        let Some(entry) = self.entry else { return false };
        let reaches = |&(reg, block): &(VReg, BlockId)| {
            def_blocks[reg.index()].is_some_and(|def| dominators.dominates(def, block))
        };
        let classes = self.out.vregs.classes();
        !has_doubt
            && frame.placeholders.is_empty()
            && frame.preserved.is_empty()
            && self.dag.cfg().predecessors(entry).is_empty()
            && (!self.out.vregs.has_types() || self.only_live_ins_have_types())
            && self.recipes.are_allocatable(classes)
            // A read that was noted came before any def in its own block.
            && reads.iter().all(|read| def_blocks[read.0.index()] != Some(read.1) && reaches(read))
            && frame.phis.iter().all(|phi| phi.block != entry && phi.inputs.iter().all(reaches))
    }
}
