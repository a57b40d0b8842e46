//! `PHI`s. They come before all DAGs, since debug references can name them from any block.

use dagmir_dag::{Error, ErrorKind, Phi};
use dagmir_mir::machine::{Opcode, TargetFlags};
use dagmir_mir::{BlockId, Instr, Operand, Predecessors};

use crate::Result;
use crate::emission::Emission;
use crate::small::reset;

impl Emission<'_> {
    /// Checks that each has an input from every predecessor, and from no other block.
    pub(crate) fn check_phis(&mut self) -> Result {
        let phis = &self.dag.frame().phis;
        if phis.is_empty() {
            return Ok(());
        }
        reset(&mut self.buffers.phi_marks, self.out.block_count());
        let (predecessors, mut last) = (Predecessors::new(self.dag.shell()), None);
        for (phi, serial) in phis.iter().zip(1..) {
            // A block's PHIs mostly name its predecessors in the same order.
            let is_like_last = last.replace(phi).is_some_and(|last: &Phi| {
                last.block == phi.block
                    && last.inputs.len() == phi.inputs.len()
                    && last.inputs.iter().zip(&phi.inputs).all(|(one, other)| one.1 == other.1)
            });
            if !is_like_last
                && let Some(why) = self.complaint(phi, predecessors.of(phi.block), serial)
                && self.must_verify()
            {
                return Err(Error::at_phi(self.dag, phi, ErrorKind::BadPhi(why)));
            }
        }
        Ok(())
    }

    pub(crate) fn add_phis(&mut self) {
        for phi in &self.dag.frame().phis {
            let mut operands = self.out.add_operands(&[Operand::def(phi.result)]);
            for &(reg, from) in &phi.inputs {
                let input = [Operand::read(reg), Operand::Block(from, TargetFlags::default())];
                operands = operands.through(self.out.add_operands(&input));
            }
            self.block = phi.block;
            let instr = self
                .out
                .append_drafted(phi.block, operands, || Instr::at(Opcode::PHI, phi.debug_location));
            self.note_def(phi.result.into(), instr);
        }
    }

    /// What is wrong with the inputs of the `serial`th `PHI`, counted from 1.
    fn complaint(&mut self, phi: &Phi, predecessors: &[BlockId], serial: usize) -> Option<String> {
        let (marks, function) = (&mut self.buffers.phi_marks, &self.out);
        if let (&[(_, a), (_, b)], &[c, d]) = (&*phi.inputs, predecessors)
            && (a.min(b), a.max(b)) == (c.min(d), c.max(d))
        {
            return None;
        }
        let (expected, found) = (2 * serial, 2 * serial + 1);
        predecessors.iter().for_each(|from| marks[from.index()] = expected);
        for &(_, from) in &phi.inputs {
            if std::mem::replace(&mut marks[from.index()], found) < expected {
                return Some(format!("`bb.{}` is not a predecessor", function[from].number));
            }
        }
        let &missing = predecessors.iter().find(|from| marks[from.index()] != found)?;
        Some(format!("this `PHI` has no input from `bb.{}`", function[missing].number))
    }
}
