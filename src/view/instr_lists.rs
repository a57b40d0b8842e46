//! Machine instructions as lines, in which registers and blocks can be clicked.

use std::collections::HashSet;
use std::fmt::Write;

use dagmir_emitter::Explanations;
use dagmir_mir::{Function, InstrFlags, InstrId, Operand, RegFlags, Run, VReg};

use super::Column;
use super::history::Stage;
use super::html::{Cells, Escaped, Linked};
use super::lineage::Key;

/// With `explanations` of its emission, it marks the forced copies and the narrowed classes.
pub(super) fn instructions(stage: &Stage, explanations: Option<&Explanations>) -> Cells {
    let narrowed = explanations.into_iter().flat_map(Explanations::narrowings);
    let narrowed: HashSet<VReg> = narrowed.map(|narrowing| narrowing.reg).collect();
    let (function, mut cells) = (&stage.function, Cells::default());
    for &block in function.layout() {
        let html = cells.of(block);
        for id in function.instrs(block) {
            let class = match explanations.and_then(|all| all.copy_reason(id)) {
                Some(_) => " class=forced",
                None if function[id].is_debug() => " class=debug",
                None => "",
            };
            let _ = write!(html, "<li data-key={}{class}>", stage.key(id));
            let mut text = function.instr_text(id);
            if stage.column > Column::Mir {
                // Nearly every register that the allocator has chosen would say so.
                text = text.replace("renamable $", "$");
            }
            with_registers(html, (function, id), &text, &narrowed);
        }
    }
    cells
}

fn with_registers(
    html: &mut String,
    (function, id): (&Function, InstrId),
    mut text: &str,
    narrowed: &HashSet<VReg>,
) {
    for operand in function.operands(id).iter().filter_map(Operand::as_reg) {
        let Some(reg) = operand.reg.virt() else { continue };
        let (name, key) = (function.reg_text(reg), Key::register(reg));
        let Some((before, after)) = split_at_word(text, &name) else { continue };
        let tag = if operand.is_def() { "dfn" } else { "a" };
        let _ = write!(html, "{}<{tag} data-key={key}>{}</{tag}>", Linked(before), Escaped(&name));
        text = after;
        if let Some(class) = function.vregs.class(reg).filter(|_| narrowed.contains(&reg))
            && let class = function.machine().class_name(class)
            && let Some(rest) = text.strip_prefix(':').and_then(|rest| rest.strip_prefix(class))
        {
            let _ = write!(html, ":<dfn class=forced data-key={key}>{}</dfn>", Escaped(class));
            text = rest;
        }
    }
    let _ = write!(html, "{}", Linked(text));
}

/// What stands before and after the first `word` that is not the start of a longer one.
fn split_at_word<'t>(text: &'t str, word: &str) -> Option<(&'t str, &'t str)> {
    let mut splits =
        text.match_indices(word).map(|(at, _)| (&text[..at], &text[at + word.len()..]));
    splits.find(|(_, after)| !after.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
}

/// Each instruction that has bytes, with those and with only the operands that they encode.
pub(super) fn code(stage: &Stage, bytes: &[u8], starts: &[(InstrId, u32)]) -> Cells {
    let (mut function, mut cells) = (stage.function.clone(), Cells::default());
    let ends = starts.iter().skip(1).map(|start| start.1 as usize).chain([bytes.len()]);
    for (&(id, start), end) in starts.iter().zip(ends) {
        let own = &bytes[start as usize..end];
        let Some(block) = function[id].block().filter(|_| !own.is_empty()) else { continue };
        let html = cells.of(block);
        let _ = write!(html, "<li data-key={}><i>{start:x}</i> <b>", stage.key(id));
        own.iter().for_each(|byte| _ = write!(html, "{byte:02x}"));
        strip(&mut function, id);
        let _ = write!(html, "</b> {}", Linked(&function.instr_text(id)));
    }
    cells
}

fn strip(function: &mut Function, id: InstrId) {
    let mut operands = function.operands(id).to_vec();
    operands.retain(|it| !it.is_reg_mask() && it.as_reg().is_none_or(|reg| !reg.is_implicit()));
    operands.iter_mut().filter_map(Operand::as_reg_mut).for_each(|it| it.flags &= RegFlags::DEF);
    function.set_operands(id, &operands);
    (function[id].flags, function[id].memory) = (InstrFlags::empty(), Run::default());
    function[id].number = None;
}
