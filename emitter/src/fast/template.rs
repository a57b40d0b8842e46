//! An opcode's instruction, ready but for its operands. One is made when the opcode is first met.

use std::cell::Cell;
use std::ops::Index;

use dagmir_dag::{Marks, Node, Op};
use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags, PhysReg, RegClass, Subtarget};
use dagmir_mir::{MemFlags, Operand, Type};
use rustc_hash::FxHashMap;

use super::FastPath;
use super::kind::Kind;
use super::operand_template::{Narrowings, OperandTemplate, narrowings};
use crate::Result;
use crate::emission::SPARE_OPERANDS;
use crate::opcodes::Opcodes;

/// Emits a node.
pub(super) type Emit = fn(&mut FastPath<'_>, &Node, &Template) -> Result;

/// The most operands of a short instruction, and of any that has a fast path.
pub(super) const SHORT: usize = 8;
pub(super) const LONG: usize = SPARE_OPERANDS;

/// The most explicit defs of an instruction that has a fast path.
pub(super) const MOST_DEFS: usize = 2;

/// More templates than most programs need. Moving them all would touch fresh memory.
const USUAL_COUNT: usize = 384;

/// Those of one subtarget.
pub(crate) struct Templates {
    all: Vec<Template>,
    /// By kind, its place among those, or zero.
    by_kind: Box<[u32]>,
    /// By the class that is asked for.
    narrowings: FxHashMap<Option<RegClass>, Narrowings>,
    /// By register, whether it can be read without a def.
    is_reserved: Box<[bool]>,
    /// By register, the last type that was found to be [plain](Templates::is_plain) in it.
    plain_types: Box<[Cell<Option<Type>>]>,
    /// By class, after an entry for no class.
    is_allocatable: Box<[bool]>,
}

#[derive(Clone, Copy)]
pub(super) struct TemplateId(u32);

impl TemplateId {
    /// Leaves any node to the rules.
    pub(super) const RULES: TemplateId = TemplateId(0);
}

/// What a plain instruction reads comes first, so that it takes few cache lines.
#[repr(C, align(64))]
pub(super) struct Template {
    pub(super) emit: Emit,
    pub(super) opcode: Opcode,
    /// The directions in which it cannot access memory.
    pub(super) barred_accesses: MemFlags,
    /// For each def, its last class, which the next is likely to share.
    pub(super) last_classes: [Cell<(ResultKey, Option<RegClass>)>; MOST_DEFS],
    pub(super) flags: OpcodeFlags,
    /// The numbers of its explicit defs, of its explicit uses, and of all its operands.
    pub(super) def_count: u16,
    pub(super) use_count: u16,
    pub(super) len: u16,
    /// Its defs, and its implicit def if it has exactly one.
    pub(super) most_plain_results: u16,
    pub(super) def_footprint: u64,
    pub(super) frame_effect: Option<FrameEffect>,
    /// The last type of a result that was found to stay in its first implicit def, as flags do.
    pub(super) last_staying: Cell<Option<Type>>,
    pub(super) implicit_defs: &'static [PhysReg],
    /// The implicit uses that need a def before them.
    pub(super) unreserved_uses: Box<[PhysReg]>,
    /// The first of [`OpcodeInfo::blanks`](crate::opcodes::OpcodeInfo::blanks), with anything after their end.
    pub(super) blanks: [Operand; LONG],
    /// For its first uses.
    pub(super) uses: [OperandTemplate; LONG],
}

/// All that a result's class depends on beside its slot: its type, and whether it is divergent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ResultKey(Type, Marks);

impl ResultKey {
    #[inline(always)]
    pub(super) fn of(ty: Type, node: &Node) -> ResultKey {
        ResultKey(ty, node.marks & Marks::DIVERGENT)
    }
}

/// What an opcode has to do with the frame of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FrameEffect {
    Opens,
    Closes,
    /// It returns, so none may be open.
    Leaves,
}

impl FrameEffect {
    pub(super) fn of(opcode: Opcode, flags: OpcodeFlags, machine: &Machine) -> Option<FrameEffect> {
        match machine.call_frame_opcodes() {
            Some((open, _)) if opcode == open => Some(FrameEffect::Opens),
            Some((_, close)) if opcode == close => Some(FrameEffect::Closes),
            _ => flags.contains(OpcodeFlags::RETURN).then_some(FrameEffect::Leaves),
        }
    }
}

impl Index<TemplateId> for Templates {
    type Output = Template;

    #[inline(always)]
    fn index(&self, id: TemplateId) -> &Template {
        &self.all[id.0 as usize]
    }
}

impl Templates {
    pub(crate) fn new(opcodes: &Opcodes) -> Templates {
        let subtarget = &opcodes.subtarget;
        let machine = subtarget.machine();
        let mut is_reserved: Box<[bool]> = vec![false; machine.register_count()].into();
        let reserved =
            subtarget.reserved_registers().chain(machine.frame_pointers().iter().copied());
        reserved
            .flat_map(|reg| machine.aliases(reg))
            .for_each(|reg| is_reserved[reg.index()] = true);
        machine.registers().for_each(|reg| is_reserved[reg.index()] |= machine.is_constant(reg));
        let count = Kind::of(Op::Instr(Opcode::PHI)).index() + machine.opcode_count();
        let (all, by_kind) = (Vec::with_capacity(USUAL_COUNT), vec![0; count].into());
        let of_classes = machine.classes().map(|class| machine.is_allocatable(class));
        let is_allocatable = [false].into_iter().chain(of_classes).collect();
        let plain_types = vec![Cell::new(None); machine.register_count()].into();
        let narrowings = FxHashMap::default();
        let mut new =
            Templates { all, by_kind, narrowings, is_reserved, plain_types, is_allocatable };
        let rules = new.make(Opcode::PHI, opcodes);
        new.all.push(rules);
        new
    }

    /// The template for nodes of this kind, if one has been met.
    #[inline(always)]
    pub(super) fn id(&self, kind: Kind) -> Option<TemplateId> {
        Some(self.by_kind[kind.index()]).filter(|&place| place != 0).map(TemplateId)
    }

    pub(super) fn add(&mut self, kind: Kind, template: Template) {
        self.by_kind[kind.index()] = self.all.len() as u32;
        self.all.push(template);
    }

    #[inline(always)]
    pub(super) fn is_reserved(&self, reg: PhysReg) -> bool {
        self.is_reserved[reg.index()]
    }

    pub(super) fn are_allocatable(&self, classes: &[Option<RegClass>]) -> bool {
        let table = &*self.is_allocatable;
        classes
            .iter()
            .fold(true, |all, class| all & table[class.map_or(0, |class| class.index() + 1)])
    }

    /// Whether `reg` takes values of this type, which are copied in and out like any others.
    #[inline(always)]
    pub(super) fn is_plain(&self, reg: PhysReg, ty: Type, subtarget: &Subtarget) -> bool {
        self.plain_types[reg.index()].get() == Some(ty) || self.find_plain(reg, ty, subtarget)
    }

    #[inline(never)]
    fn find_plain(&self, reg: PhysReg, ty: Type, subtarget: &Subtarget) -> bool {
        let machine = subtarget.machine();
        let class = machine.minimal_class(reg, Some(ty));
        let is_plain =
            class.is_some_and(|class| !machine.is_uncopyable(class)) && !subtarget.holds_flags(reg);
        self.plain_types[reg.index()].set(is_plain.then_some(ty));
        is_plain
    }

    /// A template that leaves its nodes to the rules.
    pub(super) fn make(&mut self, opcode: Opcode, opcodes: &Opcodes) -> Template {
        let (info, machine) = (opcodes.get(opcode), opcodes.subtarget.machine());
        let mut barred_accesses = MemFlags::empty();
        barred_accesses.set(MemFlags::LOAD, !info.flags.contains(OpcodeFlags::MAY_LOAD));
        barred_accesses.set(MemFlags::STORE, !info.flags.contains(OpcodeFlags::MAY_STORE));
        let uses = std::array::from_fn(|at| match info.uses.get(at) {
            Some(constraint) => OperandTemplate::of_use(constraint, || {
                let new = || narrowings(machine, constraint.class);
                self.narrowings.entry(constraint.class).or_insert_with(new).clone()
            }),
            None => OperandTemplate::fixed(),
        });
        let short = |count: usize| u16::try_from(count).unwrap_or(u16::MAX);
        Template {
            emit: |this, node, _| this.emit_other(node),
            opcode,
            barred_accesses,
            frame_effect: FrameEffect::of(opcode, info.flags, machine),
            last_classes: [(); MOST_DEFS]
                .map(|()| Cell::new((ResultKey(Type::Untyped, Marks::empty()), None))),
            flags: info.flags,
            def_count: short(info.defs.len()),
            use_count: short(info.uses.len()),
            len: short(info.blanks.len()),
            most_plain_results: short(info.defs.len() + usize::from(info.implicit_defs.len() == 1)),
            def_footprint: info.def_footprint,
            unreserved_uses: info
                .implicit_uses
                .iter()
                .copied()
                .filter(|&reg| !self.is_reserved(reg))
                .collect(),
            uses,
            blanks: std::array::from_fn(|at| {
                info.blanks.get(at).copied().unwrap_or(Operand::Imm(0))
            }),
            implicit_defs: info.implicit_defs,
            last_staying: Cell::new(None),
        }
    }
}
