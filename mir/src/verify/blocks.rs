//! The order of a block's instructions, and its edges.

use rustc_hash::FxHashSet;

use super::{FaultKind, Verifier};
use crate::machine::{Opcode, OpcodeFlags, PhysReg};
use crate::{BlockFlags, BlockId, Cfg, InstrFlags, InstrId, Operand, Properties};

impl Verifier<'_> {
    pub(super) fn blocks(&mut self, cfg: &Cfg) {
        let layout = self.function.layout();
        self.listed_by = vec![None; self.function.block_count()];
        for (position, &block) in layout.iter().enumerate() {
            self.instruction_order(block, cfg);
            self.successors(block, layout.get(position + 1).copied());
            if position > 0 {
                self.early_live_ins(block);
            }
        }
        self.call_frames(cfg);
    }

    fn instruction_order(&mut self, block: BlockId, cfg: &Cfg) {
        let function = self.function;
        let (mut past_phis, mut past_terminator, mut past_jump) = (false, false, false);
        for id in function.bundles(block) {
            if !function[id].is_phi() {
                past_phis = true;
            } else if past_phis {
                self.fault(id, None, FaultKind::LatePhi);
            } else {
                self.phi_edges(id, cfg.predecessors(block));
            }
            let flags = function.bundle_flags(id);
            if past_terminator && !flags.contains(OpcodeFlags::TERMINATOR) {
                self.fault(id, None, FaultKind::AfterTerminator);
            } else if past_jump && flags.contains(OpcodeFlags::BRANCH) {
                self.fault(id, None, FaultKind::AfterBarrier);
            }
            past_terminator |= flags.contains(OpcodeFlags::TERMINATOR)
                && function[id].opcode != Opcode::G_INVOKE_REGION_START;
            past_jump = flags.contains(OpcodeFlags::BRANCH | OpcodeFlags::BARRIER)
                && function[id].opcode != Opcode::BUNDLE;
        }
    }

    fn phi_edges(&mut self, id: InstrId, predecessors: &[BlockId]) {
        let operands = self.function.operands(id).iter().enumerate();
        let named = || operands.clone().filter_map(|(at, operand)| Some((at, operand.as_block()?)));
        if named().map(|(_, block)| block).eq(predecessors.iter().copied()) {
            return;
        }
        let expected: FxHashSet<_> = predecessors.iter().collect();
        for (position, block) in named().filter(|(_, block)| !expected.contains(block)) {
            self.fault(id, position, FaultKind::PhiHasStranger(self.block_name(block)));
        }
        let found: FxHashSet<_> = named().map(|(_, block)| block).collect();
        for &block in predecessors.iter().filter(|block| !found.contains(block)) {
            self.fault(id, None, FaultKind::PhiLacksPredecessor(self.block_name(block)));
        }
    }

    fn successors(&mut self, block: BlockId, next: Option<BlockId>) {
        let function = self.function;
        let successors = &*function[block].successors;
        for to in successors.iter().map(|edge| edge.block) {
            if self.listed_by[to.index()].replace((block, false)) == Some((block, false)) {
                self.block_fault(block, FaultKind::RepeatedSuccessor(self.block_name(to)));
            }
        }
        let (mut continues, mut is_plain) = (None, true);
        let mut earlier = function[block].last();
        while let Some(id) = earlier {
            let instr = &function[id];
            earlier = instr.previous();
            // A bundle may branch on a condition of its own, as a Thumb IT block does.
            is_plain &= continues.is_some() || !instr.flags.contains(InstrFlags::BUNDLED);
            let flags = self.machine.descriptor(instr.opcode).flags();
            if !flags.contains(OpcodeFlags::TERMINATOR) {
                if instr.is_debug() { continue } else { break }
            }
            continues.get_or_insert(!flags.contains(OpcodeFlags::BARRIER));
            let mut has_target = false;
            for to in function.operands(id).iter().filter_map(Operand::as_block) {
                has_target = true;
                // Leaving a funclet, it also names the one that control comes back to.
                if !self.reach(block, to) && !flags.contains(OpcodeFlags::EH_SCOPE_RETURN) {
                    self.fault(id, None, FaultKind::MissingSuccessor(self.block_name(to)));
                }
            }
            let kind = flags & (OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH);
            is_plain &= has_target && kind == OpcodeFlags::BRANCH;
        }
        if !is_plain {
            return;
        }
        let falls_to_next =
            continues != Some(false) && next.is_some_and(|to| self.reach(block, to));
        // Without a branch, a block may also end in a call that does not return.
        if continues == Some(true) && !falls_to_next {
            let missing = |next| FaultKind::MissingSuccessor(self.block_name(next));
            self.block_fault(block, next.map_or(FaultKind::FallsOffEnd, missing));
        }
        for to in successors.iter().map(|edge| edge.block) {
            if self.listed_by[to.index()] != Some((block, true))
                && !function[to].flags.intersects(BlockFlags::SIDE_ENTRY)
            {
                self.block_fault(block, FaultKind::StraySuccessor(self.block_name(to)));
            }
        }
    }

    /// Notes that control goes from one block to another, and says whether that edge is listed.
    fn reach(&mut self, from: BlockId, to: BlockId) -> bool {
        let listing = self.listed_by[to.index()].as_mut().filter(|(by, _)| *by == from);
        listing.map(|(_, is_reached)| *is_reached = true).is_some()
    }

    fn early_live_ins(&mut self, block: BlockId) {
        let (function, machine) = (self.function, self.machine);
        let relevant = function.properties & (Properties::NO_PHIS | Properties::TRACKS_LIVENESS);
        if relevant != Properties::TRACKS_LIVENESS
            || function[block].flags.intersects(BlockFlags::SIDE_ENTRY)
        {
            return;
        }
        for reg in function[block].live_ins.iter().map(|live_in| live_in.reg) {
            if !self.is_reserved(reg) && is_allocatable(machine, reg) {
                self.block_fault(
                    block,
                    FaultKind::LiveInBeforeAllocation(self.function.reg_text(reg)),
                );
            }
        }
    }

    fn call_frames(&mut self, cfg: &Cfg) {
        let function = self.function;
        let Some((open, close)) = self.machine.call_frame_opcodes() else { return };
        let mut open_on_entry = vec![None; function.block_count()];
        for &block in cfg.reverse_postorder() {
            let mut is_open = *open_on_entry[block.index()].get_or_insert(false);
            for id in function.instrs(block) {
                let opcode = function[id].opcode;
                let problem = if opcode == open && std::mem::replace(&mut is_open, true) {
                    "this opens a call frame inside another"
                } else if opcode == close && !std::mem::replace(&mut is_open, false) {
                    "this closes a call frame, but none is open"
                } else if is_open && function.descriptor(id).flags().contains(OpcodeFlags::RETURN) {
                    "this returns while a call frame is open"
                } else {
                    continue;
                };
                self.fault(id, None, FaultKind::CallFrame(problem));
            }
            for to in function[block].successors.iter().map(|edge| edge.block) {
                if *open_on_entry[to.index()].get_or_insert(is_open) != is_open {
                    let problem = "a call frame is open on only some of the paths to here";
                    self.block_fault(to, FaultKind::CallFrame(problem));
                }
            }
        }
    }
}

pub(super) fn is_allocatable(machine: &crate::machine::Machine, reg: PhysReg) -> bool {
    machine
        .classes()
        .any(|class| machine.is_allocatable(class) && machine.class_contains(class, reg))
}
