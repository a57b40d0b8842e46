//! Keeps values safe for the second return of `setjmp` and its like.
//!
//! That return finds the preserved registers as the call left them, but the stack as it has since
//! become. So nothing may write the slot of a value that crosses the call. In such a function each
//! register has a slot of its own, which is written only at its defs. That leaves the registers
//! with a def that can follow the call: each crosses it in a copy, which only that call writes.

use std::sync::Arc;

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{
    BlockFlags, BlockId, Function, Instr, InstrId, Operand, Position, Properties, RegFlags, VReg,
};

use super::{class_of, is_side_entry, side_exit};
use crate::liveness::Flow;
use crate::registers::Registers;
use crate::{Error, ErrorKind, InstrPosition, LiveIntervals, LiveRange, SlotIndex, ValueDef};

/// The copies come to the calls in a loop times the values that change in it.
const MOST_COPIES: usize = 1_000_000;

/// An instruction that may return twice.
struct ReturnsTwice {
    id: InstrId,
    block: BlockId,
    /// Where the second return arrives.
    arrival: Position,
    /// A moment at which what it needs is live.
    needs: SlotIndex,
    /// Nothing earlier in the layout can follow it.
    horizon: SlotIndex,
    /// The least horizon of this and the later sites.
    least_horizon: SlotIndex,
}

pub(crate) fn protect_returns_twice(
    function: &mut Function,
    registers: &Registers<'_>,
    flow: &Arc<Flow>,
) -> Result<(), Error> {
    if function.layout().iter().any(|&block| builtin_setjmp(function, flow, block).is_some()) {
        function.properties |= Properties::RETURNS_TWICE;
    }
    if !function.properties.contains(Properties::RETURNS_TWICE) {
        return Ok(());
    }
    let (live, _) = LiveIntervals::with_occurrences(function, flow.clone(), |_| true)?;
    let (sites, mut copies) = (sites(function, flow, &live), Vec::new());
    for (reg, interval) in live.iter() {
        let Some(last_def) = last_stored_def(function, registers, &live, reg) else { continue };
        for segment in interval.range.segments() {
            let later = sites[sites.partition_point(|site| site.needs < segment.start)..].iter();
            let inside =
                later.take_while(|site| site.needs < segment.end && site.least_horizon < last_def);
            let exposed = inside.filter(|site| site.horizon < last_def);
            let is_result =
                |site: &ReturnsTwice| live.indexes().instr_at(segment.start) == Some(site.id);
            copies.extend(exposed.filter(|site| !is_result(site)).map(|site| (site, reg)));
        }
        if copies.len() > MOST_COPIES {
            let kind =
                ErrorKind::TooLarge("copies around calls that may return twice", MOST_COPIES);
            return Err(Error::new(function, None, kind));
        }
    }
    for (site, reg) in copies {
        // A landing pad takes the register as it is at the call, so there it must stay live.
        let stays = enters_pad(function, &live, site, &live[reg].range)
            .then(|| Operand::reg(reg, RegFlags::IMPLICIT));
        let (copy, like) =
            (function.vregs.create(function.vregs.class(reg)), Instr::new(Opcode::COPY));
        function.insert(Position::Before(site.id), like, &[Operand::def(copy), Operand::read(reg)]);
        let back: Vec<_> =
            [Operand::def(reg), Operand::read(copy)].into_iter().chain(stays).collect();
        function.insert(site.arrival, like, &back);
    }
    Ok(())
}

/// Where the second return arrives, if this is the terminator that LLVM makes of `__builtin_setjmp`.
pub(crate) fn resumptions(function: &Function, id: InstrId) -> impl Iterator<Item = BlockId> {
    let operands = function.operands(id);
    let is_setjmp = function.descriptor(id).flags().contains(OpcodeFlags::TERMINATOR)
        && operands.iter().any(Operand::is_reg_mask);
    operands.iter().filter_map(Operand::as_block).take_while(move |_| is_setjmp)
}

/// The terminator whose second return arrives at `block`.
fn builtin_setjmp(function: &Function, flow: &Flow, block: BlockId) -> Option<InstrId> {
    let is_taken = function[block].flags.contains(BlockFlags::ADDRESS_TAKEN);
    let sources = is_taken.then(|| flow.cfg.predecessors(block))?;
    let mut terminators = sources.iter().filter_map(|&from| function.first_terminator(from));
    terminators.find(|&id| resumptions(function, id).any(|to| to == block))
}

/// The sites in the order of their `needs`.
fn sites(function: &Function, flow: &Flow, live: &LiveIntervals) -> Vec<ReturnsTwice> {
    let start = |block| live.indexes().of_block(block).start;
    // For each block, the start of the first in the layout that can follow it.
    let (mut earliest, mut pending) = (vec![None; function.block_count()], Vec::<BlockId>::new());
    for &target in function.layout() {
        pending.extend(flow.cfg.predecessors(target));
        while let Some(block) = pending.pop() {
            if earliest[block.index()].is_none() {
                earliest[block.index()] = Some(start(target));
                pending.extend(flow.cfg.predecessors(block));
            }
        }
    }
    let site = |id: InstrId, arrival, needs: Option<SlotIndex>| {
        let (block, own) =
            (function[id].block()?, live.indexes().of(id)?.at(InstrPosition::Register));
        let horizon = earliest[block.index()].map_or(own, |earliest| own.min(earliest));
        let needs = needs.unwrap_or(own);
        Some(ReturnsTwice { id, block, arrival, needs, horizon, least_horizon: horizon })
    };
    let returns = |&id: &InstrId| {
        function.descriptor(id).flags() & (OpcodeFlags::CALL | OpcodeFlags::TERMINATOR)
            == OpcodeFlags::CALL
    };
    let mut sites = Vec::new();
    for &block in function.layout() {
        let builtin = builtin_setjmp(function, flow, block);
        sites.extend(
            builtin.and_then(|id| site(id, function.after_phis(block), Some(start(block)))),
        );
        let calls = function.instrs(block).filter(returns);
        sites.extend(calls.filter_map(|id| site(id, Position::After(id), None)));
    }
    for at in (1..sites.len()).rev() {
        sites[at - 1].least_horizon = sites[at - 1].horizon.min(sites[at].least_horizon);
    }
    sites
}

/// The last def of `reg` in the layout, unless the register never goes to memory.
fn last_stored_def(
    function: &Function,
    registers: &Registers<'_>,
    live: &LiveIntervals,
    reg: VReg,
) -> Option<SlotIndex> {
    let values = live[reg].range.values();
    let is_constant =
        matches!(values, [value] if registers.remat_def(function, live, *value).is_some());
    let defs = values.iter().filter(|value| matches!(value, ValueDef::Def(_)));
    let last = defs.filter_map(|value| value.start()).max();
    last.filter(|_| !is_constant && registers.is_spillable(class_of(function, reg)))
}

fn enters_pad(
    function: &Function,
    live: &LiveIntervals,
    site: &ReturnsTwice,
    range: &LiveRange,
) -> bool {
    let mut pads = function[site.block].successors.iter().map(|edge| edge.block);
    let needs = |pad| range.value_at(live.indexes().of_block(pad).start).is_some();
    pads.any(|to| is_side_entry(function, to) && needs(to))
        && side_exit(function, site.block) == Some(site.id)
}
