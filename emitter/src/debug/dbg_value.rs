//! Chooses the opcode and the operands for a debug value.

use dagmir_dag::{DebugFlags, DebugValue, Location};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{Expression, Instr, InstrId, Operand, Position, Reg, RegFlags};

use crate::emission::Emission;

pub(super) fn debug_read(reg: impl Into<Reg>) -> Operand {
    Operand::reg(reg, RegFlags::DEBUG)
}

impl Emission<'_> {
    #[inline(never)]
    pub(super) fn debug_instr(&mut self, value: &DebugValue, position: Position) -> InstrId {
        let locations = self.dag.locations(value);
        let is_slot = |at: &Location| matches!(at, Location::Leaf(Operand::Stack(_)));
        let is_computed = |at: &Location| {
            matches!(at, Location::Value(_) | Location::Lost | Location::Leaf(Operand::Reg(_)))
                && *at != Location::Leaf(Operand::read(Reg::NONE))
        };
        if value.flags.contains(DebugFlags::UNDEFINED) {
            self.undefined_value(value, position)
        } else if self.buffers.debug.uses_instr_refs
            && !locations.iter().any(is_slot)
            && locations.iter().any(is_computed)
        {
            let instr = self.referring_value(value, position);
            instr.unwrap_or_else(|| self.undefined_value(value, position))
        } else if let ([location], false) = (locations, value.flags.contains(DebugFlags::LIST)) {
            let mut value = *value;
            let location = match *location {
                Location::Leaf(leaf) => lowered(self.fold_conversions(&mut value.expression, leaf)),
                _ => self.location_operand(location),
            };
            self.plain_value(&value, location, position)
        } else {
            self.start_list(value, value.expression);
            for location in locations {
                let operand = self.location_operand(location);
                self.buffers.debug.operands.push(operand);
            }
            self.end_list(Opcode::DBG_VALUE_LIST, value, position)
        }
    }

    #[inline(always)]
    fn location_operand(&self, location: &Location) -> Operand {
        match *location {
            Location::Value(value) => debug_read(self.buffers.homes[value.index()].reg),
            Location::Leaf(leaf) => lowered(leaf),
            Location::Lost => debug_read(Reg::NONE),
        }
    }

    pub(super) fn plain_value(
        &mut self,
        value: &DebugValue,
        location: Operand,
        position: Position,
    ) -> InstrId {
        let is_indirect = value.flags.contains(DebugFlags::INDIRECT);
        let operands = [
            location,
            if is_indirect { Operand::Imm(0) } else { debug_read(Reg::NONE) },
            Operand::Metadata(value.variable),
            Operand::Expression(value.expression),
        ];
        self.out.insert(position, Instr::at(Opcode::DBG_VALUE, value.debug_location), &operands)
    }

    fn undefined_value(&mut self, value: &DebugValue, position: Position) -> InstrId {
        let mut value = *value;
        value.expression = self.fragment_of(value.expression);
        value.flags -= DebugFlags::INDIRECT;
        self.plain_value(&value, debug_read(Reg::NONE), position)
    }

    /// A `DBG_INSTR_REF`, unless a location has no register.
    fn referring_value(&mut self, value: &DebugValue, position: Position) -> Option<InstrId> {
        let expression = self.referring_expression(value);
        self.start_list(value, expression);
        for location in self.dag.locations(value) {
            let operand = match (location, self.location_operand(location)) {
                (Location::Leaf(_), Operand::Reg(read)) if read.reg.is_none() => Operand::Reg(read),
                (_, Operand::Reg(read)) if read.reg.is_none() => return None,
                (_, Operand::Reg(read)) => self.early_reference(read.reg),
                (_, constant) => constant,
            };
            self.buffers.debug.operands.push(operand);
        }
        Some(self.end_list(Opcode::DBG_INSTR_REF, value, position))
    }

    pub(super) fn start_list(&mut self, value: &DebugValue, expression: Expression) {
        let operands = &mut self.buffers.debug.operands;
        operands.clear();
        operands.extend([Operand::Metadata(value.variable), Operand::Expression(expression)]);
    }

    pub(super) fn end_list(&mut self, opcode: Opcode, value: &DebugValue, at: Position) -> InstrId {
        let state = &mut self.buffers.debug;
        let instr = self.out.insert(at, Instr::at(opcode, value.debug_location), &state.operands);
        if opcode == Opcode::DBG_INSTR_REF
            && state.operands.iter().any(|operand| operand.as_reg().is_some())
            && let Some(block) = self.out[instr].block()
        {
            let (count, newest) = &mut state.open_refs[block.index()];
            (*count, *newest) = (*count + 1, Some(instr));
        }
        instr
    }
}

/// A debugger sees `true` as 1, where an instruction would get -1.
fn lowered(leaf: Operand) -> Operand {
    match leaf {
        Operand::Int { bits: 1, value } => Operand::Imm(value & 1),
        Operand::Int { bits: ..=64, value } => Operand::Imm(value),
        Operand::Reg(read) => debug_read(read.reg),
        _ => leaf,
    }
}
