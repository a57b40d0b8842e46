//! Every figure in the manual.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::arch::Arch;
use crate::corpus::{self, Module};
use crate::files;

/// Builds dagmir, and measures every figure of speed and size in the manual. Run nothing meanwhile
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Go on to count how often dagmir agrees with LLVM, which takes about an hour more
    #[arg(long)]
    agreement: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let (sh, xtask) = (Shell::new()?, std::env::current_exe()?);
    sh.change_dir(files::root());
    sh.set_var("DAGMIR", files::target().join("release/dagmir"));
    cmd!(sh, "cargo build --release --workspace --exclude dagmir-xtask").run()?;
    let show = |task: &str, programs: &[&'static str]| {
        println!("\n## cargo xtask {task}\n");
        let modules = Module::product(programs, &Arch::CPUS);
        sh.cmd(&xtask)
            .args(task.split(' '))
            .args(modules.iter().map(Module::to_string))
            .quiet()
            .run()
    };

    for name in [
        "compile",
        "code",
        "emission",
        "scheduled-lua",
        "process",
        "scale",
        "growth",
        "selection",
        "regalloc",
    ] {
        show(&format!("bench {name}"), &[])?;
    }
    show("bench timing", &["deflate-g"])?;
    show("bench build", &[])?;
    if args.agreement {
        let timed: Vec<_> = corpus::PORTABLE.into_iter().filter(|&it| it != "lua-g").collect();
        show("check timing", &timed)?;
        show("check parity", &[])?;
        show("check rare-parity", &[])?;
        show("check fresh-parity csmith 1 200", &[])?;
        show("check fresh-parity stress 1 500", &[])?;
        show("check fresh-parity c++ 1 136", &[])?;
        show("check verifier 1000", &[])?;
        cmd!(sh, "cargo test --package dagmir-llvm --test analyses -- --nocapture").run()?;
    }
    Ok(())
}
