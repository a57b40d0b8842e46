//! How good the code is.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::measure::{lua_workload, rounds};
use super::table;
use crate::arch::Arch;
use crate::corpus::Module;
use crate::files;
use crate::job::Job;
use crate::process::Run;

/// Compares dagmir's code with `llc-22 -O2`'s: its size, and its time or, under QEMU, its instructions
#[derive(clap::Args)]
pub(crate) struct Args {
    /// C programs of one file each, to measure in place of Lua
    programs: Vec<PathBuf>,
    /// Further flags for clang
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    flags: String,
    #[arg(long, default_value = "11")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let plugin = files::root().join("peers/src/count.rs");
    cmd!(job.sh, "rustc --edition=2024 --crate-type=cdylib -O {plugin} -o count.so").finish()?;
    let titles = Arch::HOSTS.map(|arch| match is_native(arch) {
        true => [format!("{arch}: time"), "Size".into()],
        false => [format!("{arch}: instructions"), "Size".into()],
    });
    table::header("Program", &Vec::from_iter(titles.as_flattened().iter().map(String::as_str)));
    let mut rows = Vec::new();
    let sources = args.programs.iter().map(Some).chain(args.programs.is_empty().then_some(None));
    for source in sources {
        let mut row = Vec::new();
        for arch in Arch::HOSTS {
            match source {
                Some(path) => {
                    let flags = format!("-O2 {} -S -emit-llvm -o in.ll", args.flags);
                    job.clang(arch, &flags).arg(std::path::absolute(path)?).finish()?;
                }
                None => job.disassemble(&Module::lua(arch), "in.ll")?,
            }
            row.extend(ratios(job, arch, source.is_none().then(lua_workload), args.rounds)?);
        }
        show(&source.map_or("Lua".into(), |path| files::stem(path)), &row);
        rows.push(row);
    }
    if rows.len() > 1 {
        let logarithms = |column: usize| rows.iter().map(|row| row[column].ln()).sum::<f64>();
        let mean = |column| (logarithms(column) / rows.len() as f64).exp();
        show("Geometric mean", &Vec::from_iter((0..rows[0].len()).map(mean)));
    }
    Ok(())
}

fn is_native(arch: Arch) -> bool {
    arch.family() == std::env::consts::ARCH
}

fn show(name: &str, ratios: &[f64]) {
    table::row(name, &Vec::from_iter(ratios.iter().map(|ratio| format!("{ratio:.2}"))));
}

/// The cost and the size of dagmir's code for `in.ll`, as ratios to `llc`'s.
fn ratios(job: &Job, arch: Arch, input: Option<PathBuf>, count: NonZeroUsize) -> Result<[f64; 2]> {
    job.llc(arch, "-O2 -filetype=obj in.ll -o llc.o").finish()?;
    job.dagmir("compile in.ll -o ours.o").finish()?;
    let examine = |name: &str| {
        job.link(arch, &format!("{name}.o"), name)?;
        let sizes = cmd!(job.sh, "llvm-size-22 {name}.o").text()?;
        let text: f64 = sizes.split_whitespace().nth(6).context("no size")?.parse()?;
        let program = job.program(arch, name).env("QEMU_PLUGIN", job.path("count.so"));
        anyhow::Ok((program.args(&input).attempt()?.require()?, text))
    };
    let ((theirs, their_size), (ours, size)) = (examine("llc")?, examine("ours")?);
    ensure!(ours.stdout == theirs.stdout, "dagmir's program prints something else on {arch}");
    let cost = if is_native(arch) {
        let time = |name| anyhow::Ok(job.program(arch, name).args(&input).measure()?.cpu);
        let [theirs, ours] = rounds(count, || Ok([time("llc")?, time("ours")?]))?;
        ours.median_ratio(&theirs)
    } else {
        let executed =
            |text: &str| anyhow::Ok(text.lines().last().context("no count")?.parse::<f64>()?);
        executed(&ours.stderr)? / executed(&theirs.stderr)?
    };
    Ok([cost, size / their_size])
}
