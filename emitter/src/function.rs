//! The steps of emitting a whole function.

use dagmir_dag::{Error, ErrorKind, Item};
use dagmir_mir::{Position, VReg};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    /// Emits by the rules alone.
    pub(crate) fn emit_function(&mut self) -> Result {
        self.check_classes()?;
        self.check_phis()?;
        self.add_phis();
        self.dag.items().iter().try_for_each(|item| self.emit_item(item))?;
        self.finish()
    }

    pub(crate) fn check_classes(&self) -> Result {
        if let Some(position) = self.out.vregs.classes().iter().position(Option::is_none) {
            let what = format!("what `{}` carries", self.out.reg_text(VReg::from_index(position)));
            return Err(Error::in_function(&self.out, None, ErrorKind::NoClass { what }));
        }
        Ok(())
    }

    pub(crate) fn emit_item(&mut self, item: &Item) -> Result {
        self.block = item.block();
        match *item {
            Item::Dag(ref dag) => self.emit_schedule(dag)?,
            Item::Literal(block, instr) => {
                self.out.place(instr, Position::End(block));
                self.note_foreign(instr);
                self.buffers.debug.has_lost_count |= self.out[instr].is_debug();
            }
            Item::Split { from, to } => self.split(from, to),
        }
        Ok(())
    }
}
