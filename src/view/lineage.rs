//! What has been made of what, from one stage to the next.
//!
//! Each node, instruction and virtual register has a key, which its elements carry as `data-key`.
//! A click lights up a key with all its ancestors and descendants, and shows their notes.

use std::fmt::{self, Write};

use dagmir_dag::NodeId;
use dagmir_mir::VReg;
use dagmir_select::Choice;
use indexmap::IndexMap;

use super::Column;
use super::html::Escaped;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(char, usize);

impl Key {
    pub(super) fn node(column: Column, node: NodeId) -> Key {
        Key(column.letter(), node.index())
    }

    pub(super) fn instr(column: Column, position: usize) -> Key {
        Key(column.letter(), position)
    }

    /// A register descends from all that defines or stands for its value.
    pub(super) fn register(reg: VReg) -> Key {
        Key('r', reg.index())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lineage {
    links: Vec<(Key, Key)>,
    notes: IndexMap<String, Vec<Key>>,
}

impl Lineage {
    pub(super) fn link(&mut self, parent: Key, child: Key) {
        self.links.push((parent, child));
    }

    pub(super) fn note(&mut self, keys: impl IntoIterator<Item = Key>, text: String) {
        self.notes.entry(text).or_default().extend(keys);
    }

    /// Names the rule that has `made` some items, which also descend from what it has folded.
    pub(super) fn choice<Id: Copy>(
        &mut self,
        choice: &Choice<Id>,
        key: impl Fn(Id) -> Key,
        made: &[Key],
    ) {
        for &folded in &choice.folded {
            made.iter().for_each(|&child| self.link(key(folded), child));
        }
        let rules: Vec<String> = choice.rules.iter().map(ToString::to_string).collect();
        let root = made.is_empty().then(|| key(choice.root));
        let text = format!("Selected by {}", rules.join("\n  with "));
        self.note(made.iter().copied().chain(root), text);
    }

    pub(super) fn write(&self, html: &mut String) {
        let mut links = self.links.clone();
        links.sort_unstable();
        links.dedup();
        *html += "<div data-links=\"";
        links.iter().for_each(|(parent, child)| _ = write!(html, "{parent} {child} "));
        *html += "\">";
        for (text, keys) in &self.notes {
            *html += "<p data-about=\"";
            keys.iter().for_each(|key| _ = write!(html, "{key} "));
            let _ = write!(html, "\">{}</p>", Escaped(text));
        }
        *html += "</div>";
    }
}
