//! PHIs as copies.
//!
//! Each PHI gets a register of its own, which every predecessor writes and only the start of the
//! PHI's block reads. No copy can then overwrite a value that another still needs, so PHIs that
//! swap values, and those whose old value outlives the edge, need no special care. The coalescer
//! removes the copies that turn out to be needless.

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{BlockId, Cfg, Instr, InstrId, Operand, Position, RegFlags, RegOperand};
use rustc_hash::FxHashMap;

use super::{Lowering, Origin, SplitEdges, is_side_entry, last_of_preamble, side_exit};
use crate::{Error, ErrorKind};

impl Lowering<'_> {
    pub(super) fn lower_phis(&mut self, cfg: &Cfg) -> Result<SplitEdges, Error> {
        let phis = std::mem::take(&mut self.phis);
        let mut edges = SplitEdges::default();
        let mut splits = FxHashMap::default();
        let blocks: Vec<_> = phis.iter().filter_map(|&phi| self.function[phi].block()).collect();
        let mut rest = &phis[..];
        for same in blocks.chunk_by(|a, b| a == b) {
            let (block, own) = (same[0], rest.split_off(..same.len()).unwrap_or_default());
            splits.clear();
            for &phi in own {
                for (source, from) in self.inputs(phi, cfg) {
                    if self.deserves_detour(cfg, &source, from, block)
                        && !splits.contains_key(&from)
                    {
                        let split = edges.split(self.function, self.registers.hooks, from, block);
                        splits.insert(from, split.unwrap_or(from));
                    }
                }
            }
            let mut last = last_of_preamble(self.function, block).unwrap_or(own[0]);
            for &phi in own {
                let def = self.resolved(self.register(phi, 0));
                let carrier = self.function.vregs.create(def.reg.virt().map(|reg| self.class(reg)));
                let (location, number) =
                    (self.function[phi].debug_location, self.function[phi].number);
                let operands = [Operand::Reg(def), Operand::read(carrier)];
                last = self.function.insert(
                    Position::After(last),
                    Instr::at(Opcode::COPY, location),
                    &operands,
                );
                if let Some(number) = number {
                    let operands =
                        [Operand::reg(def.reg, RegFlags::DEBUG), Operand::Imm(number.get().into())];
                    last = self.function.insert(
                        Position::After(last),
                        Instr::new(Opcode::DBG_PHI),
                        &operands,
                    );
                }
                for (source, from) in self.inputs(phi, cfg) {
                    let at =
                        self.exit(&source, splits.get(&from).copied().unwrap_or(from), block)?;
                    self.copy(at, RegOperand::new(carrier, RegFlags::DEF), source, None);
                }
            }
        }
        phis.into_iter().for_each(|phi| self.function.remove(phi));
        edges.lay_out(self.function);
        Ok(edges)
    }

    fn inputs(&self, phi: InstrId, cfg: &Cfg) -> smallvec::SmallVec<[(RegOperand, BlockId); 4]> {
        let pairs = self.function.operands(phi)[1..].chunks_exact(2);
        let inputs =
            pairs.filter_map(|pair| Some((self.resolved(*pair[0].as_reg()?), pair[1].as_block()?)));
        inputs.filter(|&(_, from)| cfg.is_reachable(from)).collect()
    }

    /// A copy before a branch also runs on the other paths, and needs a register there. That is
    /// harmless if the value is made right there, and cheaper than a jump if the edge is a loop's.
    fn deserves_detour(&self, cfg: &Cfg, source: &RegOperand, from: BlockId, to: BlockId) -> bool {
        let comes_from_afar = match self.origin(source) {
            Origin::Def(def) => {
                self.function[def].block() != Some(from) || self.function[def].is_phi()
            }
            origin => origin == Origin::Unknown,
        };
        comes_from_afar && self.function[from].successors.len() > 1 && cfg.rank(from) < cfg.rank(to)
    }

    /// The last place in `from` that control passes on its way to `to`.
    fn exit(&self, source: &RegOperand, from: BlockId, to: BlockId) -> Result<Position, Error> {
        let function = &*self.function;
        let def = match self.origin(source) {
            Origin::Def(def) if function[def].block() == Some(from) => Some(def),
            _ => None,
        };
        let side_exit = is_side_entry(function, to).then(|| side_exit(function, from)).flatten();
        let is_late = |def: InstrId| {
            function.descriptor(def).flags().contains(OpcodeFlags::TERMINATOR)
                || side_exit == Some(def)
        };
        if def.is_some_and(is_late) {
            let why = "a PHI reads the result of the very instruction that leaves the block";
            return Err(Error::new(function, def, ErrorKind::Unsupported(why)));
        }
        let Some(call) = side_exit else { return Ok(function.before_terminators(from)) };
        // A value that is made after the call only serves the ordinary way to the same block.
        let mut after = std::iter::successors(function[call].next(), |&id| function[id].next());
        if !after.any(|id| Some(id) == def) {
            Ok(Position::Before(call))
        } else if function.operands(call).iter().any(|it| it.as_block() == Some(to)) {
            let why = "a PHI reads this result, though inline assembly can jump there before it";
            Err(Error::new(function, def, ErrorKind::Unsupported(why)))
        } else {
            Ok(function.before_terminators(from))
        }
    }
}
