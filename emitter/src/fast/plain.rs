//! The five instructions in six that need no decision.
//!
//! Each function gives what the rules would, or else falls back on them, having done no more than
//! the narrowing that they would do too. It narrows before it chooses the def, which comes to the
//! same unless an instruction reads its own def.

use dagmir_dag::{self as dag, Node, NodeId, Op, ValueId};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, Instr, InstrId, MemOperand, Operand, Reg, RegFlags, Run};

use super::FastPath;
use super::template::{MOST_DEFS, Template};
use crate::Result;
use crate::emission::{Def, Home};
use crate::node::{glue_run, instr_of};

/// The most operands of a [`branch`].
pub(super) const BRANCH_ROOM: usize = 4;

/// An instruction that has only explicit operands, no hook, and no part in the flow of control.
pub(super) fn quiet<const DEFS: usize, const USES: usize, const LEN: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    append_quiet::<DEFS, USES, LEN>(this, node, template, |_| node.memory.is_empty())
}

/// The same, where it may load or store.
pub(super) fn access<const DEFS: usize, const USES: usize, const LEN: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    append_quiet::<DEFS, USES, LEN>(this, node, template, |this| this.may_access(node, template))
}

#[inline(always)]
fn append_quiet<const DEFS: usize, const USES: usize, const LEN: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
    has_fit_accesses: impl FnOnce(&FastPath<'_>) -> bool,
) -> Result {
    let uses = this.rules.dag.operands(node);
    if node.result_count() == DEFS
        && has_fit_accesses(this)
        && let Some((operands, defs)) = this.fill::<DEFS, USES, LEN>(node, uses, template, LEN)
    {
        let instr = this
            .rules
            .out
            .append_drafted(this.rules.block, operands, || instr_of(node, template.opcode));
        this.note_defs(&defs[..DEFS], instr);
        return Ok(());
    }
    this.fall_back(node, template)
}

/// A terminator that writes no register, and has no hook.
#[inline(never)]
pub(super) fn branch<const USES: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    let (uses, len) = (this.rules.dag.operands(node), template.len as usize);
    let Some(first) = uses.first_chunk::<USES>() else { return this.fall_back(node, template) };
    let mut targets = first.iter().filter_map(dag::Operand::as_block);
    if let (0, target, None) = (node.result_count(), targets.next(), targets.next())
        && node.memory.is_empty()
        && let Some((operands, _)) = this.fill::<0, USES, BRANCH_ROOM>(node, uses, template, len)
    {
        this.append_branch(template, operands, target, || instr_of(node, template.opcode));
        return Ok(());
    }
    this.fall_back(node, template)
}

/// The same, where its only operand may be a block.
pub(super) fn jump(this: &mut FastPath<'_>, node: &Node, template: &Template) -> Result {
    if let [dag::Operand::Leaf(operand @ Operand::Block(target, _))] = this.rules.dag.operands(node)
        && node.result_count() == 0
        && node.memory.is_empty()
    {
        let operands = this.rules.out.add_operands(std::slice::from_ref(operand));
        this.append_branch(template, operands, Some(*target), || instr_of(node, template.opcode));
        return Ok(());
    }
    branch::<1>(this, node, template)
}

/// Any other plain instruction, of up to `ROOM` operands.
pub(super) fn busy<const DEFS: usize, const USES: usize, const ROOM: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    let (uses, len) = (this.rules.dag.operands(node), template.len as usize);
    let has_few_results = node.result_count() <= template.most_plain_results as usize;
    if node.result_count() >= DEFS
        && (has_few_results & node.glued_user.is_none() || this.is_still_plain(node, template))
        && this.may_access(node, template)
        && let Some((operands, defs)) = this.fill::<DEFS, USES, ROOM>(node, uses, template, len)
    {
        return this.append_busy::<DEFS, USES>(node, template, operands, defs);
    }
    this.fall_back(node, template)
}

impl FastPath<'_> {
    /// Whether the opcode allows all of the node's memory accesses.
    #[inline(always)]
    pub(super) fn may_access(&self, node: &Node, template: &Template) -> bool {
        let is_allowed = |access: &MemOperand| !access.flags.intersects(template.barred_accesses);
        node.memory.is_empty()
            || match self.rules.dag.shell().memory(node.memory) {
                [only] => is_allowed(only),
                several => several.iter().all(is_allowed),
            }
    }

    #[inline(always)]
    fn append_branch(
        &mut self,
        template: &Template,
        operands: Run,
        target: Option<BlockId>,
        instr: impl FnOnce() -> Instr,
    ) {
        let (out, block) = (&mut self.rules.out, self.rules.block);
        self.verifier.start_terminator(out[block].last(), target, template.flags);
        self.verifier.end_terminator(out.append_drafted(block, operands, instr));
        self.verify_implicit_uses(template);
    }

    /// Whether no implicit def is read, but as the one further result.
    #[inline(never)]
    fn is_still_plain(&self, node: &Node, template: &Template) -> bool {
        let further = &self.rules.dag.results(node)[usize::from(template.def_count)..];
        (node.result_count() <= template.most_plain_results as usize
            || further.iter().all(|one| one.use_count() == 0))
            && node.glued_user.is_none_or(|user| self.reads_apart(user, template.def_footprint))
    }

    /// Whether the glue run from `first` on is short, and reads nothing with this footprint.
    fn reads_apart(&self, first: NodeId, footprint: u64) -> bool {
        let is_apart = |reg: PhysReg| self.rules.machine.footprint(reg) & footprint == 0;
        footprint == 0
            || glue_run(self.rules.dag, first).enumerate().all(|(walked, id)| {
                let mut leaves = self
                    .rules
                    .dag
                    .operands(&self.rules.dag[id])
                    .iter()
                    .filter_map(dag::Operand::as_reg);
                walked < 4
                    && self.rules.dag[id].op == Op::CopyFromReg
                    && leaves.all(|reg| reg.phys().is_none_or(is_apart))
            })
    }

    /// Adds an instruction, and sees to all that its opcode does beside its explicit operands. Each
    /// shape has its own copy, in which the slot map's insertion is inlined.
    #[inline(always)]
    pub(super) fn append_busy<const DEFS: usize, const USES: usize>(
        &mut self,
        node: &Node,
        template: &Template,
        operands: Run,
        defs: [Reg; MOST_DEFS],
    ) -> Result {
        let instr = self
            .rules
            .out
            .append_drafted(self.rules.block, operands, || instr_of(node, template.opcode));
        self.note_defs(&defs[..DEFS], instr);
        self.verify_flow(instr, template.flags, template.frame_effect);
        self.verify_implicit_uses(template);
        if let defs @ [first, ..] = template.implicit_defs {
            self.rules.note_overwritten(instr, template.def_footprint);
            let is_read = |&value: &ValueId| self.rules.dag[value].use_count() > 0;
            match node.result(usize::from(template.def_count)).filter(is_read) {
                Some(value) => self.keep_physical(node, template, instr, value, *first)?,
                None => {
                    self.verifier.end_physical(self.rules.machine, defs, template.def_footprint)
                }
            }
        }
        if template.flags.contains(OpcodeFlags::POST_ISEL_HOOK) {
            self.rules.adjust(node, instr)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn note_defs(&mut self, regs: &[Reg], instr: InstrId) {
        for reg in regs {
            if let Some(def) = self.rules.buffers.defs.get_mut(reg.virtual_index()) {
                *def = Def(Some(instr));
            }
        }
    }

    /// The one implicit def is read, as `value`.
    #[inline(never)]
    fn keep_physical(
        &mut self,
        node: &Node,
        template: &Template,
        instr: InstrId,
        value: ValueId,
        reg: PhysReg,
    ) -> Result {
        if let Operand::Reg(def) = &mut self.rules.out.operands_mut(instr)
            [usize::from(template.def_count) + usize::from(template.use_count)]
        {
            def.flags -= RegFlags::DEAD;
        }
        self.verifier.define_physical(reg, template.def_footprint);
        let (dag, info) = (self.rules.dag, &self.rules.dag[value]);
        if template.last_staying.get() == Some(info.ty)
            && let [only] = dag.uses(value)
            && dag.copy_destination(&dag[only.user]) == Some(reg.into())
        {
            self.rules.buffers.physical.hold(reg, value, template.def_footprint);
            self.rules.buffers.homes[value.index()] = Home::new(reg.into(), true);
            return Ok(());
        }
        self.rules.read_physical_results(
            node,
            template.implicit_defs,
            usize::from(template.def_count),
        )?;
        if self.rules.buffers.physical.has_just_held(reg.into(), value) {
            template.last_staying.set(Some(info.ty));
        }
        Ok(())
    }
}
