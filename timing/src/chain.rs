//! Finds the dependences that would bound a block on a processor with endless resources.

use dagmir_mir::Reg;

use crate::OperationFlags;
use crate::program::{Local, Program};
use crate::simulation::{Renamer, Seq};

/// Enough for a recurrence that spans several iterations to show itself.
const ITERATIONS: usize = 12;

/// Operations of which each waits for the one before it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Chain {
    /// In the order of their execution.
    pub links: Vec<Link>,
    /// Whether the first waits in turn for the last, from an earlier iteration. If there is no such
    /// cycle, this is the longest path through one iteration.
    pub is_loop_carried: bool,
    /// The cycles that it takes; if it is loop-carried, for each iteration.
    pub cycles: f64,
}

/// An operation in a [`Chain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// Its position in [`BlockTiming::operations`](crate::BlockTiming::operations).
    pub operation: usize,
    /// The register in which the next operation reads its result, if there is a next.
    pub register: Option<Reg>,
    /// The cycles from its issue to that of the next, or to its own end.
    pub cycles: u64,
}

/// One execution of a step.
#[derive(Clone, Copy, Default)]
struct Node {
    start: u64,
    /// The input that arrives last.
    cause: Option<(Seq, Local)>,
}

pub(crate) fn critical_chain(program: &Program) -> Chain {
    let count = program.steps.len();
    let nodes = dataflow(program);
    let start = |iteration: usize, step: usize| nodes[iteration * count + step].start;
    let growth = |step: &usize| {
        start(ITERATIONS - 1, *step)
            - start(ITERATIONS / 2 - 1, *step).min(start(ITERATIONS - 1, *step))
    };
    let slowest = (0..count).max_by_key(growth).filter(|step| growth(step) > 0);
    let recurrence =
        slowest.and_then(|step| recurrence(program, &nodes, (ITERATIONS - 1) * count + step));
    recurrence.unwrap_or_else(|| longest_path(program, &nodes))
}

fn dataflow(program: &Program) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::with_capacity(program.steps.len() * ITERATIONS);
    let mut renamer = Renamer::new(program);
    let renames = program.model.reorder_buffer > 0;
    for (position, step) in (0..ITERATIONS).flat_map(|_| program.steps.iter().enumerate()) {
        let mut node = Node::default();
        let is_move = renames && step.flags.contains(OperationFlags::MOVE);
        if is_move && renamer.eliminating_file(step).is_some() {
            renamer.eliminate(step);
        } else {
            let mut note = |on: Seq, latency: u32, advance: i64, through| {
                let start = nodes[on as usize].start + (i64::from(latency) - advance).max(0) as u64;
                if node.cause.is_none() || start > node.start {
                    node = Node { start, cause: Some((on, through)) };
                }
            };
            renamer
                .read(step, !renames, |it| note(it.on, it.write.latency, it.advance, it.through));
            renamer.write(nodes.len() as Seq, step, |it| {
                if renames {
                    note(it.on, it.write.latency, it.advance, it.through);
                }
            });
        }
        renamer.forward_after(position);
        nodes.push(node);
    }
    nodes
}

/// The causes of a node, latest first: each with its own number, and as a link to its effect.
fn causes(program: &Program, nodes: &[Node], of: usize) -> impl Iterator<Item = (usize, Link)> {
    let cause_of = |effect: usize| {
        let (cause, through) = nodes[effect].cause?;
        let link = Link {
            operation: cause as usize % program.steps.len(),
            register: Some(program.registers[through as usize]),
            cycles: nodes[effect].start - nodes[cause as usize].start,
        };
        Some((cause as usize, link))
    };
    std::iter::successors(cause_of(of), move |&(node, _)| cause_of(node))
}

/// Follows causes back from `last` until a step comes round again.
fn recurrence(program: &Program, nodes: &[Node], last: usize) -> Option<Chain> {
    let count = program.steps.len();
    // For each step, its node and how many links had been found when it was met.
    let mut met = vec![None; count];
    met[last % count] = Some((last, 0));
    let mut links = Vec::new();
    for (node, link) in causes(program, nodes, last) {
        links.push(link);
        if let Some((later, outside)) = met[link.operation].replace((node, links.len())) {
            links.drain(..outside);
            links.reverse();
            let first = (0..links.len()).min_by_key(|&at| links[at].operation)?;
            links.rotate_left(first);
            let cycles = (nodes[later].start - nodes[node].start) as f64;
            let cycles = cycles / ((later - node) / count) as f64;
            return Some(Chain { links, is_loop_carried: true, cycles });
        }
    }
    None
}

fn longest_path(program: &Program, nodes: &[Node]) -> Chain {
    let latency = |step: usize| u64::from(program.steps[step].latency);
    let end = |step: &usize| nodes[*step].start + latency(*step);
    let Some(last) = (0..program.steps.len()).max_by_key(end) else { return Chain::default() };
    let mut links = vec![Link { operation: last, register: None, cycles: latency(last) }];
    links.extend(causes(program, nodes, last).map(|(_, link)| link));
    links.reverse();
    Chain { links, is_loop_carried: false, cycles: end(&last) as f64 }
}
