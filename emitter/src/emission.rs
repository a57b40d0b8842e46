//! The state of one function's emission, and the small steps that every rule is made of.

use std::hint::select_unpredictable;

use dagmir_dag::{self as dag, Error, ErrorKind, Node, NodeId, ValueId};
use dagmir_mir::machine::{Divergence, Machine, Opcode, OpcodeFlags, RegClass, Subtarget};
use dagmir_mir::{
    self as mir, BlockId, Instr, InstrId, Metadata, Operand, Properties, Reg, RegFlags, Type, VReg,
};
use slotmap::Key;

use crate::node::{ConstantPool, GluedReads, PhysicalValues};
use crate::opcodes::Opcodes;
use crate::small::{count, reset};
use crate::{Explanations, Hooks, Result, debug};

/// Room for operands beyond the estimate, so that a whole instruction can be drafted at the end.
pub(crate) const SPARE_OPERANDS: usize = 16;

pub(crate) struct Emission<'a> {
    pub(crate) dag: &'a dag::Function,
    pub(crate) machine: &'static Machine,
    pub(crate) subtarget: &'a Subtarget,
    pub(crate) hooks: &'a dyn Hooks,
    pub(crate) opcodes: &'a Opcodes,
    pub(crate) out: mir::Function,
    pub(crate) entry: Option<BlockId>,
    /// The block that instructions go to.
    pub(crate) block: BlockId,
    /// Whether this DAG's nodes come in the order of their ids, and so need no ranks.
    pub(crate) is_as_written: bool,
    /// Whether a node has copied to or from a register of flags.
    pub(crate) copies_flags: bool,
    /// The node that errors show.
    pub(crate) node: NodeId,
    pub(crate) buffers: Buffers,
    pub(crate) explanations: Option<Box<Explanations>>,
}

/// Side tables and scratch space, whose memory serves one function after another.
#[derive(Default)]
pub(crate) struct Buffers {
    /// By value.
    pub(crate) homes: Vec<Home>,
    /// By node, its place in its schedule from 1, or zero. Not for a DAG that is as written.
    pub(crate) ranks: Vec<u32>,
    /// By virtual register. It has stale entries for all that the function has room for.
    pub(crate) defs: Vec<Def>,
    /// By virtual register, whether it is a live-in's copy that has no known reader.
    pub(crate) is_unread: Vec<bool>,
    /// The operands of the instruction that is being put together.
    pub(crate) operands: Vec<Operand>,
    pub(crate) physical: PhysicalValues,
    pub(crate) glued_reads: GluedReads,
    pub(crate) pool: ConstantPool,
    pub(crate) debug: debug::State,
    /// By block, twice the serial number of the `PHI` that last expected it, plus one once found.
    pub(crate) phi_marks: Vec<usize>,
}

impl Buffers {
    pub(crate) fn expect_live_ins(&mut self, function: &mir::Function) {
        let copies = function.live_ins.iter().filter_map(|live_in| live_in.copy);
        reset(&mut self.is_unread, function.vregs.len());
        copies.for_each(|copy| self.is_unread[copy.index()] = true);
    }
}

/// Where a value is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Home {
    /// None until its node is emitted, and always for an `IMPLICIT_DEF`.
    pub(crate) reg: Reg,
    /// What its use gets: a kill if it is the only one, and so the last use of the register.
    pub(crate) kill: RegFlags,
}

impl Home {
    #[inline(always)]
    pub(crate) fn new(reg: Reg, dies_at_use: bool) -> Home {
        Home { reg, kill: select_unpredictable(dies_at_use, RegFlags::KILL, RegFlags::empty()) }
    }
}

/// The instruction that defines a virtual register so far. The null key stands for several, which
/// keeps this at eight bytes.
#[derive(Clone, Copy)]
pub(crate) struct Def(pub(crate) Option<InstrId>);

impl Def {
    const NONE: Def = Def(None);
}

impl<'a> Emission<'a> {
    #[inline(always)]
    pub(crate) fn new(
        dag: &'a dag::Function,
        hooks: &'a dyn Hooks,
        opcodes: &'a Opcodes,
        mut buffers: Buffers,
        explanations: Option<Box<Explanations>>,
    ) -> Emission<'a> {
        let phis = &dag.frame().phis;
        let phi_operands: usize = phis.iter().map(|phi| 1 + 2 * phi.inputs.len()).sum();
        // Estimates that real programs seldom pass.
        let (nodes, debug_values) = (dag.node_count(), dag.debug_value_count());
        let out = dag.shell().with_room(
            dag.value_count() * 9 / 8,
            nodes * 9 / 8 + phis.len() + debug_values + dag.shell().live_ins.len(),
            (dag.operand_count() + nodes) * 3 / 2
                + phi_operands
                + 4 * debug_values
                + SPARE_OPERANDS,
        );
        reset(&mut buffers.homes, dag.value_count());
        buffers.defs.resize(buffers.defs.len().max(out.vregs.capacity()), Def::NONE);
        buffers.defs[..out.vregs.len()].fill(Def::NONE);
        buffers.expect_live_ins(&out);
        buffers.pool.reset(dag.constant_count());
        buffers.debug.reset(&out);
        Emission {
            dag,
            machine: dag.machine(),
            subtarget: dag.shell().subtarget(),
            hooks,
            opcodes,
            copies_flags: false,
            is_as_written: false,
            entry: out.layout().first().copied(),
            out,
            block: BlockId::from_index(0),
            node: NodeId::from_index(0),
            buffers,
            explanations,
        }
    }

    #[inline]
    pub(crate) fn fresh(&mut self, class: RegClass) -> VReg {
        let reg = self.out.vregs.create(class);
        self.forget_defs(reg.index());
        reg
    }

    /// Has the registers from this index on count as having no def yet.
    #[inline]
    pub(crate) fn forget_defs(&mut self, first: usize) {
        let (defs, vregs) = (&mut self.buffers.defs, &self.out.vregs);
        if defs.len() < vregs.capacity() {
            defs.resize(vregs.capacity(), Def::NONE);
        }
        (first..vregs.len()).for_each(|index| defs[index] = Def::NONE);
    }

    #[inline(always)]
    pub(crate) fn note_def(&mut self, reg: Reg, instr: InstrId) {
        let Some(reg) = reg.virt() else { return };
        let def = &mut self.buffers.defs[reg.index()];
        def.0 = Some(if def.0.is_none() { instr } else { InstrId::null() });
    }

    /// Takes note of an instruction that was not put together operand by operand.
    pub(crate) fn note_foreign(&mut self, instr: InstrId) {
        for position in 0..self.out.operands(instr).len() {
            if let Operand::Reg(operand) = self.out.operands(instr)[position]
                && operand.is_def()
            {
                self.note_def(operand.reg, instr);
            }
        }
        self.note_call(self.out.descriptor(instr).flags());
    }

    #[inline]
    pub(crate) fn note_call(&mut self, flags: OpcodeFlags) {
        if flags & (OpcodeFlags::CALL | OpcodeFlags::RETURN) == OpcodeFlags::CALL {
            self.out.properties |= Properties::HAS_CALLS;
        }
    }

    /// The only instruction that defines `reg` so far.
    #[inline]
    pub(crate) fn sole_def(&self, reg: Reg) -> Option<InstrId> {
        self.buffers.defs[reg.virt()?.index()].0.filter(|def| !def.is_null())
    }

    /// Adds an instruction whose first operand is its only def.
    #[inline(always)]
    pub(crate) fn append_def(
        &mut self,
        opcode: Opcode,
        at: Option<Metadata>,
        operands: &[Operand],
    ) -> InstrId {
        let instr = self.out.append(self.block, Instr::at(opcode, at), operands);
        if let Some(Operand::Reg(def)) = operands.first() {
            self.note_def(def.reg, instr);
        }
        instr
    }

    #[inline(always)]
    pub(crate) fn append_copy(
        &mut self,
        to: impl Into<Reg>,
        from: impl Into<Reg>,
        at: Option<Metadata>,
    ) -> InstrId {
        let to = to.into();
        let operands = self.out.add_operands(&[Operand::def(to), Operand::read(from)]);
        let instr = self.out.append_drafted(self.block, operands, || Instr::at(Opcode::COPY, at));
        self.note_def(to, instr);
        instr
    }

    /// Records that `value` is in `reg`, where nothing but its users can see it.
    #[inline]
    pub(crate) fn settle(&mut self, value: ValueId, reg: VReg) {
        let dies_at_use = self.dag[value].use_count() == 1;
        self.buffers.homes[value.index()] = Home::new(reg.into(), dies_at_use);
    }

    /// The instruction after `instr` in the current block, or else its first.
    #[inline]
    pub(crate) fn instr_after(&self, instr: Option<InstrId>) -> Option<InstrId> {
        instr.map_or(self.out[self.block].first(), |instr| self.out[instr].next())
    }

    #[inline]
    pub(crate) fn class_of(&self, reg: VReg) -> Result<RegClass> {
        let class = self.out.vregs.class(reg);
        class.ok_or_else(|| self.no_class(format!("`{}`", self.out.reg_text(reg))))
    }

    #[inline]
    pub(crate) fn type_class(&self, ty: Type, divergence: Divergence) -> Result<RegClass> {
        self.subtarget.type_class(ty, divergence).ok_or_else(|| self.no_class(format!("`{ty}`")))
    }

    /// The class of a type that lives in registers as it is.
    #[inline]
    pub(crate) fn legal_class(&self, ty: Type, divergence: Divergence) -> Option<RegClass> {
        self.subtarget.type_class(ty, divergence).filter(|_| self.subtarget.is_legal(ty))
    }

    /// Divergent also where the register has to go to a class of divergent values.
    #[inline]
    pub(crate) fn divergence_for(&self, own: Divergence, wanted: Option<RegClass>) -> Divergence {
        match wanted {
            Some(class) if self.machine.is_divergent_class(class) => Divergence::Divergent,
            _ => own,
        }
    }

    /// The one result of a node that must have exactly one.
    #[inline]
    pub(crate) fn only_result(&self, node: &Node) -> Result<ValueId> {
        let value = node.result(0).filter(|_| node.result_count() == 1);
        value.ok_or_else(|| self.result_count("1 result".into()))
    }

    /// The operands of a node that must have exactly `N`.
    #[inline]
    pub(crate) fn exactly<const N: usize>(&self, node: &Node) -> Result<&'a [dag::Operand; N]> {
        let operands = self.dag.operands(node).try_into();
        operands.map_err(|_| self.operand_count(count(N, "operand")))
    }

    /// Whether a fault that the verifier would find is an error here too. LLVM's own DAGs have some.
    #[cold]
    pub(crate) fn must_verify(&self) -> bool {
        !(self.dag.frame().lenient && self.out.properties.intersects(Properties::UNVERIFIED))
    }

    /// An error about the node that is being emitted.
    #[cold]
    pub(crate) fn fault(&self, kind: ErrorKind) -> Error {
        Error::at_nodes(self.dag, self.block, [self.node], kind)
    }

    /// The same, where another node is involved.
    #[cold]
    pub(crate) fn fault_with(&self, other: NodeId, kind: ErrorKind) -> Error {
        Error::at_nodes(self.dag, self.block, [self.node, other], kind)
    }

    #[cold]
    pub(crate) fn no_class(&self, what: String) -> Error {
        self.fault(ErrorKind::NoClass { what })
    }

    #[cold]
    pub(crate) fn operand_kind(&self, position: usize, expected: &str) -> Error {
        self.fault(ErrorKind::OperandKind { position, expected: expected.into() })
    }

    #[cold]
    pub(crate) fn operand_count(&self, expected: String) -> Error {
        let found = self.dag.operands(&self.dag[self.node]).len();
        self.fault(ErrorKind::OperandCount { expected, found })
    }

    #[cold]
    pub(crate) fn result_count(&self, expected: String) -> Error {
        self.fault(ErrorKind::ResultCount { expected, found: self.dag[self.node].result_count() })
    }
}
