//! What one instruction writes, reads and occupies: llvm-mca's descriptors.

use std::sync::LazyLock;

use dagmir_mir::machine::{Descriptor, OpcodeFlags};
use dagmir_mir::{Reg, Role};
use smallvec::SmallVec;

use crate::model::{Cost, TimeRule, Usage};
use crate::{Advance, Form, Model, ResourceUse};

/// What an instruction without a model is taken to cost.
static GUESS: LazyLock<(Cost, TimeRule)> = LazyLock::new(|| {
    (Cost { micro_ops: 1, writes: vec![(Some(1), 0)], ..Cost::default() }, TimeRule::default())
});

/// One instruction as a processor's pipeline sees it.
#[derive(Clone, Debug)]
pub struct Operation<'m> {
    /// How many slots it takes in dispatch and in the reorder buffer.
    pub micro_ops: u32,
    /// The cycles from its issue until it has finished.
    pub latency: u32,
    /// How the pipeline treats it.
    pub flags: OperationFlags,
    writes: SmallVec<[Write; 2]>,
    reads: SmallVec<[Read<'m>; 4]>,
    pub(crate) usage: &'m Usage,
}

bitflags::bitflags! {
    /// How the pipeline treats an operation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OperationFlags: u16 {
        /// Takes a place in the load queue.
        const LOAD = 1;
        /// Takes a place in the store queue.
        const STORE = 1 << 1;
        /// No load may pass it.
        const LOAD_BARRIER = 1 << 2;
        /// No store may pass it.
        const STORE_BARRIER = 1 << 3;
        /// Is the first of its cycle to be dispatched.
        const BEGIN_GROUP = 1 << 4;
        /// Is the last of its cycle to be dispatched.
        const END_GROUP = 1 << 5;
        /// On a processor that issues in order, may finish before earlier operations.
        const OUT_OF_ORDER = 1 << 6;
        /// A move or swap that renaming may eliminate.
        const MOVE = 1 << 7;
        /// Gives zero whatever its inputs are, and takes no register to hold it.
        const ZERO_IDIOM = 1 << 8;
        /// Calls a function, for which a fixed latency is assumed.
        const CALL = 1 << 9;
        /// The model does not know it. It counts as one micro-op that takes a cycle and no pipe.
        const UNMODELLED = 1 << 10;
    }
}

/// A register that an operation writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// The register.
    pub reg: Reg,
    /// How the instruction names it.
    pub kind: WriteKind,
    /// The cycles from issue until the value can be read.
    pub latency: u32,
    /// LLVM's write-resource id, by which an [`Advance`] tells it from other writes.
    pub id: u16,
    /// Whether it also sets the rest of the registers that it is a part of.
    pub clears_super_registers: bool,
}

/// How an instruction names a register that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// As one of its leading operands.
    Explicit,
    /// Only through its opcode.
    Implicit,
    /// As an operand that may also be no register.
    Optional,
    /// As an operand beyond the fixed ones.
    Variadic,
}

/// A register that an operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read<'m> {
    /// The register.
    pub reg: Reg,
    /// Counts the operands after the defs, then the implicit uses, then the variadic operands.
    pub index: usize,
    /// Whether the result is the same for any value, so that there is no need to wait.
    pub is_independent: bool,
    /// The first of these that is about a write applies to it.
    pub advances: &'m [Advance],
}

impl<'m> Operation<'m> {
    /// Explicit, implicit, optional and then variadic writes. Constant registers are left out.
    pub fn writes(&self) -> &[Write] {
        &self.writes
    }

    /// Explicit, implicit and then variadic reads. Constant registers are left out.
    pub fn reads(&self) -> &[Read<'m>] {
        &self.reads
    }

    /// The units and groups that it holds.
    pub fn resources(&self) -> &'m [ResourceUse] {
        &self.usage.uses
    }

    /// Makes it wait for a value that its form does not name.
    pub(crate) fn also_read(&mut self, reg: Reg) {
        self.reads.push(Read { reg, index: usize::MAX, is_independent: false, advances: &[] });
    }
}

/// The cycles by which a read may precede the result of a write with this id.
#[inline]
pub(crate) fn advance_for(advances: &[Advance], write: u16) -> i64 {
    let found = advances.iter().find(|advance| advance.write == 0 || advance.write == write);
    found.map_or(0, |advance| advance.cycles.into())
}

impl Model {
    /// What the processor does for a form. `call_latency` is also that of a write whose latency
    /// the model leaves unknown.
    pub fn describe(&self, form: &Form, call_latency: u32) -> Operation<'_> {
        let descriptor = self.machine.descriptor(form.opcode);
        let known = self.time_rule(form).and_then(|rule| Some((&self.costs[rule.cost?], rule)));
        let (cost, rule) = known.unwrap_or((&GUESS.0, &GUESS.1));

        let mut flags = cost.flags | rule.flags;
        flags.set(OperationFlags::UNMODELLED, known.is_none());
        for (opcode_flag, flag) in [
            (OpcodeFlags::MAY_LOAD, OperationFlags::LOAD),
            (OpcodeFlags::MAY_STORE, OperationFlags::STORE),
            (OpcodeFlags::CALL, OperationFlags::CALL),
        ] {
            if descriptor.flags().contains(opcode_flag) {
                flags |= flag;
            }
        }
        let longest = cost.writes.iter().try_fold(0, |most, write| Some(write.0?.max(most)));
        let latency = longest.filter(|_| !flags.contains(OperationFlags::CALL));
        let latency = latency.unwrap_or(call_latency);

        let parts = Parts { form, descriptor, cost, rule };
        let is_tracked = |reg: Reg| reg.phys().is_none_or(|reg| !self.machine.is_constant(reg));
        Operation {
            micro_ops: cost.micro_ops,
            latency,
            flags,
            writes: parts.writes(latency).filter(|write| is_tracked(write.reg)).collect(),
            reads: parts.reads().filter(|read| is_tracked(read.reg)).collect(),
            usage: &cost.usage,
        }
    }
}

struct Parts<'f, 'm> {
    form: &'f Form,
    descriptor: Descriptor<'static>,
    cost: &'m Cost,
    rule: &'m TimeRule,
}

impl<'m> Parts<'_, 'm> {
    /// The registers among the operands that have this role, with their positions.
    fn registers(&self, role: Role) -> impl Iterator<Item = (usize, Reg)> {
        let positions = 0..self.form.arguments().len();
        let positions = positions.filter(move |&at| self.descriptor.role(at) == Some(role));
        positions.filter_map(|position| Some((position, self.form.register(position)?)))
    }

    fn writes(&self, longest: u32) -> impl Iterator<Item = Write> {
        let write = move |kind, number: Option<usize>, reg| {
            let entry = number.and_then(|number| self.cost.writes.get(number));
            let (latency, id) = entry.copied().unwrap_or_default();
            let clears_super_registers = number.is_some_and(|at| has(self.rule.clears, at));
            Write { reg, kind, latency: latency.unwrap_or(longest), id, clears_super_registers }
        };
        let implicit = (self.descriptor.def_count()..).zip(self.descriptor.implicit_defs());
        let implicit = implicit.filter(|(_, register)| !self.rule.untracked.contains(register));
        let untimed = move |role, kind| self.registers(role).map(move |it| write(kind, None, it.1));
        self.registers(Role::Def)
            .map(move |(position, reg)| write(WriteKind::Explicit, Some(position), reg))
            .chain(implicit.map(move |(at, &reg)| write(WriteKind::Implicit, Some(at), reg.into())))
            .chain(untimed(Role::OptionalDef, WriteKind::Optional))
            .chain(untimed(Role::VariadicDef, WriteKind::Variadic))
    }

    fn reads(&self) -> impl Iterator<Item = Read<'m>> {
        let (defs, fixed) = (self.descriptor.def_count(), self.descriptor.operands().len());
        // LLVM takes the last operand for the optional def, wherever that really is.
        let has_optional = self.descriptor.flags().contains(OpcodeFlags::OPTIONAL_DEF);
        let explicit_count = (fixed - defs).saturating_sub(has_optional.into());
        let implicit = self.descriptor.implicit_uses();
        let first_variadic = explicit_count + implicit.len();

        let explicit = self.registers(Role::Use).map(move |(at, reg)| (at - defs, reg));
        let explicit = explicit.filter(move |&(index, _)| index < explicit_count);
        let implicit = (explicit_count..).zip(implicit.iter().map(|&register| register.into()));
        let variadic = self.registers(Role::Variadic);
        let variadic = variadic.map(move |(at, reg)| (first_variadic + at - fixed, reg));
        explicit.chain(implicit).chain(variadic).map(move |(index, reg)| {
            let is_independent = match self.rule.independent {
                Some(0) => !(explicit_count..first_variadic).contains(&index),
                Some(listed) => has(listed, index),
                None => false,
            };
            let mut lists = self.cost.advances.chunk_by(|a, b| a.read == b.read);
            let advances = lists.find(|list| usize::from(list[0].read) == index).unwrap_or(&[]);
            Read { reg, index, is_independent, advances }
        })
    }
}

fn has(set: u64, number: usize) -> bool {
    number < 64 && set >> number & 1 != 0
}
