//! Runs programs whose instructions dagmir has selected.
//!
//! Lua runs its scripts. The others must print what they print when llc alone compiles them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use xshell::Cmd;

use crate::arch::Arch::Riscv64;
use crate::corpus::{self, Module};
use crate::job::Job;
use crate::process::{Outcome, Run};
use crate::{files, mir, programs};

#[derive(clap::Subcommand)]
pub(crate) enum Programs {
    /// The Lua interpreter, on the scripts in tests/lua
    Lua,
    /// All of zlib
    Zlib,
    /// tests/cases/generic.c, at several levels
    Cases,
    /// Random programs. One that LLVM itself gets wrong is listed, and not counted
    Csmith {
        first_seed: u32,
        #[arg(value_parser = clap::value_parser!(u32).range(1..))]
        count: u32,
    },
}

pub(super) fn run(job: &Job, programs: &Programs) -> Result<()> {
    match *programs {
        Programs::Lua => lua(job),
        Programs::Zlib => zlib(job),
        Programs::Cases => cases(job),
        Programs::Csmith { first_seed, count } => csmith(job, first_seed, count),
    }
}

fn lua(job: &Job) -> Result<()> {
    job.generic_mir(Module::lua(Riscv64).bitcode()?, "lua.mir").finish()?;
    select(job, "lua")?;
    job.link(Riscv64, "lua.o", "lua")?;
    programs::run_lua_scripts(job, Riscv64, "lua")
}

fn zlib(job: &Job) -> Result<()> {
    let (zlib, mut names) = (corpus::zlib()?, Vec::new());
    for source in [vec![corpus::case("zlib_whole.c")], files::list(&zlib, "c")?].concat() {
        let name = files::stem(&source);
        bitcode(job, &name, &source, "-O2 -g -DHAVE_UNISTD_H").arg("-I").arg(&zlib).finish()?;
        names.push(name);
    }
    compare(job, &names).context("in zlib")?;
    println!("zlib: {} modules passed", names.len());
    Ok(())
}

fn cases(job: &Job) -> Result<()> {
    for flags in ["-O0", "-O2", "-Os -g", "-O2 -march=rv64gc_zba_zbb_zbs"] {
        bitcode(job, "generic", &corpus::case("generic.c"), flags)
            .arg("-fno-math-errno")
            .finish()?;
        compare(job, &["generic".into()]).with_context(|| format!("in generic.c {flags}"))?;
        println!("generic.c {flags}: passed");
    }
    Ok(())
}

fn csmith(job: &Job, first_seed: u32, count: u32) -> Result<()> {
    let mut passed = 0;
    for seed in (first_seed..=u32::MAX).take(2 * count as usize + 10) {
        match exemption(job, seed).with_context(|| format!("in csmith {seed}"))? {
            Some(reason) => println!("csmith {seed}: exempt, as {reason}"),
            None => {
                println!("csmith {seed}: passed");
                passed += 1;
            }
        }
        if passed == count {
            println!("csmith: {passed} programs passed");
            return Ok(());
        }
    }
    bail!("too many programs are exempt")
}

/// Checks one random program, or says why it proves nothing.
fn exemption(job: &Job, seed: u32) -> Result<Option<&'static str>> {
    programs::csmith(job, seed, &[if seed.is_multiple_of(4) { "--float" } else { "--no-float" }])?;
    let level = programs::choose(&["-O2", "-O1", "-O3", "-Os", "-O0"], seed);
    let flags = format!("{level} -I/usr/include/csmith -Wno-incompatible-pointer-types");
    if !bitcode(job, "random", "program.c".as_ref(), &flags).attempt()?.passed() {
        return Ok(Some("Clang refuses it"));
    }
    job.llc(Riscv64, "-O0 -filetype=obj random.bc -o reference.o").finish()?;
    let expected = link_and_run(job, "reference.o", 5)?;
    if !expected.passed() {
        return Ok(Some("it runs too long"));
    }
    if !job.generic_mir("random.bc", "random.mir").attempt()?.passed() {
        return Ok(Some("GlobalISel gives up on it"));
    }
    let is_right = |run: Outcome| run.passed() && run.stdout == expected.stdout;
    select(job, "random")?;
    if is_right(link_and_run(job, "random.o", 60)?) {
        return Ok(None);
    }
    let flags = "-global-isel -start-before=instruction-select -filetype=obj random.mir -o llvm.o";
    job.llc(Riscv64, flags).finish()?;
    ensure!(!is_right(link_and_run(job, "llvm.o", 60)?), "it prints something else");
    Ok(Some("LLVM's own selection of it is wrong too"))
}

fn bitcode<'a>(job: &'a Job, name: &str, source: &Path, flags: &str) -> Cmd<'a> {
    job.clang(Riscv64, &format!("-march=rv64gc -emit-llvm -c {flags} -o {name}.bc")).arg(source)
}

/// From `NAME.mir` to `NAME.o`.
fn select(job: &Job, name: &str) -> Result<()> {
    job.dagmir(&format!("select {name}.mir -o selected.mir")).finish()?;
    let selected = job.read("selected.mir")?;
    ensure!(mir::instructions(&selected).next().is_some(), "{name} has no instructions");
    let generic = Regex::new("(^ +|= ([a-z]+ )*)G_[A-Z]")?;
    if let Some(left) = mir::instructions(&selected).find(|line| generic.is_match(line)) {
        bail!("a generic instruction is left in {name}:\n{left}");
    }
    job.finish_selected("selected.mir", &format!("{name}.o"))
}

fn link_and_run(job: &Job, objects: &str, seconds: u32) -> Result<Outcome> {
    job.link(Riscv64, objects, "program")?;
    job.program(Riscv64, "program").attempt_within(seconds)
}

/// These modules make one program.
fn compare(job: &Job, names: &[String]) -> Result<()> {
    for name in names {
        job.llc(Riscv64, &format!("-O0 -filetype=obj {name}.bc -o {name}.reference.o")).finish()?;
        job.generic_mir(format!("{name}.bc"), &format!("{name}.mir")).finish()?;
        select(job, name)?;
    }
    let output = |suffix: &str| -> Result<String> {
        let objects: String = names.iter().map(|name| format!("{name}.{suffix} ")).collect();
        Ok(link_and_run(job, &objects, 300)?.require()?.stdout)
    };
    let (expected, found) = (output("reference.o")?, output("o")?);
    ensure!(!expected.is_empty(), "the program prints nothing");
    let [expected, found] = [&expected, &found].map(|text| text.split('\n').collect::<Vec<_>>());
    files::same_lines(&expected, &found).context("the program prints something else")
}
