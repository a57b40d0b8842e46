//! Holds `dagmir timing` against llvm-mca.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use regex::Regex;
use xshell::cmd;

use crate::arch::Arch;
use crate::job::Job;
use crate::mca::{self, Block};
use crate::process::Run;

const REQUIRED_SHARE: f64 = 0.95;

/// Compares the cycles of blocks with llvm-mca's
///
/// For each processor of the modules' targets, this prints how many blocks take the same number of
/// cycles in 100 iterations. It fails if that is under 95%.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: mca::Inputs,
    /// The size of the sample of distinct blocks
    #[arg(long, default_value = "3000")]
    blocks: NonZeroUsize,
    /// Print this many unexplained differences
    #[arg(long, default_value_t = 0)]
    show: usize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let mut failed = Vec::new();
    for suite in args.inputs.suites(job)? {
        let sample = sample(suite.blocks, args.blocks.get())?;
        for cpu in suite.cpus {
            if equal_share(job, suite.arch, &cpu, &sample, args.show)? < REQUIRED_SHARE {
                failed.push(cpu);
            }
        }
    }
    ensure!(failed.is_empty(), "too few blocks are equal on {}", failed.join(", "));
    Ok(())
}

/// Blocks that differ only in their labels count once.
fn sample(blocks: Vec<Block>, size: usize) -> Result<Vec<Block>> {
    let label = Regex::new(r"\.L\w+")?;
    let keyed = blocks.into_iter().map(|it| (label.replace_all(&it.assembly, "").into_owned(), it));
    let mut distinct: Vec<_> = keyed.collect::<BTreeMap<_, _>>().into_values().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut distinct);
    distinct.truncate(size);
    Ok(distinct)
}

fn equal_share(job: &Job, arch: Arch, cpu: &str, blocks: &[Block], show: usize) -> Result<f64> {
    let report = mca::llvm(job, arch, cpu, blocks)?.arg("--iterations=100").text()?;
    let theirs = report.lines().filter_map(|line| line.strip_prefix("Total Cycles:"));
    let theirs = theirs.map(|cycles| cycles.trim().parse()).collect::<Result<Vec<u64>, _>>()?;
    let total = blocks.len();
    ensure!(theirs.len() == total, "llvm-mca timed {} of {total} blocks on {cpu}", theirs.len());
    let mut ours = HashMap::new();
    for mir in mca::mir_files(blocks) {
        ours.insert(mir, cycles(&mca::dagmir(job, cpu, mir).arg("--iterations=100").text()?)?);
    }

    let (mut equal, mut misleading, mut others) = (0, 0, Vec::new());
    for (block, expected) in blocks.iter().zip(theirs) {
        let found = ours[block.mir.as_path()].get(&(block.function.clone(), block.number)).copied();
        if found == Some(expected) {
            equal += 1;
        } else if misleads_cache(job, arch, cpu, block)? {
            misleading += 1;
        } else {
            others.push((block, expected, found));
        }
    }
    let share = f64::from(equal) / total as f64;
    println!(
        "{cpu:12} {equal:5} of {total} blocks equal ({:.2}%); \
         {misleading} that differ mislead llvm-mca's descriptor cache",
        100.0 * share
    );
    others.sort_by_key(|(block, ..)| block.assembly.len());
    for (block, expected, found) in others.into_iter().take(show) {
        let found = found.map_or("nothing".into(), |cycles| cycles.to_string());
        println!("  {} bb.{}: llvm-mca {expected}, dagmir {found}", block.function, block.number);
        println!("    {}", block.assembly.replace('\n', "\n    "));
    }
    Ok(share)
}

/// The cycles of each block in dagmir's report, by its function and number.
fn cycles(report: &str) -> Result<HashMap<(String, u32), u64>> {
    let headings = Regex::new(r"(?m)^(?:bb\.(\d+): (\d+) cycles|(\S+) on \S+$)")?;
    let (mut cycles, mut function) = (HashMap::new(), "");
    for heading in headings.captures_iter(report) {
        if let Some(name) = heading.get(3) {
            function = name.as_str();
        } else {
            cycles.insert((function.into(), heading[1].parse()?), heading[2].parse()?);
        }
    }
    Ok(cycles)
}

/// Whether an opcode comes with a zero register first, and later with another in its place.
fn misleads_cache(job: &Job, arch: Arch, cpu: &str, block: &Block) -> Result<bool> {
    let zero_registers: &[&str] = match arch {
        Arch::Aarch64 => &["WZR", "XZR"],
        Arch::Riscv64 => &["X0"],
        _ => return Ok(false),
    };
    // A temporary label would have to be defined.
    job.sh.write_file("block.s", block.assembly.replace(".L", "L") + "\n")?;
    let triple = arch.triple();
    let listing =
        cmd!(job.sh, "llvm-mc-22 -triple={triple} -mcpu={cpu} -show-inst block.s").text()?;
    let operand = Regex::new(r"<MCOperand \w+:(\w*)")?;
    let mut first = HashMap::new();
    Ok(listing.split("<MCInst #").skip(1).any(|instruction| {
        let operands = operand.captures_iter(instruction).enumerate();
        let zeroes = operands.filter(|(_, it)| zero_registers.contains(&&it[1]));
        let zeroes: BTreeSet<_> = zeroes.map(|(position, _)| position).collect();
        let opcode = instruction.split_whitespace().next();
        !first.entry(opcode).or_insert_with(|| zeroes.clone()).is_subset(&zeroes)
    }))
}
