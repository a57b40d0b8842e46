//! Shows, at a fraction of the verifier's cost, that what has been emitted would pass it.
//!
//! A template makes its instruction fit the descriptor. Each register that emission creates is
//! defined once, and before its uses. The rest is followed here as instructions are added: reads of
//! the registers that existed beforehand, physical registers, call frames and terminators.
//!
//! It never finds a fault. Where it cannot tell, it defers to the verifier.

mod dominance;
mod edges;
mod exit;
mod fallback;

use dagmir_dag::{self as dag, Dag, Location};
use dagmir_mir::machine::{Machine, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockFlags, BlockId, InstrId, Operand, Properties, Reg, VReg};

pub(super) use self::dominance::Dominance;
use self::edges::Edges;
use self::exit::Exit;
use super::FastPath;
use super::template::{FrameEffect, Template};
use crate::small::reset;

#[derive(Default)]
pub(super) struct Verifier {
    is_deferred: bool,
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
    pub(super) edges: Edges,
    entered: usize,
}

/// Lookups in a longer list of physical registers would cost more than the verifier.
const MOST_DEFINED: usize = 256;

impl Verifier {
    pub(super) fn start(&mut self, dag: &dag::Function) {
        let function = dag.shell();
        self.is_deferred = self.edges.has_repeats
            || function.properties.intersects(Properties::NO_PHIS | Properties::NO_VREGS);
        (self.entry, self.block) = (function.layout().first().copied(), None);
        reset(&mut self.def_blocks, function.vregs.len());
        let copies = function.live_ins.iter().filter_map(|live_in| live_in.copy.zip(self.entry));
        let phis = dag.frame().phis.iter().map(|phi| (phi.result, phi.block));
        for (reg, block) in copies.chain(phis) {
            self.is_deferred |= self.def_blocks[reg.index()].replace(block).is_some();
        }
        self.reads.clear();
        self.is_frame_open = false;
        self.entered = 0;
    }

    #[cold]
    pub(super) fn defer(&mut self) {
        self.is_deferred = true;
    }

    #[inline(always)]
    pub(super) fn defer_if(&mut self, condition: bool) {
        self.is_deferred |= condition;
    }

    /// Notes the def of a register that existed beforehand, unless it has one already.
    #[inline(always)]
    pub(super) fn define_once(&mut self, reg: VReg, block: BlockId) -> Option<()> {
        let own = self.def_blocks.get_mut(reg.index()).filter(|own| own.is_none())?;
        *own = Some(block);
        Some(())
    }

    /// Notes a terminator that comes after `previous`, and the first block that it names.
    #[inline(always)]
    pub(super) fn start_terminator(
        &mut self,
        previous: Option<InstrId>,
        target: Option<BlockId>,
        flags: OpcodeFlags,
    ) {
        self.is_deferred |= !self.exit.add(previous, target, flags);
    }

    #[inline(always)]
    pub(super) fn end_terminator(&mut self, instr: InstrId) {
        self.exit.end_with(instr);
    }

    /// Whether `reg` holds a value, and exactly `later` others have been given one since.
    #[inline(always)]
    pub(super) fn has_defined(&self, reg: Reg, later: usize) -> bool {
        self.defined.iter().nth_back(later).is_some_and(|&def| reg == def.into())
    }

    #[inline]
    pub(super) fn define_physical(&mut self, reg: PhysReg, footprint: u64) {
        if self.defined.len() == MOST_DEFINED {
            self.forget_physical();
        }
        self.defined.push(reg);
        self.footprint |= footprint;
    }

    #[inline]
    pub(super) fn forget_physical(&mut self) {
        self.defined.clear();
        self.footprint = 0;
    }

    /// `footprint` is that of all the registers that end.
    #[inline(always)]
    pub(super) fn end_physical(&mut self, machine: &Machine, ended: &[PhysReg], footprint: u64) {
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
        self.defer_if(!self.defined.iter().any(is_related));
    }
}

impl FastPath<'_> {
    /// Makes `block` the one that instructions go to.
    #[inline(always)]
    pub(super) fn enter(&mut self, block: BlockId) {
        if self.verifier.block == Some(block) {
            return;
        }
        self.leave();
        let (out, verifier) = (&self.rules.out, &mut self.verifier);
        (self.rules.block, verifier.block) = (block, Some(block));
        let neighbours = &mut verifier.edges.blocks[block.index()];
        let was_entered = std::mem::replace(&mut neighbours.is_entered, true);
        verifier.exit = Exit::new(neighbours);
        verifier.defer_if(was_entered);
        verifier.entered += 1;
        verifier.forget_physical();
        let is_entry = verifier.entry == Some(block);
        if is_entry || !out[block].live_ins.is_empty() {
            verifier.defer_if(!is_entry && !out[block].flags.contains(BlockFlags::LANDING_PAD));
            // The others are dropped if their copies are not read.
            let kept = out.live_ins.iter().filter(|live_in| is_entry && live_in.copy.is_none());
            let stated = out[block].live_ins.iter().map(|live_in| live_in.reg);
            let all = kept.map(|live_in| live_in.reg).chain(stated);
            all.for_each(|reg| verifier.define_physical(reg, self.rules.machine.footprint(reg)));
        }
    }

    #[inline(always)]
    fn leave(&mut self) {
        let verifier = &mut self.verifier;
        if let Some(block) = verifier.block.take() {
            let is_sound = verifier.exit.close(&self.rules.out, block);
            verifier.defer_if(!is_sound | verifier.is_frame_open);
        }
    }

    /// Sees to the blocks that no item has filled, and closes the last.
    pub(super) fn leave_all(&mut self) {
        if self.verifier.entered < self.rules.out.block_count() {
            for &block in self.rules.dag.shell().layout() {
                if !self.verifier.edges.blocks[block.index()].is_entered {
                    self.enter(block);
                }
            }
        }
        self.leave();
    }

    /// Notes a read of a register that a leaf names.
    #[inline(always)]
    pub(super) fn verify_read(&mut self, reg: Reg) {
        if let Some(reg) = reg.virt() {
            self.verify_virtual_read(reg);
        } else if let Some(reg) = reg.phys().filter(|&reg| !self.templates.is_reserved(reg)) {
            self.verifier.read_physical(self.rules.machine, reg);
        }
    }

    #[inline(always)]
    fn verify_virtual_read(&mut self, reg: VReg) {
        if reg.index() < self.verifier.def_blocks.len() && !self.is_defined_above(reg.into()) {
            self.verifier.reads.push((reg, self.rules.block));
        }
    }

    /// Whether `reg` existed beforehand, and has a def that dominates this place.
    #[inline(always)]
    pub(super) fn is_defined_above(&self, reg: Reg) -> bool {
        let def = self.verifier.def_blocks.get(reg.virtual_index());
        def.copied().flatten().is_some_and(|def| self.dominance.dominates(def, self.rules.block))
    }

    /// Notes an instruction's part in the flow of control, and in call frames.
    #[inline(always)]
    pub(super) fn verify_flow(
        &mut self,
        instr: InstrId,
        flags: OpcodeFlags,
        frame_effect: Option<FrameEffect>,
    ) {
        let verifier = &mut self.verifier;
        if flags.contains(OpcodeFlags::TERMINATOR) {
            let mut targets = self.rules.out.operands(instr).iter().filter_map(Operand::as_block);
            verifier.start_terminator(self.rules.out[instr].previous(), targets.next(), flags);
            let are_successors = targets.all(|block| verifier.exit.reach(Some(block)));
            verifier.defer_if(!are_successors);
            verifier.end_terminator(instr);
        }
        if let Some(effect) = frame_effect {
            let was_open =
                std::mem::replace(&mut verifier.is_frame_open, effect == FrameEffect::Opens);
            verifier.defer_if(was_open != (effect == FrameEffect::Closes));
        }
    }

    #[inline(always)]
    pub(super) fn verify_implicit_uses(&mut self, template: &Template) {
        let verifier = &mut self.verifier;
        template
            .unreserved_uses
            .iter()
            .for_each(|&reg| verifier.read_physical(self.rules.machine, reg));
    }

    /// Notes a def that is not dead.
    #[inline(always)]
    pub(super) fn verify_def(&mut self, reg: Reg) {
        if let Some(reg) = reg.phys() {
            self.verifier.define_physical(reg, self.rules.machine.footprint(reg));
        } else if let Some(def) = self.verifier.def_blocks.get_mut(reg.virtual_index()) {
            self.verifier.is_deferred |= def.replace(self.rules.block).is_some();
        }
    }

    /// A debug value needs a location, and cannot stand among terminators.
    pub(super) fn verify_debug_values(&mut self, dag: &Dag) {
        let (out, values) = (&self.rules.out, self.rules.dag.debug_values(dag));
        let mut last =
            std::iter::successors(self.verifier.exit.first(), |&instr| out[instr].next());
        let has_locations = values.iter().all(|value| value.debug_location.is_some());
        self.verifier.defer_if(!has_locations || last.any(|instr| out[instr].is_debug()));
    }

    /// The same for those of the parameters, which follow the defs of their registers.
    fn argument_values_are_in_place(&self) -> bool {
        let rules = &self.rules;
        let is_in_place = |location: &Location| {
            let Location::Leaf(Operand::Reg(read)) = location else { return true };
            rules.sole_def(read.reg).is_none_or(|def| {
                !rules.out[def].is_phi()
                    && !rules.out.descriptor(def).flags().contains(OpcodeFlags::TERMINATOR)
            })
        };
        let mut values = rules.dag.frame().argument_values.iter();
        values.all(|value| {
            value.debug_location.is_some() && rules.dag.locations(value).iter().all(is_in_place)
        })
    }

    /// Then no copy has a type on both sides, as in a GPU's kernels.
    fn only_live_ins_have_types(&self) -> bool {
        let shell = self.rules.dag.shell();
        let is_typed = |&reg: &VReg| shell.vregs.details(reg).ty.is_some();
        let copies = shell.live_ins.iter().filter_map(|live_in| live_in.copy);
        copies.filter(is_typed).count() == shell.vregs.iter().filter(is_typed).count()
    }

    /// Whether the finished function is sure to pass the verifier.
    pub(super) fn is_proven(&self) -> bool {
        let Verifier { is_deferred, def_blocks, reads, .. } = &self.verifier;
        let frame = self.rules.dag.frame();
        let Some(entry) = self.rules.entry else { return false };
        let reaches = |&(reg, block): &(VReg, BlockId)| {
            def_blocks[reg.index()].is_some_and(|def| self.dominance.dominates(def, block))
        };
        let classes = self.rules.out.vregs.classes();
        !is_deferred
            && frame.placeholders.is_empty()
            && frame.preserved.is_empty()
            && self.argument_values_are_in_place()
            && (!self.rules.out.vregs.has_types() || self.only_live_ins_have_types())
            && self.templates.are_allocatable(classes)
            // A read that was noted came before any def in its own block.
            && reads.iter().all(|read| def_blocks[read.0.index()] != Some(read.1) && reaches(read))
            && frame.phis.iter().all(|phi| phi.block != entry && phi.inputs.iter().all(reaches))
    }
}
