//! Text in HTML, and the keys by which the page links what belongs together.
//!
//! An element lists its keys in `data-keys`: `n7` for a node, `r3` for a virtual register. A click
//! lights up everything that shares a key with what was clicked.

use std::fmt;

use dagmir_dag::{self as dag, NodeId, ValueId};
use dagmir_emitter::Explanations;

/// Displays text so that it stays text, in an element or in a quoted attribute.
pub(super) struct Escaped<'a>(pub(super) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&html_escape::encode_quoted_attribute(self.0))
    }
}

/// The keys of a value: its node, and its register if it has one.
pub(super) fn value_keys(
    function: &dag::Function,
    explanations: &Explanations,
    value: ValueId,
) -> String {
    let reg = explanations.register(value).and_then(|reg| reg.virt());
    let reg = reg.map_or(String::new(), |reg| format!(" r{}", reg.index()));
    format!("n{}{reg}", function[value].node.index())
}

/// The keys of a node: itself, and the registers of its results.
pub(super) fn node_keys(
    function: &dag::Function,
    explanations: &Explanations,
    node: NodeId,
) -> String {
    let regs = function[node].results().filter_map(|value| explanations.register(value)?.virt());
    regs.fold(format!("n{}", node.index()), |keys, reg| format!("{keys} r{}", reg.index()))
}
