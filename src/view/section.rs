//! One function's part of a page: a row of columns for each block.

use std::fmt::Write;

use dagmir_dag as dag;
use dagmir_emitter::Explanations;
use dagmir_mir::{self as mir, BlockId, Predecessors};
use dagmir_timing::Timing;

use super::html::{Cells, Escaped};
use super::{Column, History, drawing, instr_lists, intervals, node_lists, timing};

/// Stands before and after what the script keeps as text until it is needed: each block's columns,
/// and then the lineage.
const PACKED: &str = "<hr>";

/// One function's part of a [`page`](super::page).
#[derive(Clone, Debug)]
pub struct Section {
    pub(super) name: String,
    pub(super) summary: String,
    pub(super) columns: Vec<Column>,
    pub(super) html: String,
}

impl Section {
    /// Shows each block of `mir`. Beside it stand its scheduled DAGs, if given with what
    /// [`Emitter::explain`](dagmir_emitter::Emitter::explain) said of them, and its timing.
    pub fn new(
        mir: &mir::Function,
        emission: Option<(&dag::Function, &Explanations)>,
        timing: Option<&Timing>,
    ) -> Section {
        let emission = emission.map(|(dags, explanations)| (dags.clone(), explanations.clone()));
        Section::of(&History::new(mir.clone(), emission), timing)
    }

    /// Shows each block at each stage. `timing` is that of [`History::mir`].
    pub fn of(history: &History, timing: Option<&Timing>) -> Section {
        let mut html = String::new();
        if let Some(failure) = &history.failure {
            let _ = write!(html, "<pre>The later passes are not shown: {}</pre>", Escaped(failure));
        }
        let chosen = Column::ALL.iter().copied().filter(|it| history.columns.contains(it));
        let mut columns: Vec<(Column, Cells)> =
            chosen.filter_map(|it| Some((it, cells(&mut html, history, it, timing)?))).collect();

        // A block that a later pass has added comes last.
        let mut is_drawn = Vec::new();
        for stage in [&history.mir].into_iter().chain(&history.later) {
            let (function, predecessors) = (&stage.function, Predecessors::new(&stage.function));
            is_drawn.resize(is_drawn.len().max(function.block_count()), false);
            for &block in function.layout() {
                if !std::mem::replace(&mut is_drawn[block.index()], true) {
                    heading(&mut html, function, block, predecessors.of(block));
                    row(&mut html, &mut columns, block);
                }
            }
        }
        html += PACKED;
        history.lineage.write(&mut html);
        html += PACKED;
        let mir = history.mir();
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let counts =
            [counted(mir.layout().len(), "block"), counted(mir.instr_count(), "instruction")];
        let columns = columns.into_iter().map(|(column, _)| column).collect();
        Section { name: mir.name().into(), summary: counts.join(", "), columns, html }
    }
}

/// Nothing if the function has no such stage. If it should have, `remarks` get the reason.
fn cells(
    remarks: &mut String,
    history: &History,
    column: Column,
    timing: Option<&Timing>,
) -> Option<Cells> {
    let (nodes, emission) = (&history.nodes, history.nodes.emission.as_ref());
    if let Some((_, graph)) = nodes.graphs.iter().find(|(own, _)| *own == column) {
        return Some(node_lists::graph(column, graph));
    }
    if let Some(stage) = history.generic.iter().chain(&history.later).find(|it| it.column == column)
    {
        return Some(match &stage.code {
            Some((bytes, starts)) => instr_lists::code(stage, bytes, starts),
            None => instr_lists::instructions(stage, None),
        });
    }
    match column {
        Column::Input => nodes.input.as_ref().map(node_lists::input),
        Column::Dag => emission.map(|(dags, _)| drawing::drawings(dags)),
        Column::Schedule => emission.map(|(dags, _)| node_lists::schedule(dags)),
        Column::Mir => Some(instr_lists::instructions(&history.mir, emission.map(|it| &it.1))),
        Column::Intervals => intervals::intervals(&history.mir, history.target)
            .inspect_err(|error| {
                let why = error.kind.to_string();
                let _ = write!(remarks, "<pre>No intervals are drawn, as {}.</pre>", Escaped(&why));
            })
            .ok(),
        Column::Timing => timing.map(|timing| timing::timing(&history.mir, timing)),
        _ => None,
    }
}

fn heading(html: &mut String, function: &mir::Function, block: BlockId, predecessors: &[BlockId]) {
    let number = function[block].number;
    let _ = write!(html, "<section class=block data-block={number}><h3>bb.{number}");
    let successors = Vec::from_iter(function[block].successors.iter().map(|edge| edge.block));
    for (word, blocks) in [("from", predecessors), ("to", &successors)] {
        if !blocks.is_empty() {
            let _ = write!(html, " <span class={word}>{word}");
            for number in blocks.iter().map(|&block| function[block].number) {
                let _ = write!(html, " <button data-go={number}>bb.{number}</button>");
            }
            *html += "</span>";
        }
    }
    *html += "</h3>";
}

fn row(html: &mut String, columns: &mut [(Column, Cells)], block: BlockId) {
    html.extend([PACKED, "<div class=columns>"]);
    for (column, cells) in columns {
        let cell = std::mem::take(cells.of(block));
        let (open, close) = match column {
            Column::Intervals | Column::Timing if cell.is_empty() => continue,
            Column::Dag | Column::Intervals | Column::Timing => ("", ""),
            _ => ("<ol>", "</ol>"),
        };
        let (name, title) = (column.name(), column.title());
        let _ =
            write!(html, "<div class={name} tabindex=0><h4>{title}</h4>{open}{cell}{close}</div>");
    }
    html.extend(["</div>", PACKED, "</section>"]);
}
