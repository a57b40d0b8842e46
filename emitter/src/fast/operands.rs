//! Fills in the operands of an instruction from its template, where they will lie.
//!
//! Whatever would take a call, such as growing a table, is a reason to fall back. So the compiler has
//! no registers to save on the way.

use dagmir_dag::{self as dag, Node};
use dagmir_mir::{Operand, Reg, Run, VRegs};

use super::FastPath;
use super::operand_template::OperandTemplate;
use super::template::{MOST_DEFS, ResultKey, Template};
use super::verify::Verifier;
use crate::emission::Home;

/// Stands for a number of uses that only the template knows.
pub(super) const ANY: usize = usize::MAX;

impl FastPath<'_> {
    /// Adds the `len` operands of a node that has at least `DEFS` results, and gives its defs too.
    /// Its memory accesses are for the caller to check.
    #[inline(always)]
    pub(super) fn fill<const DEFS: usize, const USES: usize, const ROOM: usize>(
        &mut self,
        node: &Node,
        operands: &[dag::Operand],
        template: &Template,
        len: usize,
    ) -> Option<(Run, [Reg; MOST_DEFS])> {
        let count = if USES == ANY { usize::from(template.use_count) } else { USES };
        if operands.len() != count {
            return None;
        }
        let mut draft = self.rules.out.draft(template.blanks.first_chunk::<ROOM>()?)?;
        let (blanks, vregs) = draft.parts();
        let (homes, verifier) = (&mut *self.rules.buffers.homes, &mut self.verifier);
        let uses = blanks.get_mut(DEFS..DEFS + count)?;
        let templates = template.uses.get(..count)?;
        // The compiler would keep a loop, whose branches all operands share.
        macro_rules! unrolled {
            ($($at:literal)*) => {$(if $at < count {
                fill_use(&mut uses[$at], &operands[$at..], &templates[$at], homes, vregs, verifier)?;
            })*};
        }
        if USES == ANY {
            for (at, (blank, template)) in uses.iter_mut().zip(templates).enumerate() {
                fill_use(blank, &operands[at..], template, homes, vregs, verifier)?;
            }
        } else {
            const { assert!(USES <= 6 || USES == ANY) };
            unrolled!(0 1 2 3 4 5);
        }

        let mut regs = [Reg::NONE; MOST_DEFS];
        if DEFS > 0 {
            let first = node.result_indices().start;
            let results = self.rules.dag.results(node).first_chunk::<DEFS>()?;
            let homes = homes.get_mut(first..first + DEFS)?;
            let destinations = self.destinations.get(first..first + DEFS)?;
            let class_of = |at: usize| {
                let (key, class) = template.last_classes[at].get();
                class.filter(|_| key == ResultKey::of(results[at].ty, node))
            };
            // Nothing may go wrong with a second def once the first has its register.
            if DEFS > 1 {
                let is_fresh = destinations[1].is_none();
                class_of(1).filter(|_| is_fresh && vregs.len() + DEFS <= vregs.capacity())?;
            }
            for at in 0..DEFS {
                let (class, blank) = (class_of(at)?, blanks[at].as_reg_mut()?);
                regs[at] = match destinations[at] {
                    Some(own) if *vregs.class_mut(own.into())? == Some(class) => {
                        verifier.define_once(own, self.rules.block).map(|()| own.into())?
                    }
                    _ => vregs.create_within_capacity(class)?,
                };
                (blank.reg, homes[at]) =
                    (regs[at], Home::new(regs[at], results[at].use_count() == 1));
            }
        }
        Some((draft.keep(len), regs))
    }
}

/// Fills in the first of `operands`.
#[inline(always)]
fn fill_use(
    blank: &mut Operand,
    operands: &[dag::Operand],
    template: &OperandTemplate,
    homes: &[Home],
    vregs: &mut VRegs,
    verifier: &Verifier,
) -> Option<()> {
    if let dag::Operand::Value(value) = *operands.first()? {
        let home = homes.get(value.index())?;
        return template.fill_value(blank, home.reg, home.kill, vregs);
    }
    template.fill_leaf(blank, operands, |reg| verifier.has_defined(reg, 0))
}
