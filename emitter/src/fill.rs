//! Fills in the operands of an instruction that takes a short way, where they will lie.
//!
//! Whatever would take a call, such as growing a table, is a reason to give up. So the compiler has
//! no registers to save on the way.

use dagmir_dag::{self as dag, Node};
use dagmir_mir::{Operand, Reg, Run, VRegs};

use crate::Result;
use crate::assurance::Assurance;
use crate::demand::ResultKey;
use crate::emission::{Emission, Home};
use crate::pattern::Pattern;
use crate::recipe::Recipe;

/// Stands for a number of uses that only the recipe knows.
pub(crate) const ANY: usize = usize::MAX;

impl Emission<'_> {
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
            const { assert!(USES <= 6 || USES == ANY) };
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

    /// Takes the long way, and has the recipe remember what that has found to be right.
    #[cold]
    pub(crate) fn give_up(&mut self, node: &Node, recipe: &Recipe) -> Result {
        self.any_node(node)?;
        if let Some(def) = recipe.defs.first() {
            recipe.last_class.set(def.last_class.get());
        }
        for (operand, pattern) in self.dag.operands(node).iter().zip(&recipe.patterns) {
            if let Some(reg) = operand.as_reg().and_then(Reg::phys) {
                pattern.admit(reg.into(), self.recipes.is_reserved(reg));
            }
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
