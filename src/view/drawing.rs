//! Draws a DAG as SVG.

use std::fmt::Write;

use dagmir_dag::{self as dag, Dag, NodeId, Op, Operand};
use dagmir_emitter::Explanations;

use super::html::{Escaped, node_keys};
use super::layout::{Spot, lay_out};

/// Sizes in pixels, for the font that the style sheet sets.
const LETTER: f32 = 6.7;
const NODE_HEIGHT: f32 = 32.0;
const ROW_HEIGHT: f32 = 54.0;
const WIDEST_ROW: f32 = 520.0;
const LONGEST_CAPTION: usize = 26;

/// Why one node has to follow another.
#[derive(Clone, Copy)]
pub(super) enum EdgeKind {
    Data,
    Chain,
    Glue,
}

/// The edges into a node, each with the node that it comes from.
pub(super) fn edges(function: &dag::Function, id: NodeId) -> Vec<(EdgeKind, NodeId)> {
    let node = &function[id];
    let operands = function.operands(node).iter().filter_map(|operand| match *operand {
        Operand::Value(value) => Some((EdgeKind::Data, function[value].node)),
        Operand::Chain(from) => Some((EdgeKind::Chain, from)),
        _ => None,
    });
    let chain = node.chain.map(|from| (EdgeKind::Chain, from));
    operands.chain(chain).chain(node.glue.map(|from| (EdgeKind::Glue, from))).collect()
}

/// The two lines in a node's box: its opcode, and then its name and the leaves that say something.
pub(super) fn captions(function: &dag::Function, id: NodeId) -> [String; 2] {
    let node = &function[id];
    let leaves = function
        .operands(node)
        .iter()
        .filter(|leaf| !matches!(leaf, Operand::Value(_) | Operand::Chain(_)));
    let leaves = leaves.map(|leaf| function.operand_text(leaf)).filter(|text| text != "$noreg");
    let without_flags = |text: String| match text
        .strip_prefix("target-flags(")
        .and_then(|rest| rest.split_once(") "))
    {
        Some((_, address)) => address.to_owned(),
        None => text,
    };
    let mut second =
        leaves.map(without_flags).fold(function.node_name(id), |line, leaf| line + " " + &leaf);
    if let Some((end, _)) = second.char_indices().nth(LONGEST_CAPTION) {
        second.replace_range(end.., "…");
    }
    [function.op_name(node.op).into(), second]
}

pub(super) fn draw(
    html: &mut String,
    function: &dag::Function,
    explanations: &Explanations,
    dag: &Dag,
) {
    let captions: Vec<[String; 2]> = dag.nodes().map(|id| captions(function, id)).collect();
    let width =
        |lines: &[String; 2]| lines[0].len().max(lines[1].chars().count()) as f32 * LETTER + 12.0;
    let spots = lay_out(function, dag, &captions.iter().map(width).collect::<Vec<_>>(), WIDEST_ROW);
    let first = dag.nodes().next().map_or(0, NodeId::index);
    let placed = || dag.nodes().zip(&spots).filter_map(|(id, spot)| Some((id, (*spot)?)));
    let top = |spot: Spot| 2.0 + spot.row as f32 * ROW_HEIGHT;
    let right = placed().map(|(_, spot)| spot.centre + spot.width / 2.0).fold(0.0, f32::max) + 4.0;
    let bottom = placed().map(|(_, spot)| top(spot) + NODE_HEIGHT).fold(0.0, f32::max) + 2.0;
    let _ = write!(html, "<svg width={right:.0} height={bottom:.0}>");

    for (id, to) in placed() {
        let edges = edges(function, id);
        for (&(kind, from), port) in edges.iter().zip(1u16..=u16::MAX) {
            let Some(start) = spots[from.index() - first] else { continue };
            let (class, shift) = match kind {
                EdgeKind::Data => ("data", 0.0),
                EdgeKind::Chain => ("chain", 0.2),
                EdgeKind::Glue => ("glue", 0.35),
            };
            let (x0, y0) = (start.centre + shift * start.width, top(start) + NODE_HEIGHT);
            let (x1, y1) = (
                to.centre + to.width * (f32::from(port) / (edges.len() + 1) as f32 - 0.5),
                top(to),
            );
            let middle = (y0 + y1) / 2.0;
            let _ = write!(
                html,
                "<path class={class} data-keys=n{} d=\"M{x0:.0} {y0:.0}C{x0:.0} {middle:.0} {x1:.0} {middle:.0} {x1:.0} {y1:.0}\"/>",
                from.index()
            );
        }
    }
    for (id, spot) in placed() {
        let [opcode, rest] = &captions[id.index() - first];
        let _ = write!(
            html,
            "<g class={} data-keys=\"{}\" transform=\"translate({:.0} {:.0})\">\
             <rect x={:.0} width={:.0} height={NODE_HEIGHT} rx=4 /><text y=13>{}</text><text y=26>{}</text></g>",
            if matches!(function[id].op, Op::Instr(_)) { "instr" } else { "plumbing" },
            node_keys(function, explanations, id),
            spot.centre,
            top(spot),
            -spot.width / 2.0,
            spot.width,
            Escaped(opcode),
            Escaped(rest)
        );
    }
    *html += "</svg>";
}
