//! Fills in the operands of an instruction from its template, where they will lie.
//!
//! Whatever would take a call, such as growing a table, is a reason to fall back. So the compiler has
//! no registers to save on the way.

use dagmir_dag::{self as dag, Node};
use dagmir_mir::{Operand, Reg, Run, VRegs};

use super::FastPath;
use super::operand_template::OperandTemplate;
use super::survey::Destination;
use super::template::{ResultKey, Template};
use super::verify::Verifier;
use crate::emission::Home;

/// Stands for a number of uses that only the template knows.
pub(super) const ANY: usize = usize::MAX;

impl FastPath<'_> {
    /// Adds the `len` operands of a node that has at least `DEFS` results, and gives its def too.
    #[inline(always)]
    pub(super) fn fill<const DEFS: usize, const USES: usize, const ROOM: usize>(
        &mut self,
        node: &Node,
        operands: &[dag::Operand],
        template: &Template,
        len: usize,
    ) -> Option<(Run, Reg)> {
        let count = if USES == ANY { usize::from(template.use_count) } else { USES };
        if operands.len() != count
            || !node.memory.is_empty() && self.has_barred_access(node, template)
        {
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
                fill_use(&mut uses[$at], &operands[$at], &templates[$at], homes, vregs, verifier)?;
            })*};
        }
        if USES == ANY {
            for ((blank, operand), template) in uses.iter_mut().zip(operands).zip(templates) {
                fill_use(blank, operand, template, homes, vregs, verifier)?;
            }
        } else {
            const { assert!(USES <= 6 || USES == ANY) };
            unrolled!(0 1 2 3 4 5);
        }

        let mut reg = Reg::NONE;
        if DEFS > 0 {
            let (info, index) =
                (self.rules.dag.results(node).first()?, node.result_indices().start);
            let (key, class) = template.last_class.get();
            let class = class.filter(|_| key == ResultKey::of(info.ty, node))?;
            let (home, blank) = (homes.get_mut(index)?, blanks[0].as_reg_mut()?);
            reg = match *self.destinations.get(index)? {
                Destination::One(own) if *vregs.class_mut(own.into())? == Some(class) => {
                    verifier.define_once(own, self.rules.block).map(|()| own.into())?
                }
                Destination::Several => return None,
                _ => vregs.create_within_capacity(class)?,
            };
            (blank.reg, *home) = (reg, Home::new(reg, info.use_count() == 1));
        }
        Some((draft.keep(len), reg))
    }

    #[inline(always)]
    fn has_barred_access(&self, node: &Node, template: &Template) -> bool {
        let accesses = self.rules.dag.shell().memory(node.memory);
        accesses.iter().any(|access| access.flags.intersects(template.barred_accesses))
    }
}

#[inline(always)]
fn fill_use(
    blank: &mut Operand,
    operand: &dag::Operand,
    template: &OperandTemplate,
    homes: &[Home],
    vregs: &mut VRegs,
    verifier: &Verifier,
) -> Option<()> {
    if let dag::Operand::Value(value) = *operand {
        let home = homes.get(value.index())?;
        return template.fill_value(blank, home.reg, home.kill, vregs);
    }
    template.fill_leaf(blank, operand, |reg| verifier.has_defined(reg, 0))
}
