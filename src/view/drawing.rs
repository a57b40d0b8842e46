//! Draws a DAG as SVG.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use dagmir_dag::{self as dag, Dag, NodeId, Op, Operand, Step, ValueId};

use super::Column;
use super::html::{Cells, Escaped, Linked};
use super::layout::{Layout, Port, Wire, lay_out};
use super::lineage::Key;

/// Sizes in pixels, for the font that the style sheet sets.
const LETTER: f32 = 6.7;
const NODE_HEIGHT: f32 = 32.0;
const LEAST_GAP: f32 = 20.0;
const LARGEST_GAP: f32 = 56.0;
const LONGEST_CAPTION: usize = 26;

/// Why one node has to follow another. Edges meet a box in this order, so chains keep to the left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EdgeKind {
    Chain,
    Data(ValueId),
    Glue,
}

/// The edges into a node, each with the node that it comes from.
pub(super) fn edges(function: &dag::Function, id: NodeId) -> Vec<(EdgeKind, NodeId)> {
    let node = &function[id];
    let operands = function.operands(node).iter().filter_map(|operand| match *operand {
        Operand::Value(value) => Some((EdgeKind::Data(value), function[value].node)),
        Operand::Chain(from) => Some((EdgeKind::Chain, from)),
        _ => None,
    });
    let chain = node.chain.map(|from| (EdgeKind::Chain, from));
    chain.into_iter().chain(operands).chain(node.glue.map(|from| (EdgeKind::Glue, from))).collect()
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

pub(super) fn drawings(function: &dag::Function) -> Cells {
    let mut cells = Cells::default();
    function.dags().for_each(|dag| draw(cells.of(dag.block), function, dag));
    cells
}

/// A node that is never scheduled is left out.
fn draw(html: &mut String, function: &dag::Function, dag: &Dag) {
    let node_of = |step| if let Step::Node(id) = step { Some(id) } else { None };
    let nodes: Vec<NodeId> = function.schedule(dag).filter_map(node_of).collect();
    let captions: Vec<[String; 2]> = nodes.iter().map(|&id| captions(function, id)).collect();
    let width =
        |lines: &[String; 2]| lines[0].len().max(lines[1].chars().count()) as f32 * LETTER + 12.0;
    let widths: Vec<f32> = captions.iter().map(width).collect();
    let (kinds, wires) = wires(function, &nodes, &widths);
    let Some(layout) = lay_out(&widths, &wires) else {
        let _ = write!(html, "<p>This DAG of {} nodes is too large to draw.</p>", nodes.len());
        return;
    };
    let curves = Vec::from_iter(wires.iter().enumerate().map(|it| curves(&layout, it)));
    let tops = row_tops(&layout, curves.iter().flatten());
    let Some(last) = tops.last() else { return };
    let (width, height) = (layout.width, last + NODE_HEIGHT + 2.0);
    // A drawing shrinks to fit its column, as long as it can be read.
    let _ = write!(
        html,
        "<svg viewBox=\"0 0 {width:.0} {height:.0}\" style=\"width:clamp({:.0}px,100%,{width:.0}px)\">",
        0.8 * width
    );
    for ((wire, kind), curves) in wires.iter().zip(kinds).zip(curves) {
        let class = match kind {
            EdgeKind::Data(_) => "data",
            EdgeKind::Chain => "chain",
            EdgeKind::Glue => "glue",
        };
        let key = Key::node(Column::Dag, nodes[wire.source.node]);
        let _ = write!(html, "<path class={class} data-key={key} d=\"");
        let mut goes_on = false;
        for Curve { row, from, to, passes } in curves {
            let (start, end) = (tops[row] + NODE_HEIGHT, tops[row + 1]);
            let middle = (start + end) / 2.0;
            if !std::mem::replace(&mut goes_on, passes) {
                let _ = write!(html, "M{from:.0} {start:.0}");
            }
            if (from - to).abs() >= 0.5 {
                let _ = write!(html, "C{from:.0} {middle:.0} {to:.0} {middle:.0} {to:.0} {end:.0}");
            }
            let _ = write!(html, "V{:.0}", if passes { end + NODE_HEIGHT } else { end });
        }
        *html += "\"/>";
    }
    // The keyboard goes through them in this order.
    let mut order = Vec::from_iter(0..nodes.len());
    order.sort_by_key(|&node| (layout.boxes[node].0, layout.boxes[node].1 as u32));
    for node in order {
        let (id, (row, middle), [opcode, rest]) =
            (nodes[node], layout.boxes[node], &captions[node]);
        let _ = write!(
            html,
            "<g class={} data-key={} transform=\"translate({middle:.0} {:.0})\">\
             <rect x={:.0} width={:.0} height={NODE_HEIGHT} rx=4 /><text y=13>{}</text><text y=26>{}</text></g>",
            if matches!(function[id].op, Op::Instr(_)) { "instr" } else { "plumbing" },
            Key::node(Column::Dag, id),
            tops[row],
            -widths[node] / 2.0,
            widths[node],
            Escaped(opcode),
            Linked(rest)
        );
    }
    *html += "</svg>";
}

/// A box has its operands along its top and its results along its bottom, each in their order.
fn wires(function: &dag::Function, nodes: &[NodeId], widths: &[f32]) -> (Vec<EdgeKind>, Vec<Wire>) {
    let port = |node: usize, position: usize, count: usize| Port {
        node,
        offset: widths[node] * ((position + 1) as f32 / (count + 1) as f32 - 0.5),
    };
    let mut earlier = HashMap::new();
    let mut outputs = vec![BTreeMap::<EdgeKind, Vec<Port>>::new(); nodes.len()];
    for (node, &id) in nodes.iter().enumerate() {
        let edges = edges(function, id);
        for (position, (kind, from)) in edges.iter().enumerate() {
            let Some(&source): Option<&usize> = earlier.get(from) else { continue };
            outputs[source].entry(*kind).or_default().push(port(node, position, edges.len()));
        }
        earlier.insert(id, node);
    }
    let of_node = |(node, outputs): (usize, BTreeMap<_, _>)| {
        let count = outputs.len();
        outputs.into_iter().enumerate().map(move |(position, (kind, users))| {
            (kind, Wire { source: port(node, position, count), users })
        })
    };
    outputs.into_iter().enumerate().flat_map(of_node).unzip()
}

/// A piece of a wire, in the gap below a row.
struct Curve {
    row: usize,
    from: f32,
    to: f32,
    /// Whether it goes on through the next row.
    passes: bool,
}

/// The trunk from the top down, and then a branch for each user.
fn curves(layout: &Layout, (number, wire): (usize, &Wire)) -> Vec<Curve> {
    let at = |port: &Port| (layout.boxes[port.node].0, layout.boxes[port.node].1 + port.offset);
    let (first, start) = at(&wire.source);
    let stops = [&[start], &layout.passages[number][..]].concat();
    let trunk = stops.windows(2).zip(first..);
    let trunk = trunk.map(|(pair, row)| Curve { row, from: pair[0], to: pair[1], passes: true });
    let mut users: Vec<_> = wire.users.iter().map(at).collect();
    // The lowest continues the trunk.
    users.sort_by_key(|&(row, _)| std::cmp::Reverse(row));
    let branch =
        |(row, to)| Curve { row: row - 1, from: stops[row - 1 - first], to, passes: false };
    trunk.chain(users.into_iter().map(branch)).collect()
}

/// A gap grows with the way that wires go sideways in it, so that they can be told apart.
fn row_tops<'c>(layout: &Layout, curves: impl Iterator<Item = &'c Curve>) -> Vec<f32> {
    let rows = layout.boxes.iter().map(|(row, _)| row + 1).max().unwrap_or(0);
    let mut gaps = vec![LEAST_GAP; rows];
    for Curve { row, from, to, .. } in curves {
        gaps[*row] = gaps[*row].max(LEAST_GAP + (from - to).abs() / 8.0).min(LARGEST_GAP).round();
    }
    let next = |top: &mut f32, gap| Some(std::mem::replace(top, *top + NODE_HEIGHT + gap));
    gaps.into_iter().scan(2.0, next).collect()
}
