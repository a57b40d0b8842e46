//! The time of clean builds.

use anyhow::Result;
use xshell::cmd;

use crate::files::root;
use crate::job::Job;
use crate::process::Run;

const BUILDS: [&str; 2] = [
    "--workspace --exclude dagmir-xtask",
    "--package dagmir --no-default-features --features x86_64",
];

pub(super) fn run(job: &Job) -> Result<()> {
    let (sh, target) = (&job.sh, job.path("target"));
    sh.change_dir(root());
    cmd!(sh, "cargo fetch --quiet").finish()?;
    for flags in BUILDS {
        sh.remove_path(&target)?;
        let cargo = cmd!(sh, "cargo build --release --color=never --target-dir {target}");
        let build = cargo.args(flags.split(' ')).attempt_within(3600)?.require()?;
        let crates = build.stderr.lines().filter(|it| it.trim_start().starts_with("Compiling"));
        println!("cargo build --release {flags}: {:.0} s, {} crates", build.wall, crates.count());
    }
    Ok(())
}
