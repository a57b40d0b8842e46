//! Holds `dagmir verify` against LLVM's machine verifier.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use regex::Regex;
use xshell::cmd;

use super::mutations::{self, Mutation};
use crate::arch::Arch;
use crate::corpus::Module;
use crate::job::Job;
use crate::mir;
use crate::process::{Outcome, Run};

const REQUIRED_SHARE: f64 = 0.95;

/// Damages functions at random, and asks both dagmir's verifier and llc's about each
///
/// The functions are those of the small modules, after selection and after allocation. This lists
/// the cases on which the two disagree, and fails if those are more than 5%. llc misses a read
/// without a def if it is in the entry block. Such a case is asked again behind an empty entry
/// block, and is counted apart.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many mutations to try
    count: NonZeroUsize,
    #[arg(default_value_t = 1)]
    seed: u64,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let (files, mutations) = (sound_files(job)?, mutations::all()?);
    let mut functions = Vec::new();
    for (ir, documents) in files.iter().map(|file| mir::documents(file)) {
        functions.extend(documents.into_iter().map(|function| (ir, function)));
    }
    let complaint = Regex::new(r"Bad machine code: (.*) \*\*\*|error: (?:\S+:\d+:\d+: )?(.*)")?;
    let names = Regex::new(r"[%$]\w+|bb\.\d+")?;
    let (count, mut rng) = (args.count.get(), Rng::with_seed(args.seed));
    let (mut refused, mut hidden, mut disagreements) = (0, 0, BTreeMap::<String, usize>::new());
    for _ in 0..count {
        let mutation = &mutations[rng.usize(..mutations.len())];
        let text = mutant(&mut rng, mutation, &functions)?;
        let theirs = ask_llc(job, &text)?;
        let ours = job.dagmir("verify in.mir").attempt_within(120)?;
        ensure!(matches!(ours.status.code(), Some(0 | 1)), "dagmir crashed:\n{}", ours.stderr);
        refused += usize::from(!theirs.passed());
        let (refuser, report) = match (theirs.passed(), ours.passed()) {
            (true, true) | (false, false) => continue,
            (true, false) if is_hidden_in_entry(job, &text)? => {
                hidden += 1;
                continue;
            }
            (true, false) => ("dagmir", ours.stderr),
            (false, true) => ("llc", theirs.stderr),
        };
        let reason = complaint.captures(&report).and_then(|it| it.get(1).or(it.get(2)));
        let reason = names.replace_all(reason.map_or("a crash", |it| it.as_str()), "_");
        let case = format!("only {refuser} refuses ({}): {reason}", mutation.name);
        *disagreements.entry(case).or_default() += 1;
    }

    let agreed = count - disagreements.values().sum::<usize>();
    let mut cases = Vec::from_iter(disagreements);
    cases.sort_by_key(|&(_, times)| Reverse(times));
    for (case, times) in cases {
        println!("{times:4} {case}");
    }
    let at_once = agreed - hidden;
    println!("llc refuses {refused} of {count} mutations; the two agree on {at_once} as they are,");
    println!("and on {agreed} once llc looks into the entry block");
    ensure!(agreed as f64 >= REQUIRED_SHARE * count as f64, "the verifiers disagree too often");
    Ok(())
}

/// The MIR files that llc accepts before they are damaged.
fn sound_files(job: &Job) -> Result<Vec<String>> {
    let programs = ["stress1", "stress2", "vectors", "corners-g", "unwind-g"];
    let mut files = Vec::new();
    for module in Module::product(&programs, &Arch::CPUS) {
        let selected = format!("-stop-after={}", module.arch.selection_pass());
        for stop in [&selected, "-stop-before=stack-slot-coloring"] {
            let text = job.llc(module.arch, "-o -").arg(stop).arg(module.bitcode()?).text()?;
            if ask_llc(job, &text)?.passed() {
                files.push(text);
            } else {
                println!("{module} {stop}: left out, as llc refuses it unchanged");
            }
        }
    }
    Ok(files)
}

/// Leaves the text in `in.mir`.
fn ask_llc(job: &Job, text: &str) -> Result<Outcome> {
    job.sh.write_file("in.mir", text)?;
    cmd!(job.sh, "llc-22 -run-pass=none -verify-machineinstrs in.mir -o /dev/null")
        .attempt_within(120)
}

/// Whether llc finds a read without a def, once the entry block is no longer the first.
fn is_hidden_in_entry(job: &Job, text: &str) -> Result<bool> {
    let text = Regex::new(r"(?m)^body: +\|\n")?.replace_all(text, "${0}  bb.99999:\n");
    Ok(ask_llc(job, &text)?.stderr.contains("defs don't dominate all uses"))
}

/// A file that holds one function with this mutation.
fn mutant(rng: &mut Rng, mutation: &Mutation, functions: &[(&str, &str)]) -> Result<String> {
    let comment = Regex::new(r" /\*.*?\*/")?;
    for _ in 0..1000 {
        let Some((ir, function)) = rng.choice(functions) else { break };
        let before: Vec<_> = comment.replace_all(function, "").lines().map(String::from).collect();
        let mut lines = before.clone();
        if mutation.apply(rng, &mut lines).is_some() && lines != before {
            return Ok(format!("{ir}\n---\n{}\n", lines.join("\n")));
        }
    }
    bail!("there is no function in which to {}", mutation.name)
}
