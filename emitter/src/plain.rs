//! Short ways for the five instructions in six that need no decision.
//!
//! Each gives what [`Emission::instruction`] would, or else gives up, having done no more than the
//! narrowing that that would do too. Explaining never takes them, so tests hold one against the other.
//!
//! Whatever would take a call, such as growing a table, is a reason to give up. So the compiler has
//! no registers to save while the operands are filled in.

use dagmir_dag::{self as dag, Node, ValueId};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, InstrId, Operand, Reg, RegFlags, Run, VRegs};

use crate::Result;
use crate::assurance::Assurance;
use crate::demand::ResultKey;
use crate::emission::{Def, Emission, Home};
use crate::instr::instr_of;
use crate::pattern::Pattern;
use crate::recipe::Recipe;

/// Stands for a number of uses that only the recipe knows.
pub(crate) const ANY: usize = usize::MAX;
/// The most operands of a [`branch`].
pub(crate) const BRANCH_ROOM: usize = 4;

/// An instruction that has only explicit operands, no hook, and no part in the flow of control.
pub(crate) fn quiet<const DEFS: usize, const USES: usize, const LEN: usize>(
    emission: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    if node.result_count() == DEFS
        && let Some((operands, def)) =
            emission.fill::<DEFS, USES, LEN>(node, emission.dag.operands(node), recipe, LEN)
    {
        return match DEFS {
            0 => emission.append_effect::<USES>(node, recipe, operands),
            _ => emission.append_value::<USES>(node, recipe, operands, def),
        };
    }
    emission.give_up(node, recipe)
}

/// A terminator that writes no register, and has no hook.
pub(crate) fn branch<const USES: usize>(
    emission: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    let mut targets = emission
        .dag
        .operands(node)
        .first_chunk::<USES>()
        .into_iter()
        .flatten()
        .filter_map(dag::Operand::as_block);
    let (target, second) = (targets.next(), targets.next());
    if node.result_count() == 0
        && second.is_none()
        && let Some((operands, _)) = emission.fill::<0, USES, BRANCH_ROOM>(
            node,
            emission.dag.operands(node),
            recipe,
            recipe.len as usize,
        )
    {
        return emission.append_branch::<USES>(node, recipe, operands, target);
    }
    emission.give_up(node, recipe)
}

/// Any other plain instruction, of up to `ROOM` operands.
pub(crate) fn busy<const DEFS: usize, const USES: usize, const ROOM: usize>(
    emission: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    if node.result_count() >= DEFS
        && (node.glued_user.is_none() & (node.result_count() <= recipe.most_plain_results as usize)
            || emission.is_still_plain(node, recipe))
        && let Some((operands, def)) = emission.fill::<DEFS, USES, ROOM>(
            node,
            emission.dag.operands(node),
            recipe,
            recipe.len as usize,
        )
    {
        return emission.append_busy(node, recipe, operands, def);
    }
    emission.give_up(node, recipe)
}

impl Emission<'_> {
    /// Takes the long way, and has the recipe remember what that has found to be right.
    #[cold]
    pub(crate) fn give_up(&mut self, node: &Node, recipe: &Recipe) -> Result {
        self.any_node(node)?;
        recipe
            .last_class
            .set(recipe.defs.first().map(|def| def.last_class.get()).unwrap_or_default());
        for (operand, pattern) in self.dag.operands(node).iter().zip(&recipe.patterns) {
            if let Some(reg) = operand.as_reg().and_then(Reg::phys) {
                pattern.admit(reg.into(), self.recipes.is_reserved(reg));
            }
        }
        Ok(())
    }

    /// Whether no implicit def is read, but as the one further result.
    #[inline(never)]
    fn is_still_plain(&self, node: &Node, recipe: &Recipe) -> bool {
        let further = &self.dag.results(node)[recipe.defs.len()..];
        (node.result_count() <= recipe.most_plain_results as usize
            || further.iter().all(|one| one.use_count() == 0))
            && node.glued_user.is_none_or(|user| self.reads_apart(user, recipe.def_footprint))
    }

    /// Adds the `len` operands of a node that has at least `DEFS` results, and gives its def too.
    #[inline(always)]
    pub(crate) fn fill<const DEFS: usize, const USES: usize, const ROOM: usize>(
        &mut self,
        node: &Node,
        operands: &[dag::Operand],
        recipe: &Recipe,
        len: usize,
    ) -> Option<(Run, Reg)> {
        let count = if USES == ANY { recipe.uses.len() } else { USES };
        if operands.len() != count || node.marks.intersects(recipe.barred_accesses) {
            return None;
        }
        let mut draft = self.out.draft(recipe.blanks.first_chunk::<ROOM>()?)?;
        let (blanks, vregs) = draft.parts();
        let (homes, assurance) = (&mut *self.buffers.homes, &mut self.buffers.assurance);
        let uses = blanks.get_mut(DEFS..DEFS + count)?;
        let patterns = recipe.patterns.get(..count)?;
        // The compiler would keep a loop, whose branches all operands share.
        macro_rules! unrolled {
            ($($at:literal)*) => {$(if $at < count {
                fill_use(&mut uses[$at], &operands[$at], &patterns[$at], homes, vregs, assurance)?;
            })*};
        }
        if USES == ANY {
            for ((blank, operand), pattern) in uses.iter_mut().zip(operands).zip(patterns) {
                fill_use(blank, operand, pattern, homes, vregs, assurance)?;
            }
        } else {
            unrolled!(0 1 2 3 4 5);
        }

        let mut reg = Reg::NONE;
        if DEFS > 0 {
            let (info, index) = (self.dag.results(node).first()?, node.result_indices().start);
            let (key, class) = recipe.last_class.get();
            let class = class.filter(|_| key == ResultKey::of(info.ty, node))?;
            let (home, blank) = (homes.get_mut(index)?, blanks[0].as_reg_mut()?);
            reg = info.destination();
            match vregs.class_mut(reg) {
                Some(has) if *has == Some(class) => {
                    assurance.define_once(reg.virt()?, self.block)?
                }
                Some(_) if info.has_other_destinations() => return None,
                _ => reg = vregs.create_within_capacity(class)?,
            }
            (blank.reg, *home) = (reg, Home::new(reg, info.use_count() == 1));
        }
        Some((draft.keep(len), reg))
    }

    #[inline(always)]
    fn append_effect<const USES: usize>(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        operands: Run,
    ) -> Result {
        self.out.append_drafted(self.block, operands, || instr_of(node, recipe.opcode));
        Ok(())
    }

    #[inline(always)]
    fn append_value<const USES: usize>(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        operands: Run,
        def: Reg,
    ) -> Result {
        let instr = self.out.append_drafted(self.block, operands, || instr_of(node, recipe.opcode));
        self.note_first_def(def, instr);
        Ok(())
    }

    #[inline(always)]
    fn append_branch<const USES: usize>(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        operands: Run,
        target: Option<BlockId>,
    ) -> Result {
        let previous = self.out[self.block].last();
        self.buffers.assurance.start_terminator(previous, target, recipe.flags);
        let instr = self.out.append_drafted(self.block, operands, || instr_of(node, recipe.opcode));
        self.buffers.assurance.end_terminator(instr);
        self.assure_implicit_uses(recipe);
        Ok(())
    }

    #[inline(never)]
    fn append_busy(&mut self, node: &Node, recipe: &Recipe, operands: Run, def: Reg) -> Result {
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

#[inline(always)]
fn fill_use(
    blank: &mut Operand,
    operand: &dag::Operand,
    pattern: &Pattern,
    homes: &[Home],
    vregs: &mut VRegs,
    assurance: &Assurance,
) -> Option<()> {
    if let dag::Operand::Value(value) = *operand {
        let home = homes.get(value.index())?;
        return pattern.fill_value(blank, home.reg, home.kill, vregs);
    }
    pattern.fill_leaf(blank, operand, |reg| assurance.has_defined(reg, 0))
}
