//! Runs programs whose registers dagmir has allocated.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::arch::Arch;
use crate::corpus::{self, Module};
use crate::files::{self, root};
use crate::job::Job;
use crate::process::{Outcome, Run};
use crate::programs::{self, Seeds};

#[derive(clap::Subcommand)]
pub(crate) enum Programs {
    /// The Lua interpreter, on the scripts in tests/lua
    Lua(Arches),
    /// zlib's compression and decompression
    Zlib(Arches),
    /// tests/regalloc/programs, each with its output in the file beside it
    Cases(Arches),
    /// Random programs. The seed also chooses the optimisation level and debug information
    Csmith {
        #[command(flatten)]
        seeds: Seeds,
        #[command(flatten)]
        on: Arches,
    },
    /// The selector example, of which LLVM sees nothing until its registers are allocated
    Example,
}

#[derive(clap::Args)]
pub(crate) struct Arches {
    #[arg(default_values_t = Arch::HOSTS)]
    arches: Vec<Arch>,
}

pub(super) fn run(job: &Job, programs: &Programs) -> Result<()> {
    match programs {
        Programs::Lua(on) => on.arches.iter().try_for_each(|&arch| lua(job, arch)),
        Programs::Zlib(on) => zlib(job, &on.arches),
        Programs::Cases(on) => on.arches.iter().try_for_each(|&arch| cases(job, arch)),
        Programs::Csmith { seeds, on } => csmith(job, seeds, &on.arches),
        Programs::Example => example(job),
    }
}

fn lua(job: &Job, arch: Arch) -> Result<()> {
    build(job, arch, &Module::lua(arch).bitcode()?)?;
    programs::run_lua_scripts(job, arch, "program")
}

fn zlib(job: &Job, arches: &[Arch]) -> Result<()> {
    let zlib = corpus::zlib()?;
    let names = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil";
    let sources = names.split(' ').map(|name| zlib.join(format!("{name}.c")));
    let sources: &Vec<_> = &sources.chain([corpus::case("zlib_main.c")]).collect();
    let modules: &Vec<_> = &sources.iter().map(|source| files::stem(source) + ".bc").collect();
    cmd!(job.sh, "clang-22 -w -I{zlib} {sources...} -o reference").finish()?;
    let expected = cmd!(job.sh, "./reference").text()?;
    for &arch in arches {
        job.clang(arch, "-O3 -g -emit-llvm -c -I").arg(&zlib).args(sources).finish()?;
        cmd!(job.sh, "llvm-link-22 {modules...} -o zlib.bc").finish()?;
        build(job, arch, "zlib.bc".as_ref())?;
        expect(job, arch, "zlib", &expected)?;
    }
    Ok(())
}

fn cases(job: &Job, arch: Arch) -> Result<()> {
    for source in files::list("tests/regalloc/programs", "c")? {
        let name = files::name(&source);
        job.clang(arch, "-O2 -emit-llvm -c -o program.bc").arg(&source).finish()?;
        build(job, arch, "program.bc".as_ref()).with_context(|| format!("in {name} on {arch}"))?;
        expect(job, arch, &name, &files::read(source.with_extension("out"))?)?;
    }
    Ok(())
}

fn csmith(job: &Job, seeds: &Seeds, arches: &[Arch]) -> Result<()> {
    let (ir, mut passed) = (Path::new("program.bc"), 0);
    'seeds: for seed in seeds.range() {
        programs::csmith(job, seed, &[])?;
        programs::make_external(job)?;
        cmd!(job.sh, "clang-22 -w -fuse-ld=lld -I/usr/include/csmith program.c -o reference")
            .finish()?;
        let expected = cmd!(job.sh, "./reference").limit("--cpu=1").attempt()?;
        if !expected.passed() {
            println!("csmith {seed} does not end, even unoptimised");
            continue;
        }
        for &arch in arches {
            job.clang(arch, "-I/usr/include/csmith -emit-llvm -c program.c -o program.bc")
                .arg(programs::choose(&["-O2", "-O3", "-Os", "-O1"], seed))
                .args(seed.is_multiple_of(5).then_some("-g"))
                .finish()?;
            if let Err(error) = build(job, arch, ir) {
                job.stop_before(arch, "stack-slot-coloring", ir, "allocated.mir")?;
                if resume(job, arch)?.passed() {
                    return Err(error.context(format!("csmith {seed} does not build on {arch}")));
                }
                println!("csmith {seed} is exempt, as llc fails on its own MIR for {arch}");
                continue 'seeds;
            }
            expect(job, arch, &format!("csmith {seed}"), &expected.stdout)?;
        }
        passed += 1;
    }
    ensure!(passed > 0, "no program ran");
    println!("{passed} csmith programs passed");
    Ok(())
}

fn example(job: &Job) -> Result<()> {
    let manifest = root().join("Cargo.toml");
    let cargo = cmd!(job.sh, "cargo run --quiet --manifest-path {manifest} --example selector");
    job.sh.write_file("ssa.mir", cargo.text()?)?;
    allocate_and_link(job, Arch::X86_64)?;
    expect(job, Arch::X86_64, "the selector's program", "1\n5\n14\n30")
}

fn build(job: &Job, arch: Arch, ir: &Path) -> Result<()> {
    job.stop_before(arch, "detect-dead-lanes", ir, "ssa.mir")?;
    allocate_and_link(job, arch)
}

/// From `ssa.mir` to `program`.
fn allocate_and_link(job: &Job, arch: Arch) -> Result<()> {
    job.dagmir("regalloc --check ssa.mir -o allocated.mir").args(arch.dagmir_flags()).finish()?;
    resume(job, arch)?.require()?;
    job.link(arch, "program.o", "program")
}

/// From `allocated.mir` to `program.o`. Some debug information makes llc eat memory.
fn resume(job: &Job, arch: Arch) -> Result<Outcome> {
    job.llc(arch, "-start-before=stack-slot-coloring -verify-machineinstrs -filetype=obj")
        .args(["allocated.mir", "-o", "program.o"])
        .limit("--as=2048000000")
        .attempt()
}

fn expect(job: &Job, arch: Arch, name: &str, output: &str) -> Result<()> {
    programs::expect(job.program(arch, "program"), &format!("{name} on {arch}"), output)
}
