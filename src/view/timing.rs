//! A block's timing: its bottleneck and figures, a bar for each pipe, and a timeline.

use std::fmt::Write;

use dagmir_timing::{BlockTiming, StageCycles, Timing};

use super::history::Stage;
use super::html::{Cells, Escaped, Linked};

/// `timing` is that of `stage`.
pub(super) fn timing(stage: &Stage, timing: &Timing) -> Cells {
    let mut cells = Cells::default();
    for block in timing.blocks.iter().filter(|block| !block.operations.is_empty()) {
        let html = cells.of(block.block);
        let chain = if block.chain.is_loop_carried { "each iteration" } else { "not loop-carried" };
        let _ = write!(
            html,
            "<p><b>{:.2} cycles</b> an iteration on {}; IPC {:.2}; throughput {:.2}; \
             <span class=critical>critical chain</span> {:.2}, {chain}</p>\
             <p class=bottleneck><b>Bottleneck:</b> {}</p>",
            block.cycles_per_iteration(),
            Escaped(&timing.cpu),
            block.ipc(),
            block.throughput,
            block.chain.cycles,
            Escaped(&block.bottleneck_text()),
        );
        pressure(html, block);
        timeline(html, stage, block);
    }
    cells
}

fn timeline(html: &mut String, stage: &Stage, block: &BlockTiming) {
    let mut is_critical = vec![false; block.operations.len()];
    block.chain.links.iter().for_each(|link| is_critical[link.operation] = true);
    let cycles = block.timeline.iter().map(|passage| passage.retired + 1).max().unwrap_or(0);
    let _ = write!(html, "<ol class=timeline style=\"--cycles:{cycles}\">");
    let operations = block.operations.iter().zip(is_critical).cycle();
    for (passage, (operation, is_critical)) in block.timeline.iter().zip(operations) {
        let StageCycles { dispatched, issued, executed, retired } = *passage;
        let guess = if operation.is_modelled { "" } else { " (no model, guessed)" };
        let _ = write!(
            html,
            "<li data-key={key} data-note=\"Dispatched in cycle {dispatched}, issued in {issued}, \
             executed in {executed}, retired in {retired}.\">\
             <span{class}>{text}{guess}</span><span class=stages>\
             <i style=\"--from:{dispatched};--to:{end}\"></i>\
             <i class=runs style=\"--from:{issued};--to:{executed}\"></i></span>",
            key = stage.key(operation.instr),
            text = Linked(&operation.text),
            class = if is_critical { " class=critical" } else { "" },
            end = retired + 1,
        );
    }
    let _ = write!(
        html,
        "</ol><p class=debug>{cycles} cycles: solid while it executes, pale while it waits</p>"
    );
}

fn pressure(html: &mut String, block: &BlockTiming) {
    *html += "<p class=pressure>";
    for (pipe, cycles) in block.pipes.iter().zip(block.pressure()).filter(|it| it.1 >= 0.005) {
        let _ = write!(
            html,
            "<label>{} <meter max={:.2} value={cycles:.2}></meter> {cycles:.2}</label>",
            Escaped(pipe),
            block.cycles_per_iteration(),
        );
    }
    *html += "</p>";
}
