//! The five instructions in six that need no decision.
//!
//! Each function gives what the rules would, or else falls back on them, having done no more than
//! the narrowing that they would do too. It narrows before it chooses the def, which comes to the
//! same unless an instruction reads its own def.

use dagmir_dag::{self as dag, Node, NodeId, Op, ValueId};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{InstrId, Operand, Reg, RegFlags, Run};

use super::FastPath;
use super::template::Template;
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
    let uses = this.rules.dag.operands(node);
    if node.result_count() == DEFS
        && let Some((operands, def)) = this.fill::<DEFS, USES, LEN>(node, uses, template, LEN)
    {
        let instr = this
            .rules
            .out
            .append_drafted(this.rules.block, operands, || instr_of(node, template.opcode));
        if DEFS > 0 {
            this.note_first_def(def, instr);
        }
        return Ok(());
    }
    this.fall_back(node, template)
}

/// A terminator that writes no register, and has no hook.
pub(super) fn branch<const USES: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    let (uses, len) = (this.rules.dag.operands(node), template.len as usize);
    let Some(first) = uses.first_chunk::<USES>() else { return this.fall_back(node, template) };
    let mut targets = first.iter().filter_map(dag::Operand::as_block);
    if let (0, target, None) = (node.result_count(), targets.next(), targets.next())
        && let Some((operands, _)) = this.fill::<0, USES, BRANCH_ROOM>(node, uses, template, len)
    {
        this.verifier.start_terminator(
            this.rules.out[this.rules.block].last(),
            target,
            template.flags,
        );
        let instr = this
            .rules
            .out
            .append_drafted(this.rules.block, operands, || instr_of(node, template.opcode));
        this.verifier.end_terminator(instr);
        this.verify_implicit_uses(template);
        return Ok(());
    }
    this.fall_back(node, template)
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
        && let Some((operands, def)) = this.fill::<DEFS, USES, ROOM>(node, uses, template, len)
    {
        return this.append_busy(node, template, operands, def);
    }
    this.fall_back(node, template)
}

impl FastPath<'_> {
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

    /// Adds an instruction, and sees to all that its opcode does beside its explicit operands.
    #[inline(never)]
    pub(super) fn append_busy(
        &mut self,
        node: &Node,
        template: &Template,
        operands: Run,
        def: Reg,
    ) -> Result {
        let instr = self
            .rules
            .out
            .append_drafted(self.rules.block, operands, || instr_of(node, template.opcode));
        self.note_first_def(def, instr);
        self.verify_opcode(instr, template);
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
    fn note_first_def(&mut self, reg: Reg, instr: InstrId) {
        if let Some(def) = self.rules.buffers.defs.get_mut(reg.virtual_index()) {
            *def = Def::One(instr);
        }
    }

    /// The one implicit def is read, as `value`.
    #[inline(always)]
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
