//! Pictures of every stage: a self-contained HTML page, and graphs in Graphviz's DOT.

mod dot;
mod drawing;
mod html;
mod intervals;
mod layout;
mod listing;
mod timing;
mod vacancies;

use std::fmt::Write;

use dagmir_dag::{self as dag, Dag, Item};
use dagmir_emitter::Explanations;
use dagmir_mir::{self as mir, BlockId};
use dagmir_timing::{BlockTiming, Timing};

pub use dot::dot;
use html::Escaped;
use intervals::Intervals;

/// One function's part of a [`page`].
#[derive(Clone, Debug)]
pub struct Section {
    name: String,
    summary: String,
    html: String,
}

/// All that is known about a function.
#[derive(Clone, Copy)]
struct Stages<'a> {
    mir: &'a mir::Function,
    emission: Option<(&'a dag::Function, &'a Explanations)>,
}

impl Section {
    /// Shows each block of `mir`. Beside it stand its scheduled DAGs, if given with what
    /// [`Emitter::explain`](dagmir_emitter::Emitter::explain) said of them, and its timing.
    pub fn new(
        mir: &mir::Function,
        emission: Option<(&dag::Function, &Explanations)>,
        timing: Option<&Timing>,
    ) -> Section {
        let stages = Stages { mir, emission };
        let mut dags: Vec<Vec<&Dag>> = vec![Vec::new(); stages.mir.block_count()];
        for item in stages.emission.iter().flat_map(|(function, _)| function.items()) {
            if let Item::Dag(dag) = item {
                dags[dag.block.index()].push(dag);
            }
        }
        let mut html = String::new();
        let intervals = Intervals::new(stages.mir).inspect_err(|error| {
            let _ = write!(
                html,
                "<p>No intervals are drawn, as {}.</p>",
                Escaped(&error.kind.to_string())
            );
        });
        let intervals = intervals.ok();
        for (position, &block) in stages.mir.layout().iter().enumerate() {
            let timing = timing.and_then(|all| Some((&*all.cpu, all.blocks.get(position)?)));
            stages.block(&mut html, block, &dags[block.index()], intervals.as_ref(), timing);
        }
        stages.notes(&mut html);
        let summary = format!(
            "{} blocks, {} instructions",
            stages.mir.layout().len(),
            stages.mir.instr_count()
        );
        Section { name: stages.mir.name().into(), summary, html }
    }
}

impl Stages<'_> {
    fn block(
        &self,
        html: &mut String,
        block: BlockId,
        dags: &[&Dag],
        intervals: Option<&Intervals<'_>>,
        timing: Option<(&str, &BlockTiming)>,
    ) {
        let number = self.mir[block].number;
        let _ = write!(html, "<section class=block data-block={number}><h3>bb.{number}");
        for (position, successor) in self.mir[block].successors.iter().enumerate() {
            let (mark, to) =
                (if position == 0 { " →" } else { "," }, self.mir[successor.block].number);
            let _ = write!(html, "{mark} <button data-go={to}>bb.{to}</button>");
        }
        *html += "</h3><div class=columns>";
        if let Some((function, explanations)) = self.emission {
            column(html, "DAG", |html| {
                dags.iter().for_each(|dag| drawing::draw(html, function, explanations, dag))
            });
            column(html, "Schedule", |html| {
                dags.iter().for_each(|dag| listing::schedule(html, function, explanations, dag))
            });
        }
        column(html, "MIR", |html| self.instructions(html, block));
        if let Some(intervals) = intervals.filter(|intervals| intervals.has_any(block)) {
            column(html, "Intervals", |html| intervals.draw(html, block));
        }
        if let Some((cpu, timing)) = timing {
            column(html, "Timing", |html| self.timing(html, cpu, timing));
        }
        *html += "</div></section>";
    }
}

fn column(html: &mut String, title: &str, fill: impl FnOnce(&mut String)) {
    let _ = write!(html, "<div class={}><h4>{title}</h4>", title.to_lowercase());
    fill(html);
    *html += "</div>";
}

/// A page that needs no other file and no network.
pub fn page(title: &str, sections: &[Section]) -> String {
    let mut functions = String::new();
    for Section { name, summary, html } in sections {
        // Kept as text until it is opened, so that a large program loads quickly.
        let _ = writeln!(
            functions,
            "<details><summary><b>{}</b> <span>{summary}</span></summary><script type=text/html>{html}</script></details>",
            Escaped(name)
        );
    }
    format!(
        include_str!("page.html"),
        title = Escaped(title),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        functions = functions
    )
}
