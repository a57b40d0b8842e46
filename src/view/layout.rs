//! Lays a DAG out in rows, with every node below the nodes that it uses.
//!
//! General layout crates route edges and reduce crossings, in more than linear time.

use dagmir_dag::{self as dag, Dag, NodeId, Step};

use super::vacancies::Vacancies;

/// The space between two nodes in a row.
const GAP: f32 = 14.0;

/// Where a node is drawn.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub(super) row: usize,
    pub(super) centre: f32,
    pub(super) width: f32,
}

/// The spot of each node of a DAG, in the order of the nodes. A node that is never scheduled has
/// none. No row is wider than `widest`, unless one node is.
pub(super) fn lay_out(
    function: &dag::Function,
    dag: &Dag,
    widths: &[f32],
    widest: f32,
) -> Vec<Option<Spot>> {
    let first = dag.nodes().next().map_or(0, NodeId::index);
    let steps = function.schedule(dag);
    let order: Vec<NodeId> =
        steps.filter_map(|step| if let Step::Node(id) = step { Some(id) } else { None }).collect();
    let inputs =
        |id: NodeId| function.predecessors(&function[id]).map(move |input| input.index() - first);

    // From the last node up, each goes as low as its users and the room in the rows allow.
    let mut lowest = vec![0; widths.len()];
    let mut rows: Vec<(f32, Vec<usize>)> = Vec::new();
    let mut roomy = Vacancies::default();
    for &id in order.iter().rev() {
        let node = id.index() - first;
        let mut row = roomy.first_from(lowest[node]);
        while rows.get(row).is_some_and(|(taken, _)| taken + widths[node] > widest) {
            roomy.close(row);
            row = roomy.first_from(row);
        }
        rows.resize(rows.len().max(row + 1), Default::default());
        rows[row].0 += widths[node] + GAP;
        rows[row].1.push(node);
        inputs(id).for_each(|input| lowest[input] = lowest[input].max(row + 1));
    }

    // From the last row up, each goes above the middle of its users, as far as its neighbours let it.
    let width = rows.iter().map(|(taken, _)| *taken).fold(0.0, f32::max);
    let mut pull = vec![(0.0, 0.0); widths.len()];
    let mut spots = vec![None; widths.len()];
    for ((taken, nodes), row) in rows.iter().zip((0..rows.len()).rev()) {
        let wish = |&node: &usize| {
            (if pull[node].1 > 0.0 { pull[node].0 / pull[node].1 } else { width / 2.0 }, node)
        };
        let mut wishes: Vec<(f32, usize)> = nodes.iter().map(wish).collect();
        wishes.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let middle = wishes.iter().map(|(wish, _)| wish).sum::<f32>() / wishes.len() as f32;
        let mut left = (middle - taken / 2.0).min(width - taken).max(0.0);
        for (_, node) in wishes {
            let centre = left + (widths[node] + GAP) / 2.0;
            left += widths[node] + GAP;
            spots[node] = Some(Spot { row, centre, width: widths[node] });
            for input in inputs(NodeId::from_index(first + node)) {
                pull[input] = (pull[input].0 + centre, pull[input].1 + 1.0);
            }
        }
    }
    spots
}
