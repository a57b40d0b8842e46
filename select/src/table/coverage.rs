//! What a table can select at all, which is how a target says which operations it has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dagmir_mir::Type;
use dagmir_mir::machine::{Opcode, Subtarget};

use super::Table;
use super::op::{Op, Record};

impl Table {
    /// Whether some rule is for this opcode and this type of first result, or of first operand if
    /// there is no result, on this processor. It may still ask more of the other operands.
    pub fn has_rule(&self, subtarget: &Subtarget, opcode: Opcode, ty: Type) -> bool {
        let (steps, first) = (&self.main().steps, Record::ROOT.operand(0));
        // Steps only lead forwards, so in this order none is looked at twice.
        let mut pending =
            BinaryHeap::from_iter(self.entries.get(opcode.index()).copied().map(Reverse));
        while let Some(Reverse(position)) = pending.pop() {
            let Some(step) = steps.get(position as usize) else { break };
            if pending.peek() == Some(&Reverse(position)) {
                continue;
            }
            let decided =
                |holds: bool| vec![if holds != step.is_negated { step.next } else { step.fail }];
            let next = match &step.op {
                Op::Accept { .. } => return true,
                Op::Feature { feature } => decided(subtarget.has(*feature)),
                Op::Opcode { node: Record::ROOT, opcode: wanted } => decided(*wanted == opcode),
                Op::Type { at, types } if *at == first => decided(types.contains(ty)),
                Op::SwitchOpcode { node, cases } => {
                    let open =
                        cases.iter().filter(|case| *node != Record::ROOT || case.0 == opcode);
                    open.map(|case| case.1.0).chain([step.fail]).collect()
                }
                Op::SwitchType { at, cases } => {
                    let open = cases.iter().filter(|case| *at != first || case.0.contains(ty));
                    open.map(|case| case.1.0).chain([step.fail]).collect()
                }
                Op::Try { .. } => vec![step.next],
                _ => vec![step.next, step.fail],
            };
            pending.extend(next.into_iter().map(Reverse));
        }
        false
    }
}
