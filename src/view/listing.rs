//! The schedule and the MIR as lists, in which values can be clicked.

use std::fmt::Write;

use dagmir_dag::{self as dag, Dag, Operand, Step};
use dagmir_emitter::Explanations;
use dagmir_mir::{BlockId, Reg};

use super::Stages;
use super::html::{Escaped, node_keys, value_keys};

pub(super) fn schedule(
    html: &mut String,
    function: &dag::Function,
    explanations: &Explanations,
    dag: &Dag,
) {
    *html += "<ol>";
    for step in function.schedule(dag) {
        let Step::Node(id) = step else {
            let keys = if let Step::Clone(id) = step {
                node_keys(function, explanations, id)
            } else {
                String::new()
            };
            let _ = write!(
                html,
                "<li class=forced data-keys=\"{keys}\">{}</li>",
                Escaped(&function.step_text(&step))
            );
            continue;
        };
        let node = &function[id];
        let _ = write!(
            html,
            "<li{} data-keys=\"{}\" data-note=\"{}\">{} = <b>{}</b>",
            if node.glue.is_some() { " class=glued" } else { "" },
            node_keys(function, explanations, id),
            Escaped(&function.node_text(id)),
            Escaped(&function.node_name(id)),
            Escaped(function.op_name(node.op))
        );
        for (position, operand) in function.operands(node).iter().enumerate() {
            *html += if position == 0 { " " } else { ", " };
            let keys = match *operand {
                Operand::Value(value) => Some(value_keys(function, explanations, value)),
                _ => operand.as_reg().and_then(Reg::virt).map(|reg| format!("r{}", reg.index())),
            };
            linked(html, keys, &function.operand_text(operand));
        }
        *html += "</li>";
    }
    *html += "</ol>";
}

fn linked(html: &mut String, keys: Option<String>, text: &str) {
    let _ = match keys {
        Some(keys) => write!(html, "<a data-keys=\"{keys}\">{}</a>", Escaped(text)),
        None => write!(html, "{}", Escaped(text)),
    };
}

impl Stages<'_> {
    pub(super) fn instructions(&self, html: &mut String, block: BlockId) {
        *html += "<ol>";
        for instr in self.mir.instrs(block) {
            let explanations = self.emission.map(|(_, explanations)| explanations);
            let origin = explanations.and_then(|all| all.origin(instr));
            let reason = explanations.and_then(|all| all.copy_reason(instr));
            let class = match reason {
                Some(_) => " class=forced",
                None if self.mir[instr].is_debug() => " class=debug",
                None => "",
            };
            let keys = origin.map_or(String::new(), |node| format!("n{}", node.index()));
            let _ = write!(html, "<li{class} data-keys=\"{keys}\"");
            if let Some(reason) = reason {
                let _ =
                    write!(html, " data-note=\"A copy, because {}.\"", Escaped(&reason.message));
            }
            *html += ">";

            let text = self.mir.instr_text(instr);
            let mut rest = text.as_str();
            let operands = self.mir.operands(instr).iter();
            for reg in operands.filter_map(|operand| operand.as_reg()?.reg.virt()) {
                let name = self.mir.reg_text(reg);
                let Some((before, after)) = split_at_word(rest, &name) else { continue };
                linked(html, None, before);
                linked(html, Some(format!("r{}", reg.index())), &name);
                rest = after;
            }
            linked(html, None, rest);
            *html += "</li>";
        }
        *html += "</ol>";
    }

    /// What is shown about a register when it is clicked.
    pub(super) fn notes(&self, html: &mut String) {
        let Some((function, explanations)) = self.emission else { return };
        for narrowing in explanations.narrowings() {
            let [from, to] =
                [narrowing.from, narrowing.to].map(|class| self.mir.machine().class_name(class));
            let user =
                narrowing.reason.node.map(|node| format!(" for {}", function.node_name(node)));
            let (reg, user) = (self.mir.reg_text(narrowing.reg), user.unwrap_or_default());
            let note =
                format!("{reg} was narrowed from `{from}` to `{to}`{user}: {}.", narrowing.reason);
            let _ = write!(
                html,
                "<i hidden data-keys=r{} data-note=\"{}\"></i>",
                narrowing.reg.index(),
                Escaped(&note)
            );
        }
    }
}

/// What stands before and after the first `word` that is not the start of a longer one.
fn split_at_word<'t>(text: &'t str, word: &str) -> Option<(&'t str, &'t str)> {
    let mut splits =
        text.match_indices(word).map(|(at, _)| (&text[..at], &text[at + word.len()..]));
    splits.find(|(_, after)| !after.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
}
