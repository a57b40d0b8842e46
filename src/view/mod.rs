//! Pictures of every stage: a self-contained HTML page, and graphs in Graphviz's DOT.
//!
//! A [`History`] keeps a function's stages, a [`Section`] draws them, and a [`page`] holds sections.

mod column;
mod dot;
mod drawing;
mod history;
mod html;
mod instr_lists;
mod intervals;
mod layout;
mod lineage;
mod node_lists;
mod rows;
mod section;
mod timing;
mod vacancies;

use std::collections::BTreeSet;
use std::fmt::Write;

pub use column::Column;
pub use dot::dot;
pub use history::History;
use html::Escaped;
pub use section::Section;

/// They share one scope.
const SCRIPT: &str = concat!(
    include_str!("script/page.js"),
    include_str!("script/packing.js"),
    include_str!("script/address.js"),
    include_str!("script/lineage.js"),
    include_str!("script/selection.js"),
    include_str!("script/keyboard.js"),
    include_str!("script/start.js"),
);

/// A page that needs no other file and no network. If it has many columns, it starts with only the
/// main ones ticked.
pub fn page(title: &str, sections: &[Section]) -> String {
    let mut functions = String::new();
    for Section { name, summary, html, .. } in sections {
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
        script = SCRIPT,
        columns = check_boxes(&sections.iter().flat_map(|it| &it.columns).copied().collect()),
        functions = functions
    )
}

fn check_boxes(columns: &BTreeSet<Column>) -> String {
    const SIDE_BY_SIDE: usize = 4;
    let is_crowded = columns.range(..Column::Intervals).count() > SIDE_BY_SIDE;
    let mut html = String::new();
    for &column in columns {
        let is_main = match column {
            Column::Schedule => !columns.contains(&Column::Input),
            Column::Input | Column::Dag | Column::Mir => true,
            other => other >= Column::Encode,
        };
        let checked = if is_main || !is_crowded { " checked" } else { "" };
        let (name, title) = (column.name(), column.title());
        let _ = write!(html, "<label><input type=checkbox name={name}{checked}>{title}</label>");
    }
    html
}
