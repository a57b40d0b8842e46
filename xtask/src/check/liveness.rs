//! Holds `dagmir liveness` against LLVM's `LiveIntervals`.

use anyhow::{Context, Result, ensure};

use crate::corpus::Module;
use crate::files::same_lines;
use crate::job::Job;
use crate::process::Run;

/// Compares every virtual register's interval with llc's, just before coalescing
///
/// Value numbers and lanes are included.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Such as corners-g.x86_64
    #[arg(required = true)]
    modules: Vec<Module>,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    for module in &args.modules {
        let llc = |flags| job.llc(module.arch, flags);
        llc("-stop-before=register-coalescer -o in.mir").arg(module.bitcode()?).finish()?;
        let theirs = llc("-passes=print<live-intervals> in.mir -o /dev/null").attempt()?;
        if !theirs.passed() && theirs.stderr.contains("missing implicit register operand") {
            println!("{module}: llc cannot read its own file");
            continue;
        }
        let (theirs, ours) = (theirs.require()?.stderr, job.dagmir("liveness in.mir").text()?);
        let found = intervals(&ours);
        same_lines(&intervals(&theirs), &found).with_context(|| format!("{module} differs"))?;
        let count = found.iter().filter(|line| line.starts_with('%')).count();
        ensure!(count > 0, "{module} has no intervals");
        println!("{module}: {count} intervals identical");
    }
    Ok(())
}

/// The headings of functions, and the intervals without their weights.
fn intervals(report: &str) -> Vec<&str> {
    let is_kept = |line: &&str| {
        line.starts_with("Live intervals") || matches!(line.as_bytes(), [b'%', b'0'..=b'9', ..])
    };
    let lines = report.lines().filter(is_kept);
    lines.map(|line| line.split_once("  weight:").map_or(line, |it| it.0)).collect()
}
