//! An opcode's instruction, ready but for its operands. One is made when the opcode is first met.

use std::cell::{Cell, OnceCell, RefCell};

use dagmir_dag::{Marks, Node, Op};
use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, RegClass, Subtarget};
use dagmir_mir::{MemFlags, Operand, Type};
use rustc_hash::FxHashMap;

use super::FastPath;
use super::operand_template::{Narrowings, OperandTemplate, narrowings};
use super::survey::Kind;
use crate::Result;
use crate::emission::{Emission, SPARE_OPERANDS};
use crate::opcodes::{OpcodeInfo, Opcodes};

/// Emits a node.
pub(super) type Emit = fn(&mut FastPath<'_>, &Node, &Template) -> Result;

/// Gives the function for an operation, unless its nodes are left to the rules.
pub(super) type Choose = fn(Op, &OpcodeInfo, &Template) -> Option<Emit>;

/// The most operands of a short instruction, and of any that has a fast path.
pub(super) const SHORT: usize = 8;
pub(super) const LONG: usize = SPARE_OPERANDS;

/// Those of one subtarget.
pub(crate) struct Templates {
    by_kind: Box<[OnceCell<Box<Template>>]>,
    choose: Choose,
    /// By the class that is asked for.
    narrowings: RefCell<FxHashMap<Option<RegClass>, Narrowings>>,
    /// By register, whether it can be read without a def.
    is_reserved: Box<[bool]>,
    /// By class, after an entry for no class.
    is_allocatable: Box<[bool]>,
}

/// What a plain instruction reads comes first, so that it takes few cache lines.
#[repr(C, align(64))]
pub(super) struct Template {
    pub(super) emit: Emit,
    pub(super) opcode: Opcode,
    /// The directions in which it cannot access memory.
    pub(super) barred_accesses: MemFlags,
    pub(super) frame_effect: Option<FrameEffect>,
    /// The class of its last def, which the next is likely to share.
    pub(super) last_class: Cell<(ResultKey, Option<RegClass>)>,
    pub(super) flags: OpcodeFlags,
    /// The numbers of its explicit defs, of its explicit uses, and of all its operands.
    pub(super) def_count: u16,
    pub(super) use_count: u16,
    pub(super) len: u16,
    /// Its defs, and its implicit def if it has exactly one.
    pub(super) most_plain_results: u16,
    pub(super) def_footprint: u64,
    /// The implicit uses that need a def before them.
    pub(super) unreserved_uses: Box<[PhysReg]>,
    /// For its first uses.
    pub(super) uses: [OperandTemplate; LONG],
    /// The first of [`OpcodeInfo::blanks`], with anything after their end.
    pub(super) blanks: [Operand; LONG],
    pub(super) implicit_defs: &'static [PhysReg],
    /// The last type of a result that was found to stay in the first of those, as flags do.
    pub(super) last_staying: Cell<Option<Type>>,
}

/// All that a result's class depends on beside its slot: its type, and whether it is divergent.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ResultKey(u32);

impl ResultKey {
    #[inline(always)]
    pub(super) fn of(ty: Type, node: &Node) -> ResultKey {
        ResultKey(
            (ty.index() as u32) << u8::BITS | u32::from((node.marks & Marks::DIVERGENT).bits()),
        )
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

impl Templates {
    pub(super) fn choosing(subtarget: &Subtarget, choose: Choose) -> Templates {
        let machine = subtarget.machine();
        let mut is_reserved: Box<[bool]> = vec![false; machine.register_count()].into();
        let reserved =
            subtarget.reserved_registers().chain(machine.frame_pointers().iter().copied());
        reserved
            .flat_map(|reg| machine.aliases(reg))
            .for_each(|reg| is_reserved[reg.index()] = true);
        machine.registers().for_each(|reg| is_reserved[reg.index()] |= machine.is_constant(reg));
        let count = Kind::of(Op::Instr(Opcode::PHI)).index() + machine.opcode_count();
        let by_kind = (0..count).map(|_| OnceCell::new()).collect();
        let of_classes = machine.classes().map(|class| machine.is_allocatable(class));
        let is_allocatable = [false].into_iter().chain(of_classes).collect();
        Templates { by_kind, choose, narrowings: RefCell::default(), is_reserved, is_allocatable }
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

    /// For a node that is no plain instruction, only the template's function means anything.
    #[inline(always)]
    pub(super) fn get(&self, kind: Kind, node: &Node, rules: &Emission<'_>) -> &Template {
        match self.by_kind[kind.index()].get() {
            Some(template) => template,
            None => self.add(kind, node.op, rules.opcodes),
        }
    }

    #[inline]
    pub(super) fn of(&self, opcode: Opcode, opcodes: &Opcodes) -> &Template {
        self.add(Kind::of(Op::Instr(opcode)), Op::Instr(opcode), opcodes)
    }

    #[cold]
    fn add(&self, kind: Kind, op: Op, opcodes: &Opcodes) -> &Template {
        self.by_kind[kind.index()]
            .get_or_init(|| self.make(Some(op).filter(|_| kind != Kind::OTHER), opcodes))
    }

    fn make(&self, op: Option<Op>, opcodes: &Opcodes) -> Box<Template> {
        let opcode = if let Some(Op::Instr(opcode)) = op { opcode } else { Opcode::PHI };
        let (info, machine) = (opcodes.get(opcode), opcodes.subtarget.machine());
        let mut barred_accesses = MemFlags::empty();
        barred_accesses.set(MemFlags::LOAD, !info.flags.contains(OpcodeFlags::MAY_LOAD));
        barred_accesses.set(MemFlags::STORE, !info.flags.contains(OpcodeFlags::MAY_STORE));
        let operand = |at: usize| match info.uses.get(at) {
            Some(constraint) => OperandTemplate::of_use(constraint, || {
                let new = || narrowings(machine, constraint.class);
                self.narrowings.borrow_mut().entry(constraint.class).or_insert_with(new).clone()
            }),
            None => OperandTemplate::fixed(),
        };
        let short = |count: usize| u16::try_from(count).unwrap_or(u16::MAX);
        let mut template = Box::new(Template {
            emit: |this, node, _| this.emit_other(node),
            opcode,
            barred_accesses,
            frame_effect: match machine.call_frame_opcodes() {
                Some((open, _)) if opcode == open => Some(FrameEffect::Opens),
                Some((_, close)) if opcode == close => Some(FrameEffect::Closes),
                _ => info.flags.contains(OpcodeFlags::RETURN).then_some(FrameEffect::Leaves),
            },
            last_class: Cell::default(),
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
            uses: std::array::from_fn(operand),
            blanks: std::array::from_fn(|at| {
                info.blanks.get(at).copied().unwrap_or(Operand::Imm(0))
            }),
            implicit_defs: info.implicit_defs,
            last_staying: Cell::new(None),
        });
        template.emit =
            op.and_then(|op| (self.choose)(op, info, &template)).unwrap_or(template.emit);
        template
    }
}
