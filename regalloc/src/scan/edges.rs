//! The moves that make each edge agree with the block that it leads to, and where they go.

use dagmir_mir::{Function, InstrId, JumpTableId, Operand};
use smallvec::SmallVec;

use super::code::*;
use super::pregs::{NO_PREG, PRegSet, bit};
use crate::Hooks;
use crate::lower::branches_directly;

pub(super) fn find_moves(code: &mut Code) -> Option<()> {
    for rank in 0..code.blocks.len() as Rank {
        if code.block(rank).is_join() {
            moves_into(code, rank)?;
        }
    }
    Some(())
}

fn moves_into(code: &mut Code, rank: Rank) -> Option<()> {
    let (Block { live_in, entry, phis, incoming, is_pad, .. }, mark) =
        (*code.block(rank), code.new_mark());
    for &(value, _) in &code.distances[live_in.range()] {
        let value = &mut code.values[value as usize];
        (value.mark, value.entry_preg, value.is_dirty) = (mark, NO_PREG, false);
    }
    for &Resident { value, preg, is_clean } in &code.residents[entry.range()] {
        let value = &mut code.values[value as usize];
        (value.entry_preg, value.is_dirty) = (preg, !is_clean);
    }
    for place in incoming.range() {
        let (id, first, seen) = (code.incoming[place] as usize, code.moves.len(), code.new_mark());
        let edge = code.edges[id];
        let mut served = 0;
        for &source in &code.residents[edge.exit.range()] {
            let value = &mut code.values[source.value as usize];
            (value.seen, value.seen_in, value.was_clean) = (seen, source.preg, source.is_clean);
            if value.mark != mark {
                continue;
            }
            served |= bit(value.entry_preg);
            if value.entry_preg != NO_PREG && value.entry_preg != source.preg {
                code.moves.push(Move { source, value: source.value, to: value.entry_preg });
            }
            if !value.is_dirty && !source.is_clean {
                value.count_store(if is_pad {
                    code.blocks[edge.from as usize].frequency
                } else {
                    edge.frequency
                });
                code.moves.push(Move { source, value: source.value, to: NO_PREG });
            }
        }
        let absent = |value| Resident { value, preg: NO_PREG, is_clean: true };
        for &Resident { value, preg, .. } in &code.residents[entry.range()] {
            if served & bit(preg) == 0 && code[value].mark == mark {
                code.moves.push(Move { source: absent(value), value, to: preg });
            }
        }
        for phi in phis.range() {
            let (input, Phi { value, distance, preg, .. }) =
                (code.input(&edge, phi), code.phis[phi]);
            let own = &code[input];
            let source = match own.seen == seen && own.origin != Origin::CheapConstant {
                true => Resident { value: input, preg: own.seen_in, is_clean: own.was_clean },
                false => absent(input),
            };
            if distance != NEVER && (preg == NO_PREG || preg != source.preg) {
                code.moves.push(Move { source, value, to: preg });
            }
        }
        code.edges[id].moves = Slice::new(first, code.moves.len());
        if is_pad && !precede_invoke(code, &edge) {
            return None;
        }
    }
    Some(())
}

/// Whether all that a landing pad reads is there when the call unwinds.
fn precede_invoke(code: &Code, edge: &Edge) -> bool {
    let (from, to) = (code.block(edge.from), code.block(edge.to));
    let late = from.invoke.map_or(0, |step| code.steps[step as usize].time)..from.end;
    let live = code.distances[to.live_in.range()].iter().map(|&(value, _)| value);
    let mut all = live.chain(to.phis.range().map(|phi| code.input(edge, phi)));
    all.all(|value| {
        value == UNDEFINED || code[value].origin == Origin::Phi || !late.contains(&code[value].born)
    })
}

/// Whether a move to memory finds the slot as it should be, or has nothing to put there.
#[inline]
pub(super) fn is_in_slot(code: &Code, one: &Move) -> bool {
    let source = &code[one.source.value];
    one.source.value == UNDEFINED
        || source.slot == code[one.value].slot && (one.source.is_clean || source.is_stored_at_def)
}

/// The moves of an edge that do something which is needed.
#[inline]
pub(super) fn useful_moves<'a>(
    code: &'a Code,
    edge: &Edge,
) -> impl Iterator<Item = &'a Move> + use<'a> {
    let needed = code.block(edge.to).needed;
    code.moves[edge.moves.range()].iter().filter(move |one| match one.to {
        NO_PREG => !is_in_slot(code, one),
        preg => needed & bit(preg) != 0 && one.source.value != UNDEFINED,
    })
}

/// Finds the registers that are read before they are next written. A loop's header may have given one to
/// a value that each round evicts unread, and then the reload for the next round is needless.
pub(super) fn find_needed_pregs(code: &mut Code) {
    /// After so many passes, all that enters a cycle is taken as needed.
    const MOST_PASSES: usize = 6;
    for pass in 0.. {
        let mut has_changed = false;
        for rank in (0..code.blocks.len()).rev() {
            let (mut needed, edges) = (code.blocks[rank].exposed, code.blocks[rank].edges);
            for id in edges.range() {
                let edge = &code.edges[id];
                let mut before = code.block(edge.to).needed;
                if !edge.moves.range().is_empty() {
                    before &= code.moves[edge.moves.range()]
                        .iter()
                        .fold(!0, |set, one| set & !bit(one.to));
                    before |=
                        useful_moves(code, edge).fold(0, |set, one| set | bit(one.source.preg));
                    before &= !bit(NO_PREG);
                }
                needed |= before & !edge.written;
                code.edges[id].needed = before;
            }
            let block = &mut code.blocks[rank];
            needed |= if pass >= MOST_PASSES && block.is_reentered { block.entry_pregs } else { 0 };
            has_changed |= block.is_reentered && block.needed != needed;
            block.needed = needed;
        }
        if !has_changed {
            return;
        }
    }
}

/// Gives up if an edge has moves and no place for them.
pub(super) fn choose_sites(code: &mut Code, function: &Function, hooks: &dyn Hooks) -> Option<()> {
    let mut tables = None;
    for rank in 0..code.blocks.len() {
        let (Block { id, edges, frequency, .. }, mut has_moves_inside) = (code.blocks[rank], false);
        let mut is_direct = None;
        for own in edges.range() {
            let edge = code.edges[own];
            if edge.moves.range().is_empty() || code.block(edge.to).is_pad {
                continue;
            }
            let written = useful_moves(code, &edge).fold(0, |set, one| set | bit(one.to));
            if written == 0 {
                continue;
            }
            let others =
                edges.range().filter(|&it| it != own && !code.block(code.edges[it].to).is_pad);
            let others: SmallVec<[usize; 2]> = others.take(2).collect();
            let pinned: PRegSet =
                others.iter().fold(edge.pinned, |set, &it| set | code.edges[it].needed);
            // Moves before a branch run on both paths, which costs less than a jump on a likely one.
            let is_light = || {
                useful_moves(code, &edge)
                    .all(|one| code[one.source.value].origin == Origin::CheapConstant)
            };
            let is_harmless = others.is_empty()
                || others.len() == 1
                    && !has_moves_inside
                    && written & bit(NO_PREG) == 0
                    && (edge.frequency >= frequency / 2.0
                        || edge.frequency >= frequency / 4.0 && is_light());
            let to = code.block(edge.to).id;
            let site = if is_harmless && written & pinned == 0 {
                has_moves_inside = true;
                Site::Source
            } else if *is_direct.get_or_insert_with(|| branches_directly(function, id)) {
                hooks.jump(to).map(|_| Site::Split)?
            } else {
                let tables = tables.get_or_insert_with(|| trace_tables(code, function));
                hooks.jump(to).and(indirect_split(code, function, &edge, tables))?
            };
            (code.edges[own].site, code.edges[own].pinned) =
                (site, if site == Site::Source { pinned } else { 0 });
        }
    }
    Some(())
}

/// How a block ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dispatch {
    Direct,
    /// With a jump through a table that no other block uses.
    Table(JumpTableId),
    Unknown,
}

/// By block, how it ends, and how many [`Dispatch::Unknown`] lead to it.
struct IndirectJumps {
    dispatches: Vec<Dispatch>,
    unknown_sources: Vec<u32>,
}

fn indirect_split(
    code: &Code,
    function: &Function,
    edge: &Edge,
    tables: &IndirectJumps,
) -> Option<Site> {
    let (from, to) = (code.block(edge.from), code.block(edge.to));
    let last = function[from.id].last()?;
    function.first_terminator(from.id).filter(|&first| first == last)?;
    let unknown = tables.unknown_sources[edge.to as usize];
    if let Dispatch::Table(table) = tables.dispatches[edge.from as usize] {
        // A jump that could not be traced may go through the same table.
        return (unknown == 0).then_some(Site::IndirectSplit(Some(table)));
    }
    let is_in_table = || function.jump_tables.tables.iter().any(|table| table.contains(&to.id));
    let is_by_address = || {
        function[to.id].ir_address_taken.is_some()
            && function.operands(last).iter().all(|operand| operand.as_block().is_none())
            && !is_in_table()
    };
    (unknown == 1 && is_by_address()).then_some(Site::IndirectSplit(None))
}

fn trace_tables(code: &Code, function: &Function) -> IndirectJumps {
    let mut users = vec![0; function.jump_tables.tables.len()];
    let trace = |block: &Block| match block.terminator {
        _ if block.edges.range().is_empty() || branches_directly(function, block.id) => {
            Dispatch::Direct
        }
        Some(step) => table_behind(code, function, step as usize, 0)
            .map_or(Dispatch::Unknown, Dispatch::Table),
        None => Dispatch::Unknown,
    };
    let mut all: Vec<_> = code.blocks.iter().map(trace).collect();
    for dispatch in &all {
        if let Dispatch::Table(table) = dispatch {
            users[table.index()] += 1;
        }
    }
    for dispatch in &mut all {
        if matches!(dispatch, Dispatch::Table(table) if users[table.index()] > 1) {
            *dispatch = Dispatch::Unknown;
        }
    }
    let mut unknown_sources = vec![0; all.len()];
    for edge in code.edges.iter().filter(|edge| all[edge.from as usize] == Dispatch::Unknown) {
        unknown_sources[edge.to as usize] += 1;
    }
    IndirectJumps { dispatches: all, unknown_sources }
}

/// The jump table that a step names, or else one of the few that lead up to it.
fn table_behind(code: &Code, function: &Function, step: usize, depth: u32) -> Option<JumpTableId> {
    const DEEPEST: u32 = 4;
    let Step { instr, ops, .. } = code.steps[step];
    named_table(function, instr).or_else(|| {
        let inputs =
            code.ops[ops.range()].iter().filter(|op| !op.is_def() && depth < DEEPEST).take(4);
        let mut made = inputs
            .map(|op| &code[op.value])
            .filter(|it| it.def.is_some() && it.origin != Origin::Phi);
        made.find_map(|value| {
            let step = code.steps.partition_point(|step| step.time <= value.born) - 1;
            table_behind(code, function, step, depth + 1)
        })
    })
}

fn named_table(function: &Function, id: InstrId) -> Option<JumpTableId> {
    function.operands(id).iter().find_map(|operand| match *operand {
        Operand::JumpTable(table, _) => Some(table),
        _ => None,
    })
}
