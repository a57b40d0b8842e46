//! Ways to damage the text of a machine function.

use anyhow::Result;
use fancy_regex::{Match, Regex};
use fastrand::Rng;

use crate::mir;

const VIRTUAL: &str = r"%\d+\b";
const PHYSICAL: &str = r"\$(?!noreg)\w+";
const OPCODE: &str = r"(?<![\w$%.@&!:-])[A-Za-z]\w*[A-Z]\w*(?= |$)";

pub(super) struct Mutation {
    pub(super) name: &'static str,
    edit: Edit,
}

enum Edit {
    Delete,
    Repeat,
    Move,
    Swap,
    /// Drops an item from a line with this key.
    Unlist(&'static str),
    ChangeClass,
    /// Replaces one match. `{it}` stands for it, and `{other}` for any match in the function.
    Rewrite(Regex, &'static str),
}

pub(super) fn all() -> Result<Vec<Mutation>> {
    let rewrite = |pattern: &str, new| anyhow::Ok(Edit::Rewrite(Regex::new(pattern)?, new));
    let register = format!("{VIRTUAL}|{PHYSICAL}");
    let operand = |pattern: &str| format!("(?<=,) (?:{pattern})(?=,|$)");
    let edits = [
        ("delete an instruction", Edit::Delete),
        ("repeat an instruction", Edit::Repeat),
        ("move an instruction", Edit::Move),
        ("swap two instructions", Edit::Swap),
        ("drop a successor", Edit::Unlist("    successors: ")),
        ("drop a live-in", Edit::Unlist("    liveins: ")),
        ("change a class", Edit::ChangeClass),
        ("change an opcode", rewrite(OPCODE, "{other}")?),
        ("change a virtual use", rewrite(&format!("{VIRTUAL}(?!:)"), "{other}")?),
        ("change a physical register", rewrite(PHYSICAL, "{other}")?),
        ("change a block", rewrite(r"%bb\.\d+", "{other}")?),
        ("add a kill", rewrite(&format!("(?<=[,A-Z]) (?:{register})"), " killed{it}")?),
        ("add a dead", rewrite(r"^ +(?=[%$r]\S.* = )", "{it}dead ")?),
        ("drop an operand", rewrite(", (?!debug-|!|align)[^,:()]+(?=,|$)", "")?),
        ("add an operand", rewrite(&operand(&format!(r"{register}|\d+")), "{it},{other}")?),
        ("a number for a register", rewrite(&operand(&register), " 1")?),
        ("a register for a number", rewrite(&operand(r"\d+"), " $noreg")?),
    ];
    Ok(edits.map(|(name, edit)| Mutation { name, edit }).into())
}

impl Mutation {
    /// Gives `None` if the function has no place for it.
    pub(super) fn apply(&self, rng: &mut Rng, lines: &mut Vec<String>) -> Option<()> {
        match &self.edit {
            Edit::Delete => drop(lines.remove(pick(rng, lines, is_instruction)?)),
            Edit::Repeat => {
                let at = pick(rng, lines, is_instruction)?;
                lines.insert(at, lines[at].clone());
            }
            Edit::Move => {
                let line = lines.remove(pick(rng, lines, is_instruction)?);
                lines.insert(pick(rng, lines, is_instruction)?, line);
            }
            Edit::Swap => {
                let at = pick(rng, lines, is_instruction)?;
                lines.get(at + 1).filter(|next| next.starts_with("    "))?;
                lines.swap(at, at + 1);
            }
            Edit::Unlist(key) => {
                let at = pick(rng, lines, |line| line.starts_with(key))?;
                let list = lines[at].strip_prefix(key)?.split(';').next()?;
                let mut items: Vec<_> = list.split(", ").collect();
                items.remove(rng.usize(..items.len()));
                lines[at] = format!("{key}{}", items.join(", "));
            }
            Edit::ChangeClass => change_class(rng, lines)?,
            Edit::Rewrite(pattern, new) => {
                let (at, found) = pick_match(rng, lines, pattern)?;
                let (_, other) = pick_match(rng, lines, pattern)?;
                let new = new.replace("{it}", found.as_str()).replace("{other}", other.as_str());
                let range = found.range();
                lines[at].replace_range(range, &new);
            }
        }
        Some(())
    }
}

fn is_instruction(line: &str) -> bool {
    mir::is_instruction(line) && !mir::is_debug(line)
}

/// The place of a random line among those that fit.
fn pick(rng: &mut Rng, lines: &[String], fits: impl Fn(&str) -> bool) -> Option<usize> {
    rng.choice((0..lines.len()).filter(|&at| fits(&lines[at])).collect::<Vec<_>>())
}

fn pick_match<'a>(
    rng: &mut Rng,
    lines: &'a [String],
    pattern: &Regex,
) -> Option<(usize, Match<'a>)> {
    let fits = |line: &str| is_instruction(line) && pattern.is_match(line).unwrap_or(false);
    let at = pick(rng, lines, fits)?;
    let matches: Vec<_> = pattern.find_iter(&lines[at]).map_while(Result::ok).collect();
    Some((at, rng.choice(matches)?))
}

/// Gives a virtual register the class of another.
fn change_class(rng: &mut Rng, lines: &mut [String]) -> Option<()> {
    let text = lines.join("\n");
    let declaration = regex::Regex::new(r"id: (\d+), class: (\w+)").ok()?;
    let classes: Vec<_> = declaration.captures_iter(&text).map(|it| it.extract().1).collect();
    let ([number, old], [_, new]) = (rng.choice(&classes)?, rng.choice(&classes)?);
    let named = regex::Regex::new(&format!(r"(id: {number}, class: |%{number}:){old}\b")).ok()?;
    for line in lines {
        *line = named.replace_all(line, format!("${{1}}{new}")).into_owned();
    }
    Some(())
}
