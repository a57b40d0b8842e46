//! The user's flags for `llc`, as far as dagmir has to know them.

use std::ffi::OsString;

#[derive(Clone, Debug, Default)]
pub(super) struct Options(pub(super) Vec<OsString>);

impl Options {
    /// The last value of `-name=VALUE` or `-name VALUE`, with one dash or two.
    pub(super) fn value(&self, name: &str) -> Option<&str> {
        let word = |position: usize| self.0.get(position)?.to_str();
        (0..self.0.len()).rev().find_map(|position| {
            let option = word(position)?.strip_prefix('-')?.trim_start_matches('-');
            match option.strip_prefix(name)? {
                "" => word(position + 1).or(Some("")),
                rest => rest.strip_prefix('='),
            }
        })
    }

    pub(super) fn optimise(&self) -> bool {
        self.value("O0").is_none() && self.value("O") != Some("0")
    }

    pub(super) fn ask_for_frame_pointer(&self) -> bool {
        self.value("frame-pointer").is_some_and(|kind| kind != "none")
            || self.value("stackrealign").is_some()
    }

    /// Whether they say at which pass `llc` takes over.
    pub(super) fn choose_start(&self) -> bool {
        self.value("start-before").or(self.value("start-after")).is_some()
    }

    /// Whether that is after `llc` would have expanded the pseudos that selection leaves.
    pub(super) fn start_late(&self, selection_pass: &str) -> bool {
        let follows_selection = |pass: &str| pass == selection_pass || pass == "instruction-select";
        self.value("start-after").is_some_and(|pass| !follows_selection(pass))
            || self.value("start-before").is_some_and(|pass| pass != "finalize-isel")
    }
}
