//! A block's timing: its figures, a bar for each pipe, and a timeline.

use std::fmt::Write;

use dagmir_timing::{BlockTiming, StageCycles};

use super::Stages;
use super::html::Escaped;

impl Stages<'_> {
    pub(super) fn timing(&self, html: &mut String, cpu: &str, block: &BlockTiming) {
        if block.operations.is_empty() {
            *html += "<p>No code.</p>";
            return;
        }
        let chain = if block.chain.is_loop_carried { "each iteration" } else { "not loop-carried" };
        let _ = write!(
            html,
            "<p><b>{:.2} cycles</b> an iteration on {}; IPC {:.2}; throughput {:.2}; \
             <span class=critical>critical chain</span> {:.2}, {chain}</p>",
            block.cycles_per_iteration(),
            Escaped(cpu),
            block.ipc(),
            block.throughput,
            block.chain.cycles,
        );
        pressure(html, block);
        self.timeline(html, block);
    }

    fn timeline(&self, html: &mut String, block: &BlockTiming) {
        let mut is_critical = vec![false; block.operations.len()];
        block.chain.links.iter().for_each(|link| is_critical[link.operation] = true);
        let cycles = block.timeline.iter().map(|passage| passage.retired + 1).max().unwrap_or(0);
        let _ = write!(html, "<ol class=timeline style=\"--cycles:{cycles}\">");
        let operations = block.operations.iter().zip(is_critical).cycle();
        for (passage, (operation, is_critical)) in block.timeline.iter().zip(operations) {
            let StageCycles { dispatched, issued, executed, retired } = *passage;
            let origin = self.emission.and_then(|(_, all)| all.origin(operation.instr));
            let guess = if operation.is_modelled { "" } else { " (no model, guessed)" };
            let _ = write!(
                html,
                "<li data-keys=\"{keys}\" data-note=\"{text}{guess}: dispatched in cycle \
                 {dispatched}, issued in {issued}, executed in {executed}, retired in {retired}.\">\
                 <span{class}>{text}{guess}</span><span class=stages>\
                 <i style=\"--from:{dispatched};--to:{end}\"></i>\
                 <i class=runs style=\"--from:{issued};--to:{executed}\"></i></span></li>",
                keys = origin.map_or(String::new(), |node| format!("n{}", node.index())),
                text = Escaped(&operation.text),
                class = if is_critical { " class=critical" } else { "" },
                end = retired + 1,
            );
        }
        let _ = write!(
            html,
            "<li class=debug><span></span><span>{cycles} cycles: solid while it executes, \
             pale while it waits</span></li></ol>"
        );
    }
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
