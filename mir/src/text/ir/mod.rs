//! The one reader of the IR module that goes with machine functions. It reads the module's
//! outline: its triple, and the lines that declare globals and list attributes.

mod edit;
mod heading;

use std::borrow::Cow;

use dagmir_core::{FunctionAttributes, Global, GlobalKind, Globals, Linkage, Visibility};
use rustc_hash::FxHashMap;

use super::{lines, unquote};
pub use edit::{ir_for_target, ir_with_processors, ir_without_attribute};
use heading::{Heading, Statement, statements};

/// The last target triple of an IR module.
pub fn ir_triple(ir: &str) -> Option<&str> {
    let is_triple = |line: &&str| line.starts_with("target triple");
    let lines = lines::of(ir).map(str::trim_ascii_start).skip_while(|line| !is_triple(line));
    // LLVM allows none after a function, so the search ends early.
    let head = lines.take_while(|line| !line.starts_with("define"));
    head.filter(is_triple).last()?.split('"').nth(1)
}

/// The functions and variables of an IR module, without their types and contents.
pub fn ir_globals(ir: &str) -> Globals {
    Outline::new(ir).globals()
}

#[derive(Debug, Default)]
pub(super) struct Outline<'s> {
    functions: Vec<Heading<'s>>,
    /// The name of each variable or alias, and what follows it.
    variables: Vec<(&'s str, &'s str)>,
    /// Positions among the functions: of each definition, and of those that have only a number.
    definitions: FxHashMap<Cow<'s, str>, usize>,
    unnamed: Vec<usize>,
    /// For each group such as `#0`, its attributes.
    groups: FxHashMap<&'s str, &'s str>,
}

impl<'s> Outline<'s> {
    pub(super) fn new(ir: &'s str) -> Outline<'s> {
        let mut outline = Outline::default();
        for (_, statement) in statements(ir) {
            match statement {
                Statement::Group(name, list) => _ = outline.groups.insert(name, list),
                Statement::Variable(name, rest) => outline.variables.push((name, rest)),
                Statement::Function(heading) => outline.add_function(heading),
            }
        }
        outline
    }

    fn add_function(&mut self, heading: Heading<'s>) {
        let position = self.functions.len();
        if heading.is_definition {
            if heading.name.bytes().all(|byte| byte.is_ascii_digit()) {
                self.unnamed.push(position);
            }
            self.definitions.extend(unquote(heading.name).map(|name| (name, position)));
        }
        self.functions.push(heading);
    }

    /// The value of a string attribute of a definition. `key` includes its quotes. If the function
    /// has no name, `rank` says which of those it is.
    pub(super) fn attribute(&self, name: &str, rank: usize, key: &str) -> Option<&'s str> {
        let position =
            if name.is_empty() { self.unnamed.get(rank) } else { self.definitions.get(name) };
        self.value(&self.functions[*position?], key)
    }

    fn value(&self, heading: &Heading<'s>, key: &str) -> Option<&'s str> {
        let rest = self.lists(heading).find_map(|text| text.split_once(key))?.1;
        rest.strip_prefix('=').map_or(Some(""), |value| value.split('"').nth(1))
    }

    /// The attributes that stand in a heading, and then those of each group that it names.
    fn lists(&self, heading: &Heading<'s>) -> impl Iterator<Item = &'s str> {
        let groups = words(heading.attributes).filter(|word| word.starts_with('#'));
        [heading.attributes]
            .into_iter()
            .chain(groups.filter_map(|name| self.groups.get(name).copied()))
    }

    pub(super) fn globals(&self) -> Globals {
        let mut globals = Globals::new();
        for &(name, rest) in &self.variables {
            let mut kind = GlobalKind::Data(None);
            let is_qualifier = |word: &&str| {
                kind = match *word {
                    "global" | "constant" => GlobalKind::Data(None),
                    "alias" => GlobalKind::Alias(None),
                    "ifunc" => GlobalKind::IndirectFunction,
                    _ => return true,
                };
                false
            };
            let mut global = qualified(words(rest).take_while(is_qualifier));
            global.kind = kind;
            globals.insert(name, global);
        }
        // Thousands of functions share a few groups, which are long.
        let mut known = FxHashMap::default();
        for heading in &self.functions {
            let attributes =
                known.entry(heading.attributes).or_insert_with(|| self.attributes(heading));
            let mut global = qualified(words(heading.qualifiers));
            global.kind = GlobalKind::Function(attributes.clone());
            global.is_defined = heading.is_definition;
            globals.insert(heading.name, global);
        }
        globals
    }

    fn attributes(&self, heading: &Heading<'s>) -> FunctionAttributes {
        let mut attributes = FunctionAttributes::default();
        attributes.returns_twice =
            self.lists(heading).flat_map(words).any(|word| word == "returns_twice");
        attributes.keeps_frame_pointer = self.value(heading, r#""stackrealign""#).is_some()
            || self.value(heading, r#""frame-pointer""#).is_some_and(|when| when != "none");
        attributes.omits_leaf_frame_pointer = self
            .value(heading, r#""frame-pointer""#)
            .is_some_and(|when| when.starts_with("non-leaf"));
        attributes
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', '\r', '\n', '{', '}', '(']).filter(|word| !word.is_empty())
}

/// A global as the words before its type have it.
fn qualified<'s>(words: impl Iterator<Item = &'s str>) -> Global {
    let mut global = Global::defined(GlobalKind::Data(None), Linkage::External);
    for word in words {
        match word {
            "private" => global.linkage = Linkage::Private,
            "common" => global.linkage = Linkage::Common,
            "hidden" => global.visibility = Visibility::Hidden,
            "protected" => global.visibility = Visibility::Protected,
            "internal" => global.linkage = Linkage::Internal,
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => global.linkage = Linkage::Weak,
            "extern_weak" => (global.linkage, global.is_defined) = (Linkage::Weak, false),
            "external" | "available_externally" => global.is_defined = false,
            "dso_local" => global.is_dso_local = true,
            "thread_local" => global.is_thread_local = true,
            _ => {}
        }
    }
    global
}

#[cfg(test)]
mod tests {
    use dagmir_core::Locality::*;

    use super::*;

    #[test]
    fn locality_is_read_from_the_words_before_the_type() {
        let all = ir_globals(
            "@a = private constant [1 x i8] c\"x\"\n@b = global [9 x i8] c\" internal\"\n\
             @\"c d\" = internal thread_local(localexec) global i32 0\n\
             @e = extern_weak dso_local global i32\n  define internal void @\"f\"(ptr %x) {",
        );
        let found = ["a", "b", "\"c d\"", "e", "f", "g"].map(|name| all.locality(name));
        assert_eq!(found, [Local, Preemptible, ThreadLocal, Preemptible, Local, Preemptible]);
    }

    #[test]
    fn a_heading_can_span_lines() {
        let ir = "declare i32 @f(ptr,\n  i32) #1\ndeclare void @g() #10\nattributes #1 = { returns_twice }";
        assert_eq!(["f", "g"].map(|name| ir_globals(ir).returns_twice(name)), [true, false]);
    }
}
