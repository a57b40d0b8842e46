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

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use miniz_oxide::deflate::compress_to_vec_zlib;
use rayon::prelude::*;

pub use column::Column;
pub use dot::dot;
pub use history::History;
use html::Escaped;
pub use section::Section;

/// The time to load a page goes with its bytes, so one with more than these is compressed.
const LARGEST_PLAIN: usize = 4 << 20;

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
    let is_large = sections.iter().map(|it| it.html.len()).sum::<usize>() > LARGEST_PLAIN;
    let functions: String = sections.par_iter().map(|it| packed(it, is_large)).collect();
    format!(
        include_str!("page.html"),
        title = Escaped(title),
        style = include_str!("page.css"),
        script = SCRIPT,
        columns = check_boxes(&sections.iter().flat_map(|it| &it.columns).copied().collect()),
        functions = functions
    )
}

/// A function is kept as text until it is opened, so that a large program loads quickly.
fn packed(Section { name, summary, html, .. }: &Section, compresses: bool) -> String {
    let (kind, text) = match compresses {
        true => ("application/zlib", &STANDARD.encode(compress_to_vec_zlib(html.as_bytes(), 2))),
        false => ("text/html", html),
    };
    format!(
        "<details><summary><b>{}</b> <span>{summary}</span></summary><script type={kind}>{text}</script></details>\n",
        Escaped(name)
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
