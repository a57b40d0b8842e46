//! Finds all that a frame depends on, in one walk over the instructions.

use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{Function, Instr, InstrId, Operand, Properties};

use super::StackAbi;
use crate::FrameError;
use crate::layout::is_pinned;
use crate::pseudos::is_lifetime_marker;

/// A set of [`StackAbi::callee_saved`], by their positions.
pub(super) type SavedSet = u64;

#[derive(Default)]
pub(super) struct Survey {
    /// The callee-saved registers that the function writes.
    pub(super) written: SavedSet,
    pub(super) has_calls: bool,
    /// The most bytes that a call takes on the stack.
    pub(super) outgoing: u64,
    /// For each stack object, how many instructions name it.
    pub(super) uses: Vec<u32>,
    /// The instructions that name a stack object or may move the stack pointer, in layout order.
    pub(super) sites: Vec<InstrId>,
    /// Returns and tail calls, in layout order.
    pub(super) returns: Vec<InstrId>,
    /// An instruction that takes the address of a block which layout was free to remove.
    unmarked: Option<InstrId>,
    /// The convention that `overlapped` and `last_mask` are for.
    abi: Option<&'static StackAbi>,
    /// For each register, the callee-saved ones that it overlaps.
    overlapped: Vec<SavedSet>,
    /// The latest call's mask, and what that clobbers.
    last_mask: Option<(Operand, SavedSet)>,
}

pub(super) fn saved_set(abi: &StackAbi, has: impl Fn(PhysReg) -> bool) -> SavedSet {
    abi.callee_saved.iter().rev().fold(0, |set, &reg| set << 1 | SavedSet::from(has(reg)))
}

impl Survey {
    #[inline(never)]
    pub(super) fn take(
        &mut self,
        function: &Function,
        abi: &'static StackAbi,
    ) -> Result<(), FrameError> {
        self.prepare(function.machine(), abi);
        (self.written, self.has_calls, self.outgoing, self.unmarked) = (0, false, 0, None);
        self.sites.clear();
        self.returns.clear();
        self.uses.clear();
        self.uses.resize(function.stack_objects().len(), 0);
        let machine = function.machine();
        let call_frame = machine.call_frame_opcodes();
        for &block in function.layout() {
            for (id, instr) in function.walk(block).filter(|(_, instr)| !instr.is_debug()) {
                let (opcode, flags) = (instr.opcode, machine.descriptor(instr.opcode).flags());
                if call_frame.is_some_and(|(open, close)| opcode == open || opcode == close) {
                    self.call_frame(function, id)?;
                } else if is_lifetime_marker(opcode) || self.operands(function, abi, id, instr) {
                    self.sites.push(id);
                }
                if flags.contains(OpcodeFlags::RETURN) {
                    self.returns.push(id);
                } else {
                    // Inline assembly may push, or call.
                    self.has_calls |= flags.contains(OpcodeFlags::CALL) || instr.is_inline_asm();
                }
            }
        }
        if let Some(id) = self.unmarked {
            let why = "this takes the address of a block that is not `machine-block-address-taken`";
            return Err(FrameError::new(function, Some(id), why));
        }
        if function.properties.contains(Properties::CALLS_UNWIND_INIT) {
            self.written |= saved_set(abi, |reg| reg != abi.pointers[0]);
        }
        Ok(())
    }

    fn prepare(&mut self, machine: &Machine, abi: &'static StackAbi) {
        if !self.abi.replace(abi).is_some_and(|old| std::ptr::eq(old, abi)) {
            (self.overlapped, self.last_mask) = (vec![0; machine.register_count()], None);
            for (position, &saved) in abi.callee_saved.iter().enumerate() {
                machine
                    .aliases(saved)
                    .for_each(|reg| self.overlapped[reg.index()] |= 1 << position);
            }
        }
    }

    fn call_frame(&mut self, function: &Function, id: InstrId) -> Result<(), FrameError> {
        let refuse = |why| Err(FrameError::new(function, Some(id), why));
        let mut numbers = function.operands(id).iter().filter_map(Operand::as_imm);
        let Some(bytes) = numbers.next().and_then(|bytes| u32::try_from(bytes).ok()) else {
            return refuse("the size of this call frame is out of range");
        };
        if numbers.any(|bytes| bytes != 0) {
            return refuse("only `llc` can compile a call whose arguments are pushed or popped");
        }
        // The sequences for thread-local variables hide a call in their frame.
        (self.outgoing, self.has_calls) = (self.outgoing.max(bytes.into()), true);
        self.sites.push(id);
        Ok(())
    }

    /// Notes what an instruction writes and names, and says whether it is a site.
    #[inline(always)]
    fn operands(
        &mut self,
        function: &Function,
        abi: &StackAbi,
        id: InstrId,
        instr: &Instr,
    ) -> bool {
        let mut is_site = false;
        for operand in function.operands_of(instr) {
            if let Operand::Reg(def) = operand {
                if let Some(reg) = def.reg.phys().filter(|_| def.is_def()) {
                    self.written |= self.overlapped[reg.index()];
                    is_site |= reg == abi.stack_pointer && instr.opcode == Opcode::COPY;
                }
            } else if !matches!(operand, Operand::Imm(_)) {
                is_site |= self.other_operand(function, abi, id, operand);
            }
        }
        is_site
    }

    #[inline(never)]
    fn other_operand(
        &mut self,
        function: &Function,
        abi: &StackAbi,
        id: InstrId,
        operand: &Operand,
    ) -> bool {
        match *operand {
            Operand::Stack(slot) => self.uses[slot.index()] += 1,
            Operand::RegMask(_) | Operand::CustomRegMask(_) => {
                self.mask(function, abi, id, operand)
            }
            Operand::Block(block, _)
                if !function.descriptor(id).flags().contains(OpcodeFlags::TERMINATOR)
                    && !is_pinned(&function[block]) =>
            {
                self.unmarked = self.unmarked.or(Some(id));
            }
            _ => {}
        }
        matches!(operand, Operand::Stack(_))
    }

    #[inline(never)]
    fn mask(&mut self, function: &Function, abi: &StackAbi, id: InstrId, mask: &Operand) {
        let clobbered = match self.last_mask {
            Some((last @ Operand::RegMask(_), clobbered)) if last == *mask => clobbered,
            _ => saved_set(abi, |reg| {
                function.mask_clobbers(mask, reg) && Some(reg) != abi.link_register
            }),
        };
        self.last_mask = Some((*mask, clobbered));
        // A tail call answers to this function's caller.
        if !function.descriptor(id).flags().contains(OpcodeFlags::RETURN) {
            self.written |= clobbered;
        }
    }
}
