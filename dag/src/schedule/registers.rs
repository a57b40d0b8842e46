//! The values that stay in physical registers, and the units that would overwrite them.

use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{self as mir, AsmGroup, AsmRole};
use smallvec::SmallVec;

use super::{Pass, UnitId};
use crate::{Node, Op, Operand, ValueId};

pub(super) type LiveSet = SmallVec<[Live; 2]>;

/// A value that has a reader placed, and not yet its producer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Live {
    pub(super) reg: PhysReg,
    pub(super) value: ValueId,
    pub(super) producer: UnitId,
    /// How many units had been placed before that reader.
    pub(super) since: usize,
}

impl Pass<'_> {
    /// The physical register that a `CopyToReg` fills.
    #[inline]
    pub(super) fn filled_register(&self, node: &Node) -> Option<PhysReg> {
        self.pools.operands_of(node).first()?.as_reg()?.phys()
    }

    /// The value that `node` expects to find still in the register in which it was produced.
    #[inline]
    pub(super) fn held_input(&self, node: &Node) -> Option<(PhysReg, ValueId)> {
        let (Op::CopyToReg, &[to, Operand::Value(value)]) = (node.op, self.pools.operands_of(node))
        else {
            return None;
        };
        let (reg, info) = (to.as_reg()?.phys()?, self.pools.values[value.index()]);
        let producer = &self.pools.nodes[info.node.index()];
        let produced_in = match producer.op {
            Op::Instr(opcode) => {
                let descriptor = self.machine.descriptor(opcode);
                let position = value.index() - producer.result(0)?.index();
                *descriptor.implicit_defs().get(position.checked_sub(descriptor.def_count())?)?
            }
            _ => self.filled_register(producer)?,
        };
        let class = (produced_in == reg).then(|| self.machine.minimal_class(reg, Some(info.ty)))?;
        self.machine.is_uncopyable(class?).then_some((reg, value))
    }

    /// Ends the live ranges that `unit` starts, and starts those that it ends.
    pub(super) fn update_live(&mut self, unit: UnitId) {
        let before = self.state.live.len();
        self.state.live.retain(|live| live.producer != unit);
        if self.state.live.len() < before {
            self.state.repairs.final_placements = self.state.placed.len() + 1;
            self.reconsider_set_aside();
        }
        for (_, node) in self.members(unit) {
            let Some((reg, value)) = self.held_input(node) else { continue };
            let producer = self.unit_of(self.pools.values[value.index()].node);
            if producer != unit && self.state.live.iter().all(|live| live.value != value) {
                self.state.live.push(Live { reg, value, producer, since: self.state.placed.len() });
            }
        }
    }

    /// The position in the live set of a value that `unit` would destroy.
    #[inline]
    pub(super) fn conflict_of(&self, unit: UnitId) -> Option<usize> {
        self.state.live.iter().position(|live| {
            live.producer != unit && self.members(unit).any(|(_, node)| self.overwrites(node, live))
        })
    }

    fn overwrites(&self, node: &Node, live: &Live) -> bool {
        let (machine, operands) = (self.machine, self.pools.operands_of(node));
        let overlaps = |operand: &Operand| {
            let reg = operand.as_reg().and_then(|reg| reg.phys());
            reg.is_some_and(|reg| machine.overlaps(reg, live.reg))
        };
        let opcode = match (node.op, operands) {
            (Op::Instr(opcode), _) => opcode,
            (Op::CopyToReg, [to, from]) => {
                return overlaps(to) && from.as_value() != Some(live.value);
            }
            // What it reads was put there by something before it, so that has to be in the way.
            (Op::CopyFromReg, [from]) => return overlaps(from),
            _ => return false,
        };
        if mir::Instr::new(opcode).is_inline_asm() {
            return asm_outputs(operands).any(overlaps);
        }
        let descriptor = machine.descriptor(opcode);
        let is_masked = |operand: &Operand| matches!(operand, Operand::Leaf(leaf) if self.shell.mask_clobbers(leaf, live.reg));
        let optional_defs = || {
            let slots =
                descriptor.operands().iter().skip(node.result_count().min(descriptor.def_count()));
            operands
                .iter()
                .zip(slots)
                .filter(|(_, slot)| slot.is_optional_def())
                .map(|(def, _)| def)
        };
        descriptor.implicit_defs().iter().any(|&def| machine.overlaps(def, live.reg))
            || operands.iter().any(is_masked)
            || descriptor.flags().contains(OpcodeFlags::OPTIONAL_DEF)
                && optional_defs().any(overlaps)
    }
}

/// The operands of inline assembly that it writes.
fn asm_outputs(operands: &[Operand]) -> impl Iterator<Item = &Operand> {
    let group_at =
        |at: usize| Some((at + 1, AsmGroup::from(operands.get(at)?.as_integer()? as u32)));
    // The first integer holds the options.
    let options = operands.iter().position(|operand| operand.as_integer().is_some());
    let first = options.and_then(|at| group_at(at + 1));
    std::iter::successors(first, move |&(start, group)| group_at(start + group.len()))
        .filter(|(_, group)| {
            matches!(group.role(), Some(AsmRole::Def | AsmRole::EarlyDef | AsmRole::Clobber))
        })
        .flat_map(|(start, group)| operands.iter().skip(start).take(group.len()))
}
