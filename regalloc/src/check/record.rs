//! Writes down the history of both functions.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockFlags, BlockId, Function, InstrId, MemFlags, Operand, RegFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::history::{Block, Content, History, Place, Time};
use super::inputs::Holder;
use super::names::adapt;
use crate::{Error, ErrorKind, Violation};

struct Recorder<'r, 'a> {
    checker: &'r mut Checker<'a>,
    history: History,
    now: Time,
    /// The cells that the allocated function names.
    mentioned: Vec<PhysReg>,
    /// Those of them that each register mask clobbers.
    clobbered: FxHashMap<Operand, Vec<PhysReg>>,
}

impl Checker<'_> {
    pub(super) fn record(&mut self) -> Result<History, Error> {
        let (original, allocated) = (self.original, self.allocated);
        let order = self.order();
        let history = History::new(original, allocated, order.clone());
        let (mentioned, clobbered) = (self.mentioned_cells(), FxHashMap::default());
        let mut recorder = Recorder { checker: self, history, now: 0, mentioned, clobbered };
        let known: FxHashSet<_> =
            original.layout().iter().flat_map(|&from| edges(original, from, from)).collect();
        for block in order {
            let origin = recorder.block(block)?;
            let is_new = |edge: &(_, BlockId)| is_in(original, edge.1) && !known.contains(edge);
            if let Some((_, to)) = edges(allocated, block, origin).find(is_new) {
                let violation = Violation::NewEdge(original[to].number);
                return Err(Error::new(original, None, ErrorKind::Wrong(violation)));
            }
        }
        Ok(recorder.history)
    }

    /// The original's layout, which keeps loops together, with each new block after its source.
    fn order(&self) -> Vec<BlockId> {
        let mut places = vec![0; self.allocated.block_count()];
        self.original
            .layout()
            .iter()
            .zip(0..)
            .for_each(|(block, place)| places[block.index()] = place);
        let mut order = self.cfg.reverse_postorder().to_vec();
        order.sort_by_key(|&block| places[self.origin(block).index()]);
        order
    }

    /// The original's block that `block` speaks for.
    fn origin(&self, block: BlockId) -> BlockId {
        let source = self.cfg.predecessors(block).first();
        source.copied().filter(|_| !is_in(self.original, block)).unwrap_or(block)
    }

    fn mentioned_cells(&mut self) -> Vec<PhysReg> {
        let function = self.allocated;
        let mut is_named = vec![false; function.machine().register_count()];
        let operands = function.all_instrs().flat_map(|id| function.operands(id));
        let named = operands.filter_map(|operand| operand.as_reg()?.reg.phys());
        let distinct = named.filter(|reg| !std::mem::replace(&mut is_named[reg.index()], true));
        let mut cells: Vec<_> = distinct.flat_map(|reg| self.names.cells(reg)).collect();
        cells.sort_unstable();
        cells.dedup();
        cells
    }
}

fn is_in(function: &Function, block: BlockId) -> bool {
    block.index() < function.block_count()
}

/// The edges out of a block, as if they left `origin`.
fn edges(
    function: &Function,
    block: BlockId,
    origin: BlockId,
) -> impl Iterator<Item = (BlockId, BlockId)> {
    function[block].successors.iter().map(move |edge| (origin, edge.block))
}

impl Recorder<'_, '_> {
    fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    /// Returns the original's block that this one speaks for.
    fn block(&mut self, block: BlockId) -> Result<BlockId, Error> {
        let Checker { original, allocated, .. } = *self.checker;
        let (start, own) = (self.tick(), is_in(original, block).then_some(block));
        self.tick();
        own.into_iter().for_each(|block| self.enter(block, start));
        let mut expected = own.into_iter().flat_map(|block| original.instrs(block));
        let (mut unwinds, mut jumps) = (None, None);
        for id in allocated.instrs(block).filter(|&id| !allocated[id].is_debug()) {
            if !self.checker.names.is_real(id) {
                self.inserted(id, own.is_none())?;
                continue;
            }
            if self.rename_up_to_real(&mut expected) != Some(id) {
                return Err(self.checker.wrong(id, Violation::MovedInstr));
            }
            self.real(id);
            // Going on from either has a time of its own, which the way sideways does not pass.
            if allocated[id].opcode == Opcode::INLINEASM_BR {
                jumps = Some(self.tick());
            } else if allocated.descriptor(id).flags().contains(OpcodeFlags::CALL) {
                unwinds = Some(self.tick());
            }
        }
        if let Some(lost) = self.rename_up_to_real(&mut expected) {
            let kind = ErrorKind::Wrong(Violation::LostInstr);
            return Err(Error::new(original, Some(lost), kind));
        }
        let origin = self.checker.origin(block);
        let end = self.now + 1;
        let [unwinds, jumps] = [unwinds, jumps].map(|time| time.unwrap_or(end));
        self.history.close(Block { start, unwinds, jumps, end, origin });
        Ok(origin)
    }

    /// The PHIs, and then what the unwinder brings to both functions.
    fn enter(&mut self, block: BlockId, start: Time) {
        let (original, names) = (self.checker.original, &mut self.checker.names);
        for phi in original.instrs(block).take_while(|&id| original[id].is_phi()) {
            let [Operand::Reg(result), inputs @ ..] = original.operands(phi) else { continue };
            for pair in inputs.chunks_exact(2) {
                let [Operand::Reg(input), Operand::Block(from, _)] = *pair else { continue };
                for (new, old) in names.assignment(original, result, &input) {
                    self.history.define(start, new);
                    self.history.phi_inputs.entry((from, new)).or_insert(old);
                }
            }
        }
        if original[block].flags.contains(BlockFlags::LANDING_PAD) {
            for cell in original[block].live_ins.iter().flat_map(|live_in| names.cells(live_in.reg))
            {
                self.history.leave_in(self.now, cell);
            }
        }
    }

    /// Carries out the original's copies to and from physical registers.
    fn rename_up_to_real(&mut self, instrs: &mut impl Iterator<Item = InstrId>) -> Option<InstrId> {
        let original = self.checker.original;
        for id in instrs {
            if self.checker.names.is_real(id) {
                return Some(id);
            }
            let Some(renamings) = self.checker.names.renamings(original, id) else { continue };
            let time = self.tick();
            for (new, old) in renamings {
                self.history.define(time, new);
                self.history.renamings.insert((time, new), old);
            }
        }
        None
    }

    fn fill(&mut self, reg: PhysReg, contents: impl IntoIterator<Item = Content>) {
        let places = self.checker.places(Holder::Register(reg), 0);
        self.history.write(self.now, &places, contents);
    }

    /// Later passes may overwrite a register that the allocator has marked with this flag.
    fn give_up(&mut self, id: InstrId, flag: RegFlags) {
        let operands = self.checker.allocated.operands(id).iter().filter_map(Operand::as_reg);
        let marked = operands.filter(|operand| operand.flags.contains(flag | RegFlags::RENAMABLE));
        marked.filter_map(|operand| operand.reg.phys()).for_each(|reg| self.fill(reg, []));
    }

    /// An instruction that only the allocated function has.
    fn inserted(&mut self, id: InstrId, is_on_edge: bool) -> Result<(), Error> {
        let (function, opcode) = (self.checker.allocated, self.checker.allocated[id].opcode);
        let operands = function.operands(id).iter().filter_map(Operand::as_reg);
        let registers =
            operands.filter_map(|operand| Some((operand.reg.phys()?, operand.is_def())));
        let Some((first, _)) = registers.clone().next() else {
            let is_jump =
                is_on_edge && function.descriptor(id).flags().contains(OpcodeFlags::BRANCH);
            return is_jump
                .then_some(())
                .ok_or_else(|| self.checker.wrong(id, Violation::NewInstr));
        };
        // A store or a load of a pair names both halves, and then the whole.
        let overlaps = |a, b| function.machine().overlaps(a, b);
        let mut rest = registers.clone().skip(1).map(|(reg, _)| reg);
        let first = match (rest.next(), rest.next()) {
            (Some(second), Some(whole))
                if !opcode.is_standard()
                    && !overlaps(first, second)
                    && overlaps(whole, first)
                    && overlaps(whole, second) =>
            {
                whole
            }
            _ => first,
        };
        let time = self.tick();
        self.give_up(id, RegFlags::KILL);
        let checker = &mut *self.checker;
        let own = checker.places(Holder::Register(first), 0);
        let count = own.len();
        let (to, from) = if let (Opcode::COPY | Opcode::KILL, Some((source, _))) =
            (opcode, registers.clone().nth(1))
        {
            (own, adapt(&checker.places(Holder::Register(source), 0), count))
        } else if opcode == Opcode::IMPLICIT_DEF {
            (own, Default::default())
        } else if let Some(slot) = checker.spill_slot(id, MemFlags::STORE) {
            (checker.places(Holder::Slot(slot), count), own)
        } else if let Some(slot) = checker.spill_slot(id, MemFlags::LOAD) {
            (own, checker.places(Holder::Slot(slot), count))
        } else if let Some(template) = checker.hooks.rematerialize(function, id) {
            let number = checker.names.constant(template);
            (own, (0..count as u16).map(|cell| Place::Constant(number, cell)).collect())
        } else {
            return Err(checker.wrong(id, Violation::NewInstr));
        };
        self.history.write(time, &to, from.into_iter().map(Content::Copy));
        let is_other = |&(reg, is_def): &_| is_def && !function.machine().overlaps(reg, first);
        registers.filter(is_other).for_each(|(reg, _)| self.fill(reg, []));
        self.give_up(id, RegFlags::DEAD);
        Ok(())
    }

    /// What an instruction that is in both functions writes.
    fn real(&mut self, id: InstrId) {
        let (original, time) = (self.checker.original, self.tick());
        self.history.instrs.push((id, time));
        self.give_up(id, RegFlags::KILL);
        let masks = self.checker.allocated.operands(id).iter().filter(|it| it.is_reg_mask());
        masks.for_each(|mask| self.clobber(mask));
        let operands = original.operands(id).iter().filter_map(Operand::as_reg);
        let mut holders = self.checker.holders(id, true).into_iter();
        for def in operands.filter(|operand| operand.is_def() && !operand.reg.is_none()) {
            let names = self.checker.names.of(original, def);
            names.iter().flatten().for_each(|&name| self.history.define(time, name));
            if let Some((holder, _)) = holders.next() {
                let places = self.checker.places(holder, names.len());
                self.history.write(time, &places, names.into_iter().flatten().map(Content::Result));
            }
        }
        for (holder, _) in holders {
            self.history.write(time, &self.checker.places(holder, 1), []);
        }
        self.give_up(id, RegFlags::DEAD);
    }

    /// What a call leaves in a register is a value of its own, in the original too.
    fn clobber(&mut self, mask: &Operand) {
        let (function, machine) = (self.checker.allocated, self.checker.allocated.machine());
        let is_kept = |cell| {
            // A mask that is written by hand may name a register, and not its parts.
            let mut wholes =
                machine.aliases(cell).filter(|&it| machine.is_sub_register_eq(it, cell));
            !function.mask_clobbers(mask, cell)
                || wholes.any(|whole| !function.mask_clobbers(mask, whole))
                || function.reserved_registers().any(|reg| machine.overlaps(reg, cell))
        };
        let lost = self.mentioned.iter().copied().filter(|&cell| !is_kept(cell));
        for &cell in &*self.clobbered.entry(*mask).or_insert_with(|| lost.collect()) {
            self.history.leave_in(self.now, cell);
        }
    }
}
