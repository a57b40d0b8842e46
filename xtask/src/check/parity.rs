//! Holds the MIR that dagmir emits for captured DAGs against llc's.

use std::collections::HashMap;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, ensure};
use regex::{Captures, Regex};
use xshell::cmd;

use crate::arch::Arch;
use crate::corpus::Module;
use crate::files::{self, root};
use crate::job::Job;
use crate::process::Run;

/// Captures modules of the corpus, emits them, and compares the MIR with llc's
#[derive(clap::Args)]
pub(crate) struct CorpusArgs {
    /// Such as lua.x86_64 [default: all]
    modules: Vec<Module>,
}

pub(super) fn corpus(job: &Job, args: &CorpusArgs) -> Result<()> {
    let mut tally = Tally::default();
    for module in Module::or_all(&args.modules) {
        let (name, arch) = (module.to_string(), module.arch);
        tally.compare(job, &name, arch, &module.bitcode()?, arch.llc_flags())?;
    }
    tally.conclude_with_none_exempt()
}

/// Compares dagmir's MIR with llc's on hand-written IR
///
/// A file is checked once for each of its lines of the form `; llc: TRIPLE FLAG...`.
#[derive(clap::Args)]
pub(crate) struct RareArgs {
    /// [default: all of tests/cases/rare]
    files: Vec<PathBuf>,
}

pub(super) fn rare(job: &Job, args: &RareArgs) -> Result<()> {
    let chosen = match args.files.as_slice() {
        [] => files::list("tests/cases/rare", "ll")?,
        files => files.iter().map(absolute).collect::<Result<_, _>>()?,
    };
    let mut tally = Tally::default();
    for file in chosen {
        let text = files::read(&file)?;
        let runs: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("; llc: ")).collect();
        ensure!(!runs.is_empty(), "{} has no `; llc:` line", file.display());
        for run in runs {
            let triple = run.split_whitespace().next().unwrap_or_default();
            let flags = format!("-mtriple={}", run.trim_start());
            let flags: Vec<_> = flags.split_whitespace().collect();
            let name = format!("{}.{triple}", files::stem(&file));
            tally.compare(job, &name, Arch::of_triple(triple)?, &file, &flags)?;
        }
    }
    tally.conclude_with_none_exempt()
}

#[derive(Default)]
pub(super) struct Tally {
    identical: usize,
    different: usize,
    exempt: usize,
}

impl Tally {
    /// Prints one line if the two agree, and the difference if not. Where llc itself fails, there
    /// is nothing to compare with.
    pub(super) fn compare(
        &mut self,
        job: &Job,
        name: &str,
        arch: Arch,
        ir: &Path,
        flags: &[&str],
    ) -> Result<()> {
        let pass = arch.selection_pass();
        let llc =
            cmd!(job.sh, "llc-22 {flags...} -stop-after={pass} {ir} -o llvm.mir").attempt()?;
        if !llc.passed() {
            let reason = llc.stderr.lines().find(|line| !line.is_empty()).unwrap_or_default();
            println!("{name}: exempt, because llc fails: {reason:.120}");
            self.exempt += 1;
            return Ok(());
        }
        job.sh.write_file("llvm.mir", readable(&job.read("llvm.mir")?)?)?;
        let emit_and_diff = || {
            job.dagmir("capture").arg(ir).args(["-o", "in.dag", "--"]).args(flags).finish()?;
            job.dagmir("emit in.dag -o dagmir.mir").finish()?;
            job.dagmir("diff llvm.mir dagmir.mir").attempt()?.require()
        };
        match emit_and_diff() {
            Ok(diff) => {
                let report = diff.stdout + &diff.stderr;
                println!("{name}: {}", report.lines().last().unwrap_or_default());
                self.identical += 1;
            }
            Err(error) => {
                let extension = ir.extension().unwrap_or_default().display();
                let folder = job.sh.create_dir(root().join("target/differences"))?;
                let kept = folder.join(format!("{name}.{extension}"));
                job.sh.write_file(kept, job.sh.read_binary_file(ir)?)?;
                let flags = flags.join(" ");
                println!("{name}: DIFFERENT under {flags}; its IR is in target/differences");
                println!("{error:#}");
                self.different += 1;
            }
        }
        Ok(())
    }

    pub(super) fn conclude(&self) -> Result<()> {
        let Self { identical, different, exempt } = *self;
        println!("{identical} identical, {different} different, {exempt} exempt");
        ensure!(different == 0, "dagmir differs from LLVM");
        ensure!(identical > 0, "nothing was compared");
        Ok(())
    }

    fn conclude_with_none_exempt(&self) -> Result<()> {
        self.conclude()?;
        ensure!(self.exempt == 0, "llc must compile all of these");
        Ok(())
    }
}

/// Mends two things that llc writes and cannot read back. It runs together the variables that
/// share a stack object, and it shows metadata made during selection by its address.
fn readable(mir: &str) -> Result<String> {
    let mir = Regex::new(r"(debug-info-\w+: .![^!'\n]+)![^'\n]*")?.replace_all(mir, "$1");
    let mut numbers = HashMap::new();
    let numbered = Regex::new(r"<0x(\w+)>")?.replace_all(&mir, |address: &Captures<'_>| {
        let next = 900_000_001 + numbers.len();
        format!("!{}", numbers.entry(address[1].to_owned()).or_insert(next))
    });
    Ok(numbered.into_owned())
}

#[test]
fn llc_s_unreadable_spellings_are_mended() {
    let mended = readable("debug-info-variable: '!1!2', <0xa> <0xb> <0xa>").unwrap();
    assert_eq!(mended, "debug-info-variable: '!1', !900000001 !900000002 !900000001");
}
