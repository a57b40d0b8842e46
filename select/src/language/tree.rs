//! Joins the rules of a routine, so that those that start alike make their checks once.
//!
//! Of two rules that can match the same thing, the earlier is always tried first.

use super::Compiled;
use crate::table::op::{Jump, Line, Op};

/// A rule without the checks that have been made on the way to it.
#[derive(Clone, Copy)]
struct Rest<'a> {
    checks: &'a [Line],
    actions: &'a [Line],
}

/// Rules that have the same first check, without that.
type Group<'a> = (&'a Line, Vec<Rest<'a>>);

pub(super) fn join(rules: &[Compiled]) -> Vec<Line> {
    let rules: Vec<Rest<'_>> =
        rules.iter().map(|rule| Rest { checks: &rule.checks, actions: &rule.actions }).collect();
    let mut out = Vec::new();
    alternatives(&rules, &mut out);
    out
}

/// Whether two checks ask the same question, and cannot both hold.
fn exclude_each_other(a: &Line, b: &Line) -> bool {
    match (&a.op, &b.op) {
        (Op::Opcode { node, opcode }, Op::Opcode { node: same, opcode: other }) => {
            node == same && opcode != other
        }
        (Op::Type { at, types }, Op::Type { at: same, types: others }) => {
            at == same && types.and(**others).is_empty()
        }
        (Op::Among { at, bits }, Op::Among { at: same, bits: others }) => {
            at == same && (bits & others) << 1 == 0
        }
        _ => false,
    }
}

/// Groups as many of the first rules as one check, or one choice between checks, tells apart.
fn leading_groups<'a>(rules: &[Rest<'a>]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    for rule in rules {
        let Some((check, checks)) = rule.checks.split_first() else { break };
        let rest = Rest { checks, ..*rule };
        if let Some((_, members)) = groups.iter_mut().find(|(shared, _)| *shared == check) {
            members.push(rest);
        } else if groups.iter().all(|(other, _)| exclude_each_other(other, check)) {
            groups.push((check, vec![rest]));
        } else {
            break;
        }
    }
    groups
}

fn alternatives(mut rules: &[Rest<'_>], out: &mut Vec<Line>) {
    while let Some(first) = rules.first() {
        let groups = leading_groups(rules);
        if groups.is_empty() {
            // It always matches. Only built-in rules that it overrides can follow.
            return out.extend_from_slice(first.actions);
        }
        rules = &rules[groups.iter().map(|(_, members)| members.len()).sum()..];
        attempt(out, !rules.is_empty(), |out| choice(&groups, out));
    }
}

/// Adds what `body` does, inside a `Try` if something else follows.
fn attempt(out: &mut Vec<Line>, has_more: bool, body: impl FnOnce(&mut Vec<Line>)) {
    if !has_more {
        return body(out);
    }
    let position = out.len();
    out.push(Op::Try { resume: Jump(0) }.into());
    body(out);
    out[position] = Op::Try { resume: Jump(out.len() as u32) }.into();
}

fn choice(groups: &[Group<'_>], out: &mut Vec<Line>) {
    let first = groups[0].0;
    if groups.len() == 1 || matches!(first.op, Op::Among { .. }) {
        for (position, (check, members)) in groups.iter().enumerate() {
            attempt(out, position + 1 < groups.len(), |out| {
                out.push((*check).clone());
                alternatives(members, out);
            });
        }
        return;
    }
    let position = out.len();
    out.push(first.clone());
    let (mut opcodes, mut sets) = (Vec::new(), Vec::new());
    for (check, members) in groups {
        match &check.op {
            Op::Opcode { opcode, .. } => opcodes.push((*opcode, Jump(out.len() as u32))),
            Op::Type { types, .. } => sets.push((**types, Jump(out.len() as u32))),
            _ => {}
        }
        alternatives(members, out);
    }
    match first.op {
        Op::Opcode { node, .. } => {
            out[position].op = Op::SwitchOpcode { node, cases: opcodes.into() }
        }
        Op::Type { at, .. } => out[position].op = Op::SwitchType { at, cases: sets.into() },
        _ => {}
    }
}
