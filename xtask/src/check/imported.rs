//! Runs programs that went from clang's IR to an object file through dagmir alone.
//!
//! Lua runs its scripts. The others must print what they print when llc compiles them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::arch::Arch;
use crate::corpus::{self, Module};
use crate::job::Job;
use crate::process::{Outcome, Run};
use crate::{files, programs};

#[derive(clap::Subcommand)]
pub(crate) enum Programs {
    /// The Lua interpreter, on the scripts in tests/lua
    Lua,
    /// All of zlib, at -O0 and at -O2
    Zlib,
    /// Random programs, each at a level of its own
    Csmith(programs::Seeds),
}

pub(super) fn run(job: &Job, programs: &Programs) -> Result<()> {
    for arch in Arch::HOSTS {
        match programs {
            Programs::Lua => lua(job, arch),
            Programs::Zlib => zlib(job, arch),
            Programs::Csmith(seeds) => csmith(job, arch, seeds),
        }
        .with_context(|| format!("on {arch}"))?;
    }
    Ok(())
}

fn lua(job: &Job, arch: Arch) -> Result<()> {
    job.disassemble(&Module::lua(arch), "lua.ll")?;
    compile(job, "lua")?;
    job.link(arch, "lua.o", "lua")?;
    programs::run_lua_scripts(job, arch, "lua")?;
    if arch.to_string() == std::env::consts::ARCH {
        for script in files::list("tests/lua", "lua")? {
            let name = format!("{} in memory", files::name(&script));
            programs::expect(job.dagmir("run lua.ll").arg(script), &name, "passed")?;
        }
    }
    Ok(())
}

fn zlib(job: &Job, arch: Arch) -> Result<()> {
    let zlib = corpus::zlib()?;
    let sources = [vec![corpus::case("zlib_whole.c")], files::list(&zlib, "c")?].concat();
    for level in ["-O0", "-O2"] {
        let flags = format!("{level} -DHAVE_UNISTD_H");
        let is_judged = compare(job, arch, &sources, &flags, &zlib)?;
        ensure!(is_judged, "zlib fails when llc compiles it");
        println!("zlib {level} on {arch} passed");
    }
    Ok(())
}

fn csmith(job: &Job, arch: Arch, seeds: &programs::Seeds) -> Result<()> {
    let mut passed = 0;
    for seed in seeds.range() {
        programs::csmith(job, seed, &[])?;
        programs::make_external(job)?;
        let level = programs::choose(&["-O2", "-O1", "-O3", "-Os", "-O0"], seed);
        let headers = Path::new("/usr/include/csmith");
        let is_judged = compare(job, arch, &[job.path("program.c")], level, headers)
            .with_context(|| format!("in csmith {seed}"))?;
        passed += u32::from(is_judged);
    }
    ensure!(passed > 0, "every program runs too long");
    println!("csmith on {arch}: {passed} programs passed, and any others run too long");
    Ok(())
}

/// From `NAME.ll` to `NAME.o`, with no llc in reach.
fn compile(job: &Job, name: &str) -> Result<()> {
    let command =
        job.sh.cmd("env").arg("PATH=").arg(&job.dagmir).args(["compile", "--verify-each"]);
    command.args([format!("{name}.ll"), format!("--output={name}.o")]).finish()
}

/// The sources make one program. Says whether llc's build of it ends, and so gives a verdict.
fn compare(
    job: &Job,
    arch: Arch,
    sources: &[PathBuf],
    flags: &str,
    headers: &Path,
) -> Result<bool> {
    let names: Vec<_> = sources.iter().map(|source| files::stem(source)).collect();
    for (source, name) in sources.iter().zip(&names) {
        let clang = job.clang(arch, &format!("{flags} -S -emit-llvm -o {name}.ll -I"));
        clang.arg(headers).arg(source).finish()?;
        job.llc(arch, &format!("-O0 -filetype=obj {name}.ll -o {name}.reference.o")).finish()?;
        compile(job, name)?;
    }
    let run = |suffix: &str, seconds| -> Result<Outcome> {
        let objects: String = names.iter().map(|name| format!("{name}.{suffix} ")).collect();
        job.link(arch, &objects, "program")?;
        job.program(arch, "program").attempt_within(seconds)
    };
    let expected = run("reference.o", if sources.len() == 1 { 3 } else { 120 })?;
    if expected.passed() {
        let found = run("o", 120)?.require()?.stdout;
        ensure!(!found.is_empty(), "the program prints nothing");
        let [expected, found] = [&expected.stdout, &found].map(|it| it.lines().collect::<Vec<_>>());
        files::same_lines(&expected, &found).context("the program prints something else")?;
    }
    Ok(expected.passed())
}
