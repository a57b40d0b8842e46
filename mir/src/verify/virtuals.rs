//! Whether each read of a virtual register finds a value.
//!
//! One pass settles what each block can settle alone. A read that is left over is followed
//! backwards along every path, to a block that says something about its register. In SSA form,
//! dominance answers at once for a register that is never marked `killed` or `dead`.

use super::{FaultKind, Verifier};
use crate::{BlockId, Cfg, Dominators, InstrId, Operand, Properties, RegFlags, VReg};

/// What the last mention of a register in a block leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Defined,
    Ended,
}

/// A read whose value comes from the end of `from`, or else from before its own block.
struct Exposed {
    reg: VReg,
    id: InstrId,
    position: usize,
    from: Option<BlockId>,
}

#[derive(Default)]
struct Summary {
    def_counts: Vec<u32>,
    exposed: Vec<Exposed>,
    /// The state in which a block leaves a register, in rising order of registers.
    exits: Vec<(VReg, BlockId, State)>,
}

impl Verifier<'_> {
    pub(super) fn virtual_registers(&mut self, cfg: &Cfg) {
        let function = self.function;
        let Summary { def_counts, mut exposed, mut exits } = self.summarise();
        if exposed.is_empty() {
            return;
        }
        exposed.sort_by_key(|read| read.reg);
        exits.sort_by_key(|&(reg, ..)| reg);
        let dominators = Dominators::new(cfg);
        let mut walk = Walk { cfg, marks: vec![None; function.block_count()], pending: Vec::new() };
        for reads in exposed.chunk_by(|a, b| a.reg == b.reg) {
            let reg = reads[0].reg;
            let exits = &exits[exits.partition_point(|exit| exit.0 < reg)..];
            let exits = &exits[..exits.partition_point(|exit| exit.0 == reg)];
            exits
                .iter()
                .for_each(|&(_, block, state)| walk.marks[block.index()] = Some((reg, state)));
            for read in reads {
                let Some(block) = function[read.id].block() else { continue };
                let kind = match (exits, read.from) {
                    _ if def_counts[reg.index()] == 0 => Some(FaultKind::NoDef as fn(_) -> _),
                    _ if !cfg.is_reachable(read.from.unwrap_or(block)) => None,
                    (&[(_, def, State::Defined)], from) => {
                        let is_above = (from.is_some() || def != block)
                            && dominators.dominates(def, from.unwrap_or(block));
                        (!is_above).then_some(FaultKind::NotDominated as fn(_) -> _)
                    }
                    (_, from) => walk.obstacle(reg, block, from),
                };
                if let Some(kind) = kind {
                    self.fault(read.id, read.position, kind(self.function.reg_text(reg)));
                }
            }
        }
    }

    fn summarise(&mut self) -> Summary {
        let function = self.function;
        let is_ssa = function.properties.contains(Properties::SSA);
        // Only a function that tracks liveness vouches for its marks.
        let ends = match function.properties.contains(Properties::TRACKS_LIVENESS) {
            true => RegFlags::KILL | RegFlags::DEAD,
            false => RegFlags::empty(),
        };
        let mut summary =
            Summary { def_counts: vec![0; function.vregs.len()], ..Summary::default() };
        // For each register, the place of its latest entry in `exits`.
        let mut latest = vec![usize::MAX; function.vregs.len()];
        let mut changes = Vec::new();
        for &block in function.layout() {
            let first_exit = summary.exits.len();
            for id in function.bundles(block).filter(|&id| !function[id].is_debug()) {
                for id in function
                    .bundle(id)
                    .filter(|&id| function[id].opcode != crate::machine::Opcode::BUNDLE)
                {
                    for (position, operand) in self.registers(id) {
                        let Some(reg) = operand.reg.virt() else { continue };
                        let exit = summary.exits.get(latest[reg.index()]);
                        let state = exit.filter(|_| latest[reg.index()] >= first_exit).map(|e| e.2);
                        let is_phi = function[id].is_phi();
                        let next = function.operands(id).get(position + 1).filter(|_| is_phi);
                        match (next.and_then(Operand::as_block), state) {
                            _ if !operand.reads() => {}
                            (None, Some(State::Defined)) => {}
                            (None, Some(State::Ended)) => {
                                self.fault(
                                    id,
                                    position,
                                    FaultKind::ReadAfterEnd(self.function.reg_text(reg)),
                                );
                            }
                            (from, _) => summary.exposed.push(Exposed { reg, id, position, from }),
                        }
                        if operand.is_def() {
                            summary.def_counts[reg.index()] += 1;
                            if is_ssa
                                && (summary.def_counts[reg.index()] > 1 || operand.sub.is_some())
                            {
                                self.fault(
                                    id,
                                    position,
                                    FaultKind::SecondDef(self.function.reg_text(reg)),
                                );
                            }
                            let is_dead = (operand.flags & ends).contains(RegFlags::DEAD);
                            changes.push((
                                true,
                                reg,
                                if is_dead { State::Ended } else { State::Defined },
                            ));
                        } else if (operand.flags & ends).contains(RegFlags::KILL)
                            && operand.reads()
                            && !is_phi
                        {
                            changes.push((false, reg, State::Ended));
                        }
                    }
                }
                // Defs come after kills, and a live def outweighs a dead one.
                changes.sort_by_key(|&(is_def, _, state)| (is_def, state == State::Defined));
                for (_, reg, state) in changes.drain(..) {
                    if !(first_exit..summary.exits.len()).contains(&latest[reg.index()]) {
                        latest[reg.index()] = summary.exits.len();
                        summary.exits.push((reg, block, state));
                    }
                    summary.exits[latest[reg.index()]].2 = state;
                }
            }
        }
        summary
    }
}

struct Walk<'c> {
    cfg: &'c Cfg,
    /// What is known of the current register at the end of each block.
    marks: Vec<Option<(VReg, State)>>,
    pending: Vec<BlockId>,
}

impl Walk<'_> {
    /// Blocks count as defining once they are visited, so each fault is found from one read only.
    fn obstacle(
        &mut self,
        reg: VReg,
        block: BlockId,
        from: Option<BlockId>,
    ) -> Option<fn(String) -> FaultKind> {
        let mut found: Option<fn(String) -> FaultKind> = None;
        let mut entered = from.is_none().then_some(block);
        self.pending.extend(from);
        loop {
            if let Some(block) = entered.take() {
                if self.cfg.rank(block) == Some(0) {
                    found = found.or(Some(FaultKind::NotDominated));
                }
                let predecessors = self.cfg.predecessors(block).iter();
                self.pending.extend(predecessors.filter(|&&from| self.cfg.is_reachable(from)));
            }
            let Some(block) = self.pending.pop() else { return found };
            match self.marks[block.index()].filter(|mark| mark.0 == reg) {
                Some((_, State::Defined)) => {}
                Some((_, State::Ended)) => found = Some(FaultKind::ReadAfterEnd),
                None => {
                    self.marks[block.index()] = Some((reg, State::Defined));
                    entered = Some(block);
                }
            }
        }
    }
}
