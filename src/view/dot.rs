//! A function's DAGs in Graphviz's DOT.

use std::fmt::Write;

use dagmir_dag as dag;

use super::drawing::{EdgeKind, captions, edges};

/// A graph with one cluster for each DAG. Chains are dashed and blue, and glue is bold and red.
pub fn dot(function: &dag::Function) -> String {
    let mut text = format!("digraph \"{}\" {{\n", escaped(function.name()));
    text += "  node [shape=box, style=rounded, fontname=monospace];\n";
    for (position, dag) in function.dags().enumerate() {
        let number = function.shell()[dag.block].number;
        let _ = writeln!(text, "  subgraph cluster_{position} {{\n    label=\"bb.{number}\";");
        for id in dag.nodes() {
            let [opcode, rest] = captions(function, id).map(|line| escaped(&line));
            let _ = writeln!(text, "    n{} [label=\"{opcode}\\n{rest}\"];", id.index());
            for (kind, from) in edges(function, id) {
                let style = match kind {
                    EdgeKind::Data(_) => "",
                    EdgeKind::Chain => " [color=blue, style=dashed]",
                    EdgeKind::Glue => " [color=red, style=bold]",
                };
                let _ = writeln!(text, "    n{} -> n{}{style};", from.index(), id.index());
            }
        }
        text += "  }\n";
    }
    text + "}\n"
}

/// Graphviz reads entities even in quoted strings.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
