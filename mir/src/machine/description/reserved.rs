//! The statements about what a machine keeps for itself.

use super::Parser;
use super::cursor::Result;
use crate::machine::names::Names;
use crate::machine::subtarget::ListRule;
use crate::machine::table::{Stretch, unstamped};

impl Parser<'_> {
    pub(super) fn reserved(&mut self) -> Result<()> {
        let list = self.register_list()?;
        let condition = self.condition()?;
        let tables = &mut self.machine.reservations;
        let registers = Stretch::append(&mut tables.lists, &unstamped(&list));
        tables.rules.to_mut().push(ListRule { condition, registers });
        Ok(())
    }

    pub(super) fn reserved_by(&mut self) -> Result<()> {
        let key = self.cursor.word("a key of `machineFunctionInfo`")?;
        self.cursor.define(&key, "key", &mut self.machine.reservations.keys, Names::LIMIT).map(drop)
    }

    pub(super) fn frame_pointers(&mut self) -> Result<()> {
        let list = self.register_list()?;
        self.machine.reservations.frame_pointers.to_mut().extend(unstamped(&list));
        Ok(())
    }

    pub(super) fn call_frame(&mut self) -> Result<()> {
        let mut opcode =
            || self.cursor.known("opcode", &self.machine.opcodes.names).map(|at| at as u16);
        self.machine.reservations.call_frame = vec![opcode()?, opcode()?].into();
        Ok(())
    }
}
