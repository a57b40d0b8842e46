//! Where values are stored, and in which slots.

use dagmir_mir::Function;

use super::code::*;
use super::pregs::{NO_PREG, RegFile, bit};
use crate::point::Span;
use crate::registers::Registers;
use crate::rewrite::SlotPool;
use crate::union_find::UnionFind;
use crate::value_spans::ValueSpans;

/// [`Value::spill_index`] of one that needs no slot.
const NOT_SPILLED: u32 = u32::MAX;

/// A PHI in memory shares its slot with as many of its inputs as it can, which spares their moves.
pub(super) fn give_slots(
    code: &mut Code,
    function: &mut Function,
    registers: &Registers<'_>,
    file: &RegFile,
    pool: &mut SlotPool,
) {
    let is_store = |to| to == NO_PREG;
    if !code.edits.iter().any(|edit| is_store(edit.to))
        && !code.moves.iter().any(|one| is_store(one.to))
    {
        return;
    }
    let spilled = list_spilled(code);
    place_stores(code, &spilled);
    let mut lives = lives(code, spilled.len());
    // A landing pad's PHI is written before the call, while the values of the other path still live.
    for block in code.blocks.iter().filter(|block| block.is_pad) {
        for phi in code.phis[block.phis.range()].iter().filter(|phi| phi.distance != NEVER) {
            let value = &mut code.values[phi.value as usize];
            value.slot = Some(pool.create(function, registers, file[value.kind].class));
        }
    }
    let mut links = Vec::new();
    for edge in &code.edges {
        for one in code.moves[edge.moves.range()].iter().filter(|one| is_store(one.to)) {
            let [phi, input] = [one.value, one.source.value].map(|value| &code[value]);
            if input.spill_index != NOT_SPILLED
                && phi.slot.or(input.slot).is_none()
                && file[phi.kind].size == file[input.kind].size
            {
                links.push((edge.frequency, phi.spill_index as usize, input.spill_index as usize));
            }
        }
    }
    links.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut webs = UnionFind::new(spilled.len());
    for (_, a, b) in links {
        let (a, b) = (webs.find(a), webs.find(b));
        let (large, small) = if lives[a].len() >= lives[b].len() { (a, b) } else { (b, a) };
        if a != b && !lives[large].clashes(&lives[small]) {
            let life = std::mem::take(&mut lives[small]);
            lives[large].absorb(&life);
            webs.join(large, small);
        }
    }
    for (place, &value) in spilled.iter().enumerate() {
        let web = webs.find(place);
        let first = &mut code[spilled[web]];
        let (class, life) = (file[first.kind].class, &mut lives[web]);
        let slot = *first
            .slot
            .get_or_insert_with(|| pool.share(function, registers, class, std::mem::take(life)));
        code[value].slot = Some(slot);
    }
}

fn list_spilled(code: &mut Code) -> Vec<ValueId> {
    let in_memory = code.phis.iter().filter(|phi| phi.preg == NO_PREG && phi.distance != NEVER);
    code.values
        .iter_mut()
        .for_each(|value| value.spill_index = if value.stores > 0.0 { 0 } else { NOT_SPILLED });
    in_memory.for_each(|phi| code.values[phi.value as usize].spill_index = 0);
    let mut spilled = Vec::new();
    for (value, id) in code.values.iter_mut().zip(0..).filter(|(value, _)| value.spill_index == 0) {
        value.spill_index = spilled.len() as u32;
        spilled.push(id);
    }
    spilled
}

/// Each value is stored at its def or wherever it leaves its register, whichever runs less often.
fn place_stores(code: &mut Code, spilled: &[ValueId]) {
    for &value in spilled {
        code[value].is_stored_at_def = code[value].stores >= code[value].frequency;
    }
    let Code { values, blocks, edits, phis, .. } = code;
    for block in blocks {
        for edit in
            edits[block.edits.range()].iter().filter(|edit| edit.to == NO_PREG && edit.is_exposed)
        {
            block.exposed |=
                if values[edit.value as usize].is_stored_at_def { 0 } else { bit(edit.from) };
        }
        for phi in &phis[block.phis.range()] {
            block.exposed |=
                if values[phi.value as usize].is_stored_at_def { bit(phi.preg) } else { 0 };
        }
    }
}

/// A step reads at twice its time, and writes just after that.
fn lives(code: &Code, count: usize) -> Vec<ValueSpans> {
    let mut spans = vec![Vec::<Span>::new(); count];
    for block in &code.blocks {
        let entering = code.distances[block.live_in.range()].iter().map(|&(value, _)| value);
        let phis = code.phis[block.phis.range()].iter().map(|phi| phi.value);
        // Each lives to the end of the block, unless a last use says otherwise.
        for place in entering.chain(phis).map(|value| code[value].spill_index) {
            let Some(spans) = spans.get_mut(place as usize) else { continue };
            match spans.last_mut() {
                Some(last) if last.end == 2 * block.start => last.end = 2 * block.end,
                _ => spans.push(Span::new(2 * block.start, 2 * block.end)),
            }
        }
        for step in &code.steps[block.steps.range()] {
            for op in &code.ops[step.ops.range()] {
                let Some(spans) = spans.get_mut(code[op.value].spill_index as usize) else {
                    continue;
                };
                if op.is_def() {
                    spans.push(Span::new(2 * step.time + 1, 2 * block.end));
                } else if let Some(last) =
                    spans.last_mut().filter(|_| op.is_use() && op.next_use == NEVER)
                {
                    last.end = 2 * step.time + 1;
                }
            }
        }
    }
    let tagged =
        |(spans, tag): (Vec<Span>, u32)| spans.into_iter().map(|span| (span, tag)).collect();
    spans.into_iter().zip(0..).map(tagged).collect()
}
