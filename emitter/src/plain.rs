//! Short ways for the five instructions in six that need no decision.
//!
//! Each gives what [`Emission::instruction`] would, or else gives up, having done no more than the
//! narrowing that that would do too. They narrow before they choose the def, which comes to the same
//! unless an instruction reads its own def. Explaining never takes them, so tests hold one against
//! the other.

use dagmir_dag::{self as dag, Node, ValueId};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{InstrId, Operand, Reg, RegFlags, Run};

use crate::Result;
use crate::emission::{Def, Emission, Home};
use crate::instr::instr_of;
use crate::recipe::Recipe;

/// The most operands of a [`branch`].
pub(crate) const BRANCH_ROOM: usize = 4;

/// An instruction that has only explicit operands, no hook, and no part in the flow of control.
pub(crate) fn quiet<const DEFS: usize, const USES: usize, const LEN: usize>(
    this: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    let uses = this.dag.operands(node);
    if node.result_count() == DEFS
        && let Some((operands, def)) = this.fill::<DEFS, USES, LEN>(node, uses, recipe, LEN)
    {
        let instr = this.out.append_drafted(this.block, operands, || instr_of(node, recipe.opcode));
        if DEFS > 0 {
            this.note_first_def(def, instr);
        }
        return Ok(());
    }
    this.give_up(node, recipe)
}

/// A terminator that writes no register, and has no hook.
pub(crate) fn branch<const USES: usize>(
    this: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    let (uses, len) = (this.dag.operands(node), recipe.len as usize);
    let Some(first) = uses.first_chunk::<USES>() else { return this.give_up(node, recipe) };
    let mut targets = first.iter().filter_map(dag::Operand::as_block);
    if let (0, target, None) = (node.result_count(), targets.next(), targets.next())
        && let Some((operands, _)) = this.fill::<0, USES, BRANCH_ROOM>(node, uses, recipe, len)
    {
        this.buffers.assurance.start_terminator(this.out[this.block].last(), target, recipe.flags);
        let instr = this.out.append_drafted(this.block, operands, || instr_of(node, recipe.opcode));
        this.buffers.assurance.end_terminator(instr);
        this.assure_implicit_uses(recipe);
        return Ok(());
    }
    this.give_up(node, recipe)
}

/// Any other plain instruction, of up to `ROOM` operands.
pub(crate) fn busy<const DEFS: usize, const USES: usize, const ROOM: usize>(
    this: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    let (uses, len) = (this.dag.operands(node), recipe.len as usize);
    let has_few_results = node.result_count() <= recipe.most_plain_results as usize;
    if node.result_count() >= DEFS
        && (has_few_results & node.glued_user.is_none() || this.is_still_plain(node, recipe))
        && let Some((operands, def)) = this.fill::<DEFS, USES, ROOM>(node, uses, recipe, len)
    {
        return this.append_busy(node, recipe, operands, def);
    }
    this.give_up(node, recipe)
}

impl Emission<'_> {
    /// Whether no implicit def is read, but as the one further result.
    #[inline(never)]
    fn is_still_plain(&self, node: &Node, recipe: &Recipe) -> bool {
        let further = &self.dag.results(node)[recipe.defs.len()..];
        (node.result_count() <= recipe.most_plain_results as usize
            || further.iter().all(|one| one.use_count() == 0))
            && node.glued_user.is_none_or(|user| self.reads_apart(user, recipe.def_footprint))
    }

    /// Adds an instruction, and sees to all that its opcode does beside its explicit operands.
    #[inline(never)]
    pub(crate) fn append_busy(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        operands: Run,
        def: Reg,
    ) -> Result {
        let instr = self.out.append_drafted(self.block, operands, || instr_of(node, recipe.opcode));
        self.note_first_def(def, instr);
        self.assure_opcode(instr, recipe);
        if let defs @ [first, ..] = recipe.implicit_defs {
            self.note_overwritten(instr, recipe.def_footprint);
            let is_read = |&value: &ValueId| self.dag[value].use_count() > 0;
            match node.result(recipe.defs.len()).filter(is_read) {
                Some(value) => self.keep_physical(node, recipe, instr, value, *first)?,
                None => {
                    self.buffers.assurance.end_physical(self.machine, defs, recipe.def_footprint)
                }
            }
        }
        if recipe.flags.contains(OpcodeFlags::POST_ISEL_HOOK) {
            self.adjust(node, instr)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn note_first_def(&mut self, reg: Reg, instr: InstrId) {
        if let Some(def) = self.buffers.defs.get_mut(reg.virtual_index()) {
            *def = Def::One(instr);
        }
    }

    /// The one implicit def is read, as `value`.
    #[inline(always)]
    fn keep_physical(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        instr: InstrId,
        value: ValueId,
        reg: PhysReg,
    ) -> Result {
        if let Operand::Reg(def) =
            &mut self.out.operands_mut(instr)[recipe.defs.len() + recipe.uses.len()]
        {
            def.flags -= RegFlags::DEAD;
        }
        self.buffers.assurance.define_physical(reg, recipe.def_footprint);
        let info = &self.dag[value];
        if recipe.last_staying.get() == Some(info.ty)
            && info.use_count() == 1
            && info.destination() == reg.into()
        {
            self.buffers.physical.hold(reg, value, recipe.def_footprint);
            self.buffers.homes[value.index()] = Home::new(reg.into(), true);
            return Ok(());
        }
        self.read_physical_results(node, recipe.implicit_defs, recipe.defs.len())?;
        if self.buffers.physical.has_just_held(reg.into(), value) {
            recipe.last_staying.set(Some(info.ty));
        }
        Ok(())
    }
}
