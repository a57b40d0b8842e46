//! The operands of the allocated function, and what each instruction claims about its inputs.

use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{InstrId, MemFlags, Operand, Pointer, RegFlags, RegOperand, StackKind, StackSlot};
use smallvec::SmallVec;

use super::Checker;
use super::history::{Name, Place, Time};
use super::names::adapt;
use super::proof::{Claim, Flaw, Prover};
use crate::{Error, Violation};

type Places = SmallVec<[Place; 8]>;

/// Where the allocated function has an operand.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Register(PhysReg),
    Slot(StackSlot),
}

impl Checker<'_> {
    pub(super) fn places(&mut self, holder: Holder, count: usize) -> Places {
        match holder {
            Holder::Register(reg) => self.names.cells(reg).into_iter().map(Place::Cell).collect(),
            Holder::Slot(slot) => (0..count as u16).map(|cell| Place::Slot(slot, cell)).collect(),
        }
    }

    /// The spill slot that an instruction accesses in this direction.
    pub(super) fn spill_slot(&self, id: InstrId, direction: MemFlags) -> Option<StackSlot> {
        let function = self.allocated;
        let is_new = |slot: StackSlot| {
            slot.index() >= self.original.stack_objects().len()
                && function[slot].kind == StackKind::SpillSlot
        };
        let is_accessed = |slot| {
            let mut accesses = function.memory(function[id].memory).iter();
            accesses.any(|access| {
                access.pointer == Pointer::Stack(slot) && access.flags.contains(direction)
            })
        };
        function.operands(id).iter().find_map(|operand| match *operand {
            Operand::Stack(slot) if is_new(slot) && is_accessed(slot) => Some(slot),
            _ => None,
        })
    }

    /// The inputs or outputs of an allocated instruction, in order.
    pub(super) fn holders(
        &self,
        id: InstrId,
        defs: bool,
    ) -> SmallVec<[(Holder, Option<RegOperand>); 8]> {
        let slot = self.spill_slot(id, if defs { MemFlags::STORE } else { MemFlags::LOAD });
        let holder = |operand: &Operand| match *operand {
            Operand::Reg(reg) if reg.is_def() == defs => {
                Some((Holder::Register(reg.reg.phys()?), Some(reg)))
            }
            Operand::Stack(own) if Some(own) == slot => Some((Holder::Slot(own), None)),
            _ => None,
        };
        self.allocated.operands(id).iter().filter_map(holder).collect()
    }

    /// Proves that an instruction which is in both functions reads the same in both.
    pub(super) fn find_inputs(
        &mut self,
        id: InstrId,
        time: Time,
        prover: &mut Prover<'_>,
    ) -> Result<(), Error> {
        let original = self.original;
        // A tied `$noreg` gets the register of its def, and so has a place among the inputs.
        let is_input =
            |o: &&RegOperand| !o.is_def() && (!o.reg.is_none() || o.tied_def().is_some());
        let mut inputs: SmallVec<[_; 8]> =
            original.operands(id).iter().filter_map(Operand::as_reg).filter(is_input).collect();
        let mut prove = |inputs: &[_]| {
            let claims = self.claims(id, time, inputs).map_err(|input| (input, Flaw::Elsewhere))?;
            prover.prove(&claims)
        };
        let Err((input, mut flaw)) = prove(&inputs) else { return Ok(()) };
        let mut missing = inputs[input].reg;
        if inputs.len() >= 2 && original.descriptor(id).flags().contains(OpcodeFlags::COMMUTABLE) {
            inputs.swap(0, 1);
            match prove(&inputs) {
                Ok(()) => return Ok(()),
                Err((input, Flaw::Overwritten)) => {
                    (missing, flaw) = (inputs[input].reg, Flaw::Overwritten)
                }
                Err((_, Flaw::Elsewhere)) => {}
            }
        }
        let violation = match flaw {
            Flaw::Elsewhere => Violation::WrongInput,
            Flaw::Overwritten => Violation::SlotOverwritten,
        };
        Err(self.wrong(id, violation(original.reg_text(missing))))
    }

    /// The claims, each with the position of its input; or an input whose operand cannot hold it.
    fn claims(
        &mut self,
        id: InstrId,
        time: Time,
        inputs: &[&RegOperand],
    ) -> Result<SmallVec<[(Claim, usize); 24]>, usize> {
        let machine = self.original.machine();
        let is_early = |(_, def): &(Holder, Option<RegOperand>)| {
            def.is_some_and(|def| def.flags.contains(RegFlags::EARLY_CLOBBER))
        };
        let early: SmallVec<[_; 2]> = self
            .holders(id, true)
            .into_iter()
            .filter(is_early)
            .filter_map(|(_, def)| def?.reg.phys())
            .collect();
        let (mut holders, mut claims) = (self.holders(id, false).into_iter(), SmallVec::new());
        for (position, &input) in inputs.iter().enumerate() {
            let (holder, operand) = holders.next().ok_or(position)?;
            let names = self.names.of(self.original, input);
            let mut places = self.places(holder, names.len());
            if matches!(holder, Holder::Register(reg) if machine.is_constant(reg)) {
                places = adapt(&places, names.len());
            }
            let read = operand
                .filter(|operand| operand.tied_def().is_none() && operand.reads())
                .and_then(|operand| operand.reg.phys());
            let is_overwritten = read.is_some_and(|read| {
                input.reg.virt().is_some() && early.iter().any(|&def| machine.overlaps(def, read))
            });
            if places.len() < names.len() || is_overwritten {
                return Err(position);
            }
            // A physical register need only be defined in the parts that have no parts.
            let matters = |&name: &Name| !matches!(name, Name::Physical(cell) if machine.sub_registers(cell).next().is_some());
            for (name, place) in names.into_iter().zip(places) {
                claims.extend(
                    name.filter(matters).map(|name| (Claim { place, name, time }, position)),
                );
            }
        }
        Ok(claims)
    }
}
