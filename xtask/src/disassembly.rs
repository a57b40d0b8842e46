//! Reads an object file's code with LLVM's tools.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use xshell::cmd;

use crate::job::Job;
use crate::process::Run;

pub(crate) type Function = Vec<Instruction>;

pub(crate) struct Instruction {
    pub(crate) address: u64,
    pub(crate) bytes: String,
    pub(crate) text: String,
    /// Where it branches to, or what else it names.
    pub(crate) destination: Option<u64>,
    pub(crate) relocation: Option<Relocation>,
    /// Where the caller's frame and registers are.
    pub(crate) unwinding: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Relocation {
    kind: String,
    /// A symbol, perhaps with an addend.
    value: String,
}

impl Instruction {
    /// Its text without any number.
    pub(crate) fn outline(&self) -> String {
        static NUMBERS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"-?0x[0-9a-f]+| <.*| +(#|//) .*").unwrap());
        NUMBERS.replace_all(&self.text, "").into()
    }

    pub(crate) fn is_padding(&self) -> bool {
        ["nop", "c.nop", "hint #0", "addi zero, zero, 0x0"].contains(&&*self.text)
            || ["nopw", "nopl", "udf #0x0"].iter().any(|start| self.text.starts_with(start))
    }
}

impl Relocation {
    /// Places that have no name of their own are not compared. A linker takes a `GOTPCRELX` for a
    /// `GOTPCREL` that it may improve on.
    pub(crate) fn agrees_with(&self, other: &Relocation) -> bool {
        let kind = |it: &Relocation| {
            it.kind.replace("PLT32", "PC32").replace("REX_", "").replace("PCRELX", "PCREL")
        };
        let is_nameless = |it: &Relocation| it.value.starts_with('.');
        kind(self) == kind(other)
            && (self.value == other.value || is_nameless(self) || is_nameless(other))
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Instruction { address, bytes, text, relocation, unwinding, .. } = self;
        write!(f, "{address:x}: {bytes}  {text}  {relocation:?}  {unwinding:?}")
    }
}

/// Its functions by name. Only those in `.text` get their unwind rules.
pub(crate) fn disassemble(job: &Job, object: &str) -> Result<BTreeMap<String, Function>> {
    let frames = frames(job, object)?;
    let listing = cmd!(job.sh, "llvm-objdump-22 --disassemble --reloc {object}");
    let is_x86 = job.sh.read_binary_file(object)?.get(18) == Some(&62);
    let listing = listing.args((!is_x86).then_some("-Mno-aliases")).text()?;
    let heading = Regex::new(r"^([0-9a-f]+) <([^.].*)>:$")?;
    let instruction = Regex::new(r"^ +([0-9a-f]+): ([0-9a-f ]+?) *\t(.*)$")?;
    let relocation = Regex::new(r"^\s+[0-9a-f]+:\s+(R_\w+)\s+(.*)$")?;
    let destination = Regex::new(r"0x([0-9a-f]+) <")?;

    let (mut all, mut rows, mut is_text) = (Vec::<(String, Function)>::new(), None, false);
    for line in listing.lines() {
        if let Some(section) = line.strip_prefix("Disassembly of section ") {
            is_text = section == ".text:";
        } else if let Some(found) = heading.captures(line) {
            rows = frames.get(&hex(&found[1])?).filter(|_| is_text);
            all.push((found[2].into(), Vec::new()));
        } else if let Some(found) = relocation.captures(line) {
            let last =
                all.last_mut().and_then(|it| it.1.last_mut()).context("a stray relocation")?;
            last.relocation
                .get_or_insert(Relocation { kind: found[1].into(), value: found[2].into() });
        } else if let Some((found, (_, function))) = instruction.captures(line).zip(all.last_mut())
        {
            let (address, text) = (hex(&found[1])?, found[3].trim().replace('\t', " "));
            function.push(Instruction {
                address,
                bytes: found[2].into(),
                destination: destination.captures(&text).map(|it| hex(&it[1])).transpose()?,
                text,
                relocation: None,
                unwinding: rows
                    .and_then(|it| it.range(..=address).next_back())
                    .map(|it| it.1.clone()),
            });
        }
    }
    Ok(all.into_iter().collect())
}

/// The rows of each unwind table, by its address. Tables of different sections can have the same,
/// and are then left out.
fn frames(job: &Job, object: &str) -> Result<BTreeMap<u64, BTreeMap<u64, String>>> {
    let dump = cmd!(job.sh, "llvm-dwarfdump-22 --eh-frame {object}").text()?;
    let dump = dump.split(".eh_frame contents").last().unwrap_or_default();
    let row = Regex::new(r"(?m)^ +0x([0-9a-f]+): (CFA=.*)$")?;
    let mut all = BTreeMap::new();
    for table in dump.split(" pc=").skip(1) {
        let start = hex(table.split('.').next().unwrap_or_default())?;
        let rows = row.captures_iter(table).map(|it| Ok((hex(&it[1])?, it[2].to_owned())));
        let rows = rows.collect::<Result<_>>()?;
        all.entry(start).and_modify(BTreeMap::clear).or_insert(rows);
    }
    Ok(all)
}

fn hex(digits: &str) -> Result<u64> {
    Ok(u64::from_str_radix(digits, 16)?)
}
