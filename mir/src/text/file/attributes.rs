//! Function attributes in the IR module, which is MIR's only place for a function's processor.

use memchr::memchr_iter;
use rustc_hash::FxHashMap;

use super::{MirFile, Piece, ir};
use crate::machine::Subtarget;
use crate::text::{quote, spell, unquote};

/// Whether an IR module names its target.
pub fn ir_has_triple(ir: &str) -> bool {
    ir::triple(ir).is_some()
}

/// An IR module from which these functions get their processors back, unless `ir` is one already.
pub fn ir_with_processors<'f>(
    ir: Option<&str>,
    functions: impl Iterator<Item = (&'f str, &'f Subtarget)>,
) -> Option<String> {
    let functions: Vec<_> = functions.collect();
    let file = MirFile { ir, triple: ir.and_then(ir::triple), ..MirFile::split("").ok()? };
    let mut unnamed_before = 0;
    let is_stated = |&(name, subtarget): &(&str, &Subtarget)| {
        let piece =
            Piece { name: name.to_owned().into(), name_span: 0..0, unnamed_before, span: 0..0 };
        unnamed_before += usize::from(name.is_empty());
        file.subtarget(&piece, subtarget.machine()).is_ok_and(|found| found == *subtarget)
    };
    if functions.iter().all(is_stated) {
        return None;
    }

    let attributes = |subtarget: &Subtarget| {
        let [cpu, features] = [subtarget.cpu(), subtarget.features()].map(quote);
        format!(r#" "target-cpu"={cpu} "target-features"={features}"#)
    };
    let Some(ir) = ir else {
        let stub = |&(name, subtarget): &(&str, _)| {
            format!("define void @{}(){} {{ unreachable }}\n", spell(name), attributes(subtarget))
        };
        return Some(functions.iter().map(stub).collect());
    };
    let subtargets: FxHashMap<_, _> = functions.into_iter().collect();
    let with_processor = |line: &str| {
        let heading = Heading::of(line).filter(|heading| heading.is_definition)?;
        let subtarget = subtargets.get(&*unquote(heading.name).ok()?)?;
        let (before, after) = line.split_at(heading.attributes_start?);
        Some([before, &attributes(subtarget), after].concat())
    };
    // Groups are shared between functions, and win over what stands in a heading.
    Some(change_attributes(ir, |line| {
        let bare =
            without_attribute(without_attribute(line.into(), "target-cpu"), "target-features");
        with_processor(&bare).unwrap_or(bare)
    }))
}

/// An IR module in which no function has this string attribute.
pub fn ir_without_attribute(ir: &str, key: &str) -> String {
    change_attributes(ir, |line| without_attribute(line.into(), key))
}

/// Changes the lines that have attributes of functions, which are few of a module's.
fn change_attributes(ir: &str, change: impl Fn(&str) -> String) -> String {
    let (mut changed, mut copied) = (String::with_capacity(ir.len()), 0);
    let mut start = 0;
    for end in memchr_iter(b'\n', ir.as_bytes()).map(|at| at + 1).chain([ir.len()]) {
        let line = &ir[start..end];
        let may_have_some = matches!(line.trim_ascii_start().as_bytes(), [b'a' | b'd', ..]);
        if may_have_some && (group_of(line).is_some() || Heading::of(line).is_some()) {
            changed.extend([&ir[copied..start], &change(line)]);
            copied = end;
        }
        start = end;
    }
    changed + &ir[copied..]
}

fn without_attribute(line: String, key: &str) -> String {
    let around = line.split_once(&format!("\"{key}\"=\""));
    let Some((before, (_, after))) =
        around.and_then(|(before, rest)| Some((before, rest.split_once('"')?)))
    else {
        return line;
    };
    let rest = [before, after].concat();
    // A group cannot be empty, but need not be defined.
    let is_empty = group_of(&rest)
        .is_some_and(|(_, list)| list.split_whitespace().collect::<String>() == "{}");
    if is_empty { String::new() } else { rest }
}

/// The functions that have an attribute such as `noreturn`, as the IR spells them.
pub(crate) fn ir_functions_with(ir: &str, attribute: &str) -> Vec<String> {
    let has_word = |text: &str, word: &str| text.split([' ', '\t', '{', '}']).any(|it| it == word);
    let groups = ir.lines().filter_map(group_of).filter(|(_, list)| has_word(list, attribute));
    let words: Vec<&str> = groups.map(|(name, _)| name).chain([attribute]).collect();
    let name_of = |line: &str| {
        let heading = Heading::of(line)?;
        let attributes = &line[heading.attributes_start?..];
        words.iter().any(|word| has_word(attributes, word)).then(|| heading.name.to_owned())
    };
    ir.lines().filter_map(name_of).collect()
}

/// The name of the group of attributes that a line defines, such as `#0`, and its list.
fn group_of(line: &str) -> Option<(&str, &str)> {
    let (name, list) = line.trim_start().strip_prefix("attributes")?.split_once('=')?;
    Some((name.trim(), list))
}

/// The line that declares or defines a function.
struct Heading<'s> {
    is_definition: bool,
    name: &'s str,
    /// Where on the line function attributes can stand, unless the parameters go on below.
    attributes_start: Option<usize>,
}

impl<'s> Heading<'s> {
    fn of(line: &'s str) -> Option<Heading<'s>> {
        let keyword =
            line.split_whitespace().next().filter(|it| matches!(*it, "define" | "declare"))?;
        let mut is_quoted = false;
        let mut marks = line.char_indices().filter(|&(_, letter)| {
            is_quoted ^= letter == '"';
            !is_quoted
        });
        let (at, _) = marks.find(|&(_, letter)| letter == '@')?;
        let (open, _) = marks.find(|&(_, letter)| letter == '(')?;
        let mut depth = 1;
        let close = marks.find(|&(_, letter)| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        });
        let attributes_start = close.map(|(close, _)| {
            let mut rest = &line[close + 1..];
            for word in ["local_unnamed_addr", "unnamed_addr"] {
                rest = rest.trim_start().strip_prefix(word).unwrap_or(rest);
            }
            let space =
                rest.trim_start().strip_prefix("addrspace").and_then(|it| it.split_once(')'));
            line.len() - space.map_or(rest, |(_, after)| after).len()
        });
        Some(Heading {
            is_definition: keyword == "define",
            name: line[at + 1..open].trim(),
            attributes_start,
        })
    }
}
