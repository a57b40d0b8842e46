//! Reading MIR and printing it again must lose nothing.

use std::path::{Path, absolute};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use xshell::cmd;

use crate::corpus::Module;
use crate::files::same_lines;
use crate::job::Job;
use crate::mir;
use crate::process::Run;

/// Has dagmir read llc's MIR and print it again
///
/// A module's MIR is taken after selection and after allocation. dagmir has to verify it and print
/// its bodies unchanged. Of any MIR, llc has to read the same as of what dagmir prints for it.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Modules of the corpus, or .mir files
    #[arg(required = true)]
    inputs: Vec<String>,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    for input in &args.inputs {
        if input.ends_with(".mir") {
            check_file(job, &absolute(input)?).with_context(|| format!("in {input}"))?;
            println!("{input}: unchanged");
            continue;
        }
        let module: Module = input.parse()?;
        for pass in [module.arch.selection_pass(), "stack-slot-coloring"] {
            check_module(job, module, pass).with_context(|| format!("in {module} after {pass}"))?;
        }
    }
    Ok(())
}

fn check_file(job: &Job, file: &Path) -> Result<()> {
    // llc prints the name of its input, so both files get the same.
    let as_read = || cmd!(job.sh, "llc-22 -emit-call-site-info -run-pass=none in.mir -o -").text();
    job.sh.copy_file(file, "in.mir")?;
    let expected = as_read()?;
    job.sh.remove_path("in.mir")?;
    job.dagmir("print -o in.mir").arg(file).finish()?;
    same_reading(&expected, &as_read()?)
}

fn check_module(job: &Job, module: Module, pass: &str) -> Result<()> {
    let arch = module.arch;
    job.llc(arch, &format!("-stop-after={pass} -o llvm.mir")).arg(module.bitcode()?).finish()?;
    job.dagmir("verify llvm.mir").args(arch.dagmir_flags()).finish()?;
    job.dagmir("print llvm.mir -o ours.mir").args(arch.dagmir_flags()).finish()?;
    let expected = bodies(&job.read("llvm.mir")?)?;
    ensure!(!expected.is_empty(), "there are no functions");
    same_lines(&expected, &bodies(&job.read("ours.mir")?)?).context("the bodies differ")?;

    // What llc makes of the two files shows the tables and the carried keys as well.
    let expected = job.llc(arch, "-run-pass=none llvm.mir -o -").attempt()?;
    if expected.passed() {
        same_reading(&expected.stdout, &job.llc(arch, "-run-pass=none ours.mir -o -").text()?)?;
        println!("{module}: unchanged after {pass}");
    } else {
        println!("{module}: unchanged after {pass}; llc cannot read its own file");
    }
    Ok(())
}

fn same_reading(expected: &str, found: &str) -> Result<()> {
    let [expected, found] = [expected, found]
        .map(|text| text.lines().filter(|line| !line.contains("; ModuleID")).collect::<Vec<_>>());
    same_lines(&expected, &found).context("llc reads dagmir's file differently")
}

/// The lines of all bodies, without comments.
fn bodies(text: &str) -> Result<Vec<String>> {
    let comment = Regex::new(r" /\*[^*]*\*/|; %bb.*|^ *;.*")?;
    let lines = mir::body_lines(text).map(|line| comment.replace_all(line, "").trim_end().into());
    Ok(lines.filter(|line: &String| !line.is_empty()).collect())
}
