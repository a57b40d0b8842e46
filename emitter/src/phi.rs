//! `PHI`s. They come before all DAGs, since debug references can name them from any block.

use dagmir_dag::{Error, ErrorKind, Phi};
use dagmir_mir::machine::{Opcode, TargetFlags};
use dagmir_mir::{self as mir, BlockId, Operand};

use crate::Result;
use crate::emission::{Emission, reset};

/// Every block's predecessors, as lists that are linked through one vector.
#[derive(Default)]
pub(crate) struct Predecessors {
    /// By block, its last edge.
    last: Vec<Option<u32>>,
    /// Where each edge comes from, and the edge before it into the same block.
    edges: Vec<(BlockId, Option<u32>)>,
    /// By block, twice the serial number of the `PHI` that last expected it, plus one once found.
    marks: Vec<usize>,
}

impl Predecessors {
    fn find(&mut self, function: &mir::Function) {
        reset(&mut self.last, function.block_count());
        reset(&mut self.marks, function.block_count());
        self.edges.clear();
        for &from in function.layout() {
            for successor in &function[from].successors {
                let earlier = self.last[successor.block.index()].replace(self.edges.len() as u32);
                self.edges.push((from, earlier));
            }
        }
    }

    /// What is wrong with the inputs of the `serial`th `PHI`, counted from 1.
    fn complaint(&mut self, function: &mir::Function, phi: &Phi, serial: usize) -> Option<String> {
        let Predecessors { last, edges, marks } = self;
        let edge = |edge: Option<u32>| Some(edges[edge? as usize]);
        let predecessors = || std::iter::successors(edge(last[phi.block.index()]), |at| edge(at.1));
        let (expected, found) = (2 * serial, 2 * serial + 1);
        predecessors().for_each(|(from, _)| marks[from.index()] = expected);
        for &(_, from) in &phi.inputs {
            if std::mem::replace(&mut marks[from.index()], found) < expected {
                return Some(format!("`bb.{}` is not a predecessor", function[from].number));
            }
        }
        let (missing, _) = predecessors().find(|(from, _)| marks[from.index()] != found)?;
        Some(format!("this `PHI` has no input from `bb.{}`", function[missing].number))
    }
}

impl<'a> Emission<'a> {
    pub(crate) fn phis(&mut self) -> Result {
        let phis = &self.dag.frame().phis;
        if !phis.is_empty() {
            self.buffers.predecessors.find(&self.out);
        }
        let mut operands = std::mem::take(&mut self.buffers.operands);
        let mut last = None;
        for (phi, serial) in phis.iter().zip(1..) {
            // A block's PHIs mostly name its predecessors in the same order.
            let blocks = |phi: &'a Phi| phi.inputs.iter().map(|&(_, from)| from).chain([phi.block]);
            let is_like_last = last.replace(phi).is_some_and(|last| blocks(last).eq(blocks(phi)));
            if !is_like_last
                && let Some(why) = self.buffers.predecessors.complaint(&self.out, phi, serial)
            {
                return Err(Error::at_phi(self.dag, phi, ErrorKind::BadPhi(why)));
            }
            operands.clear();
            operands.push(Operand::def(phi.result));
            for &(reg, from) in &phi.inputs {
                operands.extend([Operand::read(reg), Operand::Block(from, TargetFlags::default())]);
            }
            self.block = phi.block;
            self.append_def(Opcode::PHI, phi.debug_location, &operands);
        }
        self.buffers.operands = operands;
        Ok(())
    }
}
