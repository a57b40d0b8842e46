//! A block made ready for simulation: flat arrays, over only the registers that it names.

use std::ops::Range;

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{BlockId, Function, InstrId, Operand, Reg, RegOperand, Run};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::form::is_renaming;
use crate::model::{Renaming, Usage};
use crate::{Advance, Model, Operation, OperationFlags};

/// A register, by its position in [`Program::registers`].
pub(crate) type Local = u32;

pub(crate) struct Program<'m> {
    pub(crate) model: &'m Model,
    pub(crate) steps: Vec<Step<'m>>,
    pub(crate) reads: Vec<StepRead<'m>>,
    pub(crate) writes: Vec<StepWrite>,
    pub(crate) forwards: Vec<Forward>,
    /// The forwards that come before the first step.
    pub(crate) leading_forwards: Run,
    /// The distinct usages of the steps.
    pub(crate) usages: Vec<&'m Usage>,
    pub(crate) registers: IndexSet<Reg, FxBuildHasher>,
    /// For each register, itself and then its sub-registers.
    parts: Vec<Run>,
    /// The pool of all lists of registers.
    locals: Vec<Local>,
}

/// An operation in a program.
pub(crate) struct Step<'m> {
    pub(crate) instr: InstrId,
    pub(crate) opcode: Opcode,
    pub(crate) micro_ops: u32,
    pub(crate) latency: u32,
    pub(crate) flags: OperationFlags,
    pub(crate) usage: &'m Usage,
    /// The position of `usage` in [`Program::usages`].
    pub(crate) kind: usize,
    pub(crate) reads: Run,
    pub(crate) writes: Run,
    /// Those that come between it and the next step.
    pub(crate) forwards: Run,
}

pub(crate) struct StepRead<'m> {
    pub(crate) reg: Local,
    /// The register that it is renamed as.
    pub(crate) whole: Local,
    pub(crate) file: usize,
    pub(crate) is_independent: bool,
    pub(crate) advances: &'m [Advance],
}

pub(crate) struct StepWrite {
    pub(crate) whole: Local,
    /// The registers that hold its value afterwards.
    pub(crate) holders: Run,
    pub(crate) latency: u32,
    pub(crate) id: u16,
    pub(crate) file: usize,
    /// The registers that must be free in `file` for it to be dispatched.
    pub(crate) wanted: u32,
    /// The registers that it then takes.
    pub(crate) taken: u32,
    /// Whether it changes only a part of `whole`, and so must be merged with the rest.
    pub(crate) merges: bool,
    pub(crate) can_be_eliminated: bool,
    pub(crate) is_zero: bool,
    clears: bool,
}

/// A new name for a value, at no cost.
pub(crate) struct Forward {
    pub(crate) to: Local,
    /// The value is there when the last of these is.
    pub(crate) from: Run,
    /// Whether it happens at one time with the forward after it, as PHIs do.
    pub(crate) is_joined: bool,
}

impl Program<'_> {
    /// The micro-ops of one iteration.
    pub(crate) fn micro_ops(&self) -> u64 {
        self.steps.iter().map(|step| u64::from(step.micro_ops)).sum()
    }

    /// By resource, the cycles for which one iteration holds it.
    pub(crate) fn held_cycles(&self) -> Vec<u64> {
        let mut cycles = vec![0; self.model.resources.len()];
        for used in self.steps.iter().flat_map(|step| &step.usage.uses) {
            cycles[used.resource] += u64::from(used.cycles);
        }
        cycles
    }
}

impl<'m> Program<'m> {
    pub(crate) fn new(model: &'m Model, function: &Function, block: BlockId, calls: u32) -> Self {
        let mut program = Program {
            model,
            steps: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            forwards: Vec::new(),
            leading_forwards: Run::default(),
            usages: Vec::new(),
            registers: IndexSet::default(),
            parts: Vec::new(),
            locals: Vec::new(),
        };
        for id in function.instrs(block) {
            let steps_before = program.steps.len();
            for form in model.forms(function, id) {
                let mut operation = model.describe(&form, calls);
                let partial_defs = registers(function, id).filter(|it| it.is_def() && it.reads());
                partial_defs.for_each(|def| operation.also_read(def.reg));
                program.add_step(function, id, form.opcode, &operation);
            }
            if program.steps.len() == steps_before && is_renaming(function[id].opcode) {
                program.add_forward(function, id);
            }
        }
        program.relate_registers();
        program
    }

    #[inline]
    pub(crate) fn list(&self, run: Run) -> &[Local] {
        &self.locals[run.range()]
    }

    /// The register, and then its sub-registers.
    #[inline]
    pub(crate) fn parts(&self, reg: Local) -> &[Local] {
        self.list(self.parts[reg as usize])
    }

    fn add_step(
        &mut self,
        function: &Function,
        instr: InstrId,
        opcode: Opcode,
        of: &Operation<'m>,
    ) {
        let (first_read, first_write) = (self.reads.len(), self.writes.len());
        for read in of.reads() {
            let (whole, Renaming { file, .. }) = self.renamed(function, read.reg);
            let reg = self.local(read.reg);
            let (is_independent, advances) = (read.is_independent, read.advances);
            self.reads.push(StepRead { reg, whole, file, is_independent, advances });
        }
        let is_zero = of.flags.contains(OperationFlags::ZERO_IDIOM);
        for write in of.writes() {
            let (whole, own) = self.renamed(function, write.reg);
            let outer = own.whole.map_or(own, |register| self.model.renaming(register));
            let merges = whole != self.local(write.reg) && !write.clears_super_registers;
            self.writes.push(StepWrite {
                whole,
                holders: Run::default(),
                latency: write.latency,
                id: write.id,
                file: own.file,
                wanted: own.cost,
                taken: if is_zero || merges { 0 } else { outer.cost },
                merges,
                can_be_eliminated: outer.eliminates_moves && !merges,
                is_zero,
                clears: write.clears_super_registers,
            });
        }
        let known = self.usages.iter().position(|&usage| std::ptr::eq(usage, of.usage));
        let kind = known.unwrap_or_else(|| {
            self.usages.push(of.usage);
            self.usages.len() - 1
        });
        self.steps.push(Step {
            instr,
            opcode,
            micro_ops: of.micro_ops,
            latency: of.latency,
            flags: of.flags,
            usage: of.usage,
            kind,
            reads: Run::new(first_read..self.reads.len()),
            writes: Run::new(first_write..self.writes.len()),
            forwards: Run::new(self.forwards.len()..self.forwards.len()),
        });
    }

    /// A PHI's inputs from other blocks are never written here, so they delay nothing.
    fn add_forward(&mut self, function: &Function, id: InstrId) {
        let Some(def) = registers(function, id).find(|operand| operand.is_def()) else { return };
        let inputs = registers(function, id).filter(|it| it.reads() && !it.is_implicit());
        let from: Vec<Local> = inputs.map(|input| self.local(input.reg)).collect();
        let is_joined =
            function[id].is_phi() && function[id].next().is_some_and(|it| function[it].is_phi());
        let (to, _) = self.renamed(function, def.reg);
        let from = Run::append(&mut self.locals, from);
        self.forwards.push(Forward { to, from, is_joined });
        let run = self.steps.last_mut().map_or(&mut self.leading_forwards, |it| &mut it.forwards);
        *run = Run::new(Range { end: self.forwards.len(), ..run.range() });
    }

    /// The register that `reg` is renamed as, and how. A virtual one is held as its class's first.
    fn renamed(&mut self, function: &Function, reg: Reg) -> (Local, Renaming) {
        let class = reg.virt().and_then(|reg| function.vregs.class(reg));
        let first = class.and_then(|class| self.model.machine.class_members(class).first());
        let held_as = reg.phys().or(first.copied());
        let renaming = held_as.map(|register| self.model.renaming(register)).unwrap_or_default();
        let whole = renaming.whole.filter(|_| reg.phys().is_some()).map_or(reg, Reg::from);
        (self.local(whole), renaming)
    }

    fn local(&mut self, reg: Reg) -> Local {
        self.registers.insert_full(reg).0 as Local
    }

    fn relate_registers(&mut self) {
        let machine = self.model.machine;
        let mut supers: Vec<Vec<Local>> = Vec::new();
        // The list of registers grows on the way, by the parts of those in it.
        while let Some(&reg) = self.registers.get_index(self.parts.len()) {
            let (own, start) = (self.parts.len() as Local, self.locals.len());
            self.locals.push(own);
            let parts_of = |register: PhysReg| machine.sub_registers(register);
            for (_, part) in reg.phys().into_iter().flat_map(parts_of) {
                // Bits that no instruction can name change only along with some that one can.
                let class = machine.minimal_class(part, None);
                let is_real = class.and_then(|it| machine.allocatable_subclass(it)).is_some();
                if !is_real && !self.registers.contains(&Reg::from(part)) {
                    continue;
                }
                let part = self.local(part.into());
                self.locals.push(part);
                supers.resize(self.registers.len(), Vec::new());
                supers[part as usize].push(own);
            }
            self.parts.push(Run::new(start..self.locals.len()));
        }
        for write in &mut self.writes {
            let start = self.locals.len();
            self.locals.extend_from_within(self.parts[write.whole as usize].range());
            self.locals.extend(
                supers.get(write.whole as usize).filter(|_| write.clears).into_iter().flatten(),
            );
            write.holders = Run::new(start..self.locals.len());
        }
    }
}

fn registers(function: &Function, id: InstrId) -> impl Iterator<Item = &RegOperand> {
    function.operands(id).iter().filter_map(Operand::as_reg).filter(|it| !it.reg.is_none())
}
