//! Which rule has selected each node, and what it has taken along.

use crate::execute::Buffers;
use crate::{Item, Rule, Rules};

/// No pattern reaches deeper. It ends the search below an operand that a rule has dropped.
const DEEPEST_FOLD: usize = 8;

/// How one generic node, or one generic instruction, has been selected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice<Id> {
    /// The root of the rule's pattern.
    pub root: Id,
    /// The rule, and then those of the helpers that it has called.
    pub rules: Vec<Rule>,
    /// The nodes below the root whose results the new instructions do without.
    pub folded: Vec<Id>,
}

/// The choices behind the plan in `buffers`, with `ids` for the subject's nodes.
pub(crate) fn choices<Id: Copy>(
    accepted: &[(u32, u32)],
    (rules, buffers): (&Rules, &Buffers),
    ids: &[Id],
) -> Vec<Choice<Id>> {
    let choice = |own: &[(u32, u32)]| Choice {
        root: ids[own[0].0 as usize],
        rules: own.iter().map(|&(_, rule)| rules.all()[rule as usize].clone()).collect(),
        folded: folded(buffers, own[0].0 as usize).into_iter().map(|node| ids[node]).collect(),
    };
    accepted.chunk_by(|a, b| a.0 == b.0).map(choice).collect()
}

fn folded(Buffers { subject, plan, .. }: &Buffers, root: usize) -> Vec<usize> {
    let split = |node: usize| {
        let node = &subject.nodes[node];
        subject.items[node.items.range()].split_at(node.results.into())
    };
    let resolved = |item: &Item| item.value().map(|value| plan.resolve(value));
    let read = plan.outputs_of(root).iter().flat_map(|output| &plan.items[output.items.range()]);
    let kept: Vec<_> = read.chain(split(root).0).filter_map(resolved).collect();
    let (mut found, mut level) = (vec![root], 0..1);
    for _ in 0..DEEPEST_FOLD {
        for position in level.clone() {
            let is_gone = |item: &&Item| resolved(item).is_some_and(|it| !kept.contains(&it));
            for &item in split(found[position]).1.iter().filter(is_gone) {
                let node = subject.definition(item).map(|node| node as usize);
                found.extend(node.filter(|node| !found.contains(node)));
            }
        }
        level = level.end..found.len();
    }
    found.split_off(1)
}
