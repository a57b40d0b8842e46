//! Checks that a graph is in SSA form.

use dagmir_mir::BlockId;

use super::sweep::DistantReads;
use super::{Graph, Place};
use crate::{Error, ErrorKind, NodeId, Operand, Site, ValueId};

impl Graph {
    /// Checks that each value is there wherever it is read, and that each `PHI` is fed once by each
    /// predecessor of its block.
    pub fn verify(&self) -> Result<(), Error> {
        self.verify_phis()?;
        // By node, the block in which its values have last been found to be there.
        let mut known_in = vec![None; self.links.len()];
        for &block in &self.order {
            for id in self.nodes(block) {
                for operand in self.store.operands(&self.store[id]) {
                    let Operand::Value(value) = *operand else { continue };
                    let value = self.resolve(value);
                    let known = &mut known_in[self.store[value].node.index()];
                    if known.replace(block) != Some(block) {
                        self.check_unseen(value, block).map_err(|kind| self.error_at(id, kind))?;
                    }
                }
                known_in[id.index()] = Some(block);
            }
        }
        Ok(())
    }

    /// The same for a graph that has just been built, and has these distant reads.
    pub(crate) fn verify_reads(&self, reads: &DistantReads) -> Result<(), Error> {
        let is_sound = |&(reader, value): &(NodeId, ValueId)| {
            let block = self.block_of(reader);
            self.home_of(value) != block && self.reaches(value, block)
        };
        if reads.iter().all(is_sound) { self.verify_phis() } else { self.verify() }
    }

    /// Checks a value that no earlier node of `block` gives.
    #[inline]
    fn check_unseen(&self, value: ValueId, block: BlockId) -> Result<(), ErrorKind> {
        if self.home_of(value) == block && !self.is_register(value) {
            return Err(ErrorKind::UseBeforeProducer);
        }
        self.check_reaches(value, block)
    }

    fn verify_phis(&self) -> Result<(), Error> {
        let mut fed_by = vec![None; self.blocks.len()];
        for phi in &self.phis {
            for input in &phi.inputs {
                let fault = |kind| self.error_in(input.from, input.place, kind);
                if fed_by[input.from.index()].replace(phi.result) == Some(phi.result) {
                    return Err(fault(ErrorKind::BadPhi(
                        "this block feeds the same PHI twice".into(),
                    )));
                }
                self.check_reaches(self.resolve(input.value), input.from).map_err(fault)?;
            }
            let block = self.home_of(phi.result);
            let is_unfed = |from: &&BlockId| fed_by[from.index()] != Some(phi.result);
            if let Some(&from) = self.store.cfg().predecessors(block).iter().find(is_unfed) {
                let why = format!("`bb.{}` does not feed this PHI", self.shell()[from].number);
                let place = self.place_of(self.store[phi.result].node);
                return Err(self.error_in(block, place, ErrorKind::BadPhi(why)));
            }
        }
        Ok(())
    }

    /// Whether control cannot get to `block` without passing the block of `value`.
    #[inline]
    pub(super) fn reaches(&self, value: ValueId, block: BlockId) -> bool {
        let home = self.home_of(value);
        home == block
            || !self.store.cfg().is_reachable(block)
            || self.store.dominators().dominates(home, block)
    }

    fn check_reaches(&self, value: ValueId, block: BlockId) -> Result<(), ErrorKind> {
        if !self.is_register(value) && !self.is_linked(self.store[value].node) {
            return Err(ErrorKind::Invalid(
                "this reads the result of a node that was removed".into(),
            ));
        }
        if self.reaches(value, block) {
            return Ok(());
        }
        let home = self.shell()[self.home_of(value)].number;
        Err(ErrorKind::Invalid(format!(
            "a value of `bb.{home}` is used here, but control can get here without it: use a PHI"
        )))
    }

    /// An error that shows a line, or a call to the builder, that made no node.
    #[cold]
    pub(crate) fn error_in(&self, block: BlockId, place: Place, kind: ErrorKind) -> Error {
        let text = match (place.caller, place.line()) {
            (Some(_), None) => "this call",
            (Some(_), Some(_)) => "this line",
            (None, _) => "this PHI",
        };
        let site = Site { text: text.into(), line: place.line(), caller: place.caller };
        Error::in_function(self.shell(), Some(block), kind).showing(site)
    }
}

impl Place {
    pub(super) fn line(self) -> Option<usize> {
        (self.line > 0).then_some(self.line as usize)
    }
}
