//! The changes that an IR module needs on its way to `llc`.

use rustc_hash::FxHashMap;

use super::heading::{Statement, statements};
use super::ir_triple;
use crate::machine::Subtarget;
use crate::text::{MirFile, quote, spell, unquote};

/// An IR module with a triple, unless it has one, and with these module flags added. Each is the
/// inside of a metadata node.
pub fn ir_for_target(ir: &str, triple: Option<&str>, flags: &[&str]) -> String {
    let triple = triple.filter(|_| ir_triple(ir).is_none());
    let mut lines =
        Vec::from_iter(triple.map(|triple| format!("target triple = {}", quote(triple))));
    lines.extend(ir.lines().map(String::from));
    let number = |line: &str| {
        line.trim_start().strip_prefix('!')?.split_once('=')?.0.trim().parse::<u32>().ok()
    };
    let first_free = ir.lines().filter_map(number).max().map_or(0, |last| u64::from(last) + 1);
    for (flag, number) in flags.iter().zip(first_free..) {
        // A second definition of a named node adds to the first.
        lines.extend([
            format!("!llvm.module.flags = !{{!{number}}}"),
            format!("!{number} = !{{{flag}}}"),
        ]);
    }
    lines.join("\n") + "\n"
}

/// An IR module from which these functions get their processors back, unless `ir` is one already.
pub fn ir_with_processors<'f>(
    ir: Option<&str>,
    functions: impl Iterator<Item = (&'f str, &'f Subtarget)>,
) -> Option<String> {
    let functions: Vec<_> = functions.collect();
    if MirFile::states_processors(ir, &functions) {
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
    let with_processor = |text: &str| {
        let (_, Statement::Function(heading)) = statements(text).next()? else { return None };
        let subtarget =
            subtargets.get(&*unquote(heading.name).ok()?).filter(|_| heading.is_definition)?;
        let before = &text[..text.len() - heading.attributes.len()];
        Some([before, &attributes(subtarget), heading.attributes].concat())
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
    for (span, _) in statements(ir).filter(|found| !matches!(found.1, Statement::Variable(..))) {
        changed.extend([&ir[copied..span.start], &change(&ir[span.clone()])]);
        copied = span.end;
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
    let is_empty = matches!(statements(&rest).next(), Some((_, Statement::Group(_, list)))
        if list.split_whitespace().collect::<String>() == "{}");
    if is_empty { String::new() } else { rest }
}
