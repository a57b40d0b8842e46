//! Seeds the targets of `fuzz/`, and runs them.

use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Cmd, Shell, cmd};

use crate::files;
use crate::process::Run;

/// Fuzzes each reader and the builder, and stops at the first panic, hang or runaway allocation
///
/// It needs cargo-fuzz, and no nightly Rust. What it learns stays in fuzz/corpus.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// For each target
    seconds: u32,
    #[arg(value_enum, default_values_t = Target::value_variants().to_vec())]
    targets: Vec<Target>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    Dag,
    Ir,
    Mir,
    Description,
    Rules,
    Table,
    Builder,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let sh = &Shell::new()?;
    sh.change_dir(files::root());
    cmd!(sh, "cargo fuzz --version").finish().context("run `cargo install --locked cargo-fuzz`")?;
    for &target in &args.targets {
        let name = format!("{target:?}").to_lowercase();
        seed(sh, target, &sh.create_dir(format!("fuzz/corpus/{name}"))?)?;
        fuzzer(sh, &name)
            .arg(format!("-max_total_time={}", args.seconds))
            .args(["-max_len=8192", "-len_control=0", "-mutate_depth=2", "-print_final_stats=1"])
            .args(["-timeout=10", "-rss_limit_mb=2048", "-malloc_limit_mb=512"])
            .run()?;
    }
    Ok(())
}

fn fuzzer<'a>(sh: &'a Shell, target: &str) -> Cmd<'a> {
    // Tracing comparisons makes a run five times as long.
    cmd!(sh, "cargo fuzz run --sanitizer none --no-trace-compares --codegen-units 16 {target} --")
}

fn seed(sh: &Shell, target: Target, seeds: &Path) -> Result<()> {
    let split = |folders: [&str; 3], extension, start| -> Result<()> {
        for folder in folders {
            for file in files::list(folder, extension)? {
                let name = format!("{}-{}", folder.replace('/', "-"), files::stem(&file));
                for (n, function) in functions(&files::read(&file)?, start).iter().enumerate() {
                    sh.write_file(seeds.join(format!("{name}-{n}")), function)?;
                }
            }
        }
        Ok(())
    };
    match target {
        Target::Dag => split(["tests/emit", "examples", "fuzz"], "dag", "function")?,
        Target::Ir => {
            for folder in ["tests/import", "tests/cases/rare"] {
                files::list(folder, "ll")?.iter().try_for_each(|file| sh.copy_file(file, seeds))?;
            }
        }
        Target::Mir => split(["tests/mir", "tests/regalloc", "tests/select"], "mir", "---")?,
        Target::Description => {
            sh.copy_file("examples/tiny/tiny.target", seeds)?;
            sh.copy_file("examples/tiny/t2.timing", seeds)?;
        }
        Target::Rules => sh.copy_file("fuzz/seed.rules", seeds)?,
        Target::Table => {
            seed(sh, Target::Rules, &sh.create_dir("fuzz/corpus/rules")?)?;
            fuzzer(sh, "rules").arg("-runs=0").env("DAGMIR_TABLES", seeds).run()?;
        }
        Target::Builder => {}
    }
    Ok(())
}

/// Each function of a file, after the file's header.
fn functions(text: &str, start: &str) -> Vec<String> {
    let (mut header, mut functions) = (String::new(), Vec::new());
    for line in text.split_inclusive('\n') {
        if line.starts_with(start) && !line.starts_with("--- |") {
            functions.push(header.clone());
        }
        functions.last_mut().unwrap_or(&mut header).push_str(line);
    }
    functions
}

#[test]
fn each_seed_has_the_header() {
    let seeds = functions("--- |\nir\n---\nf\n---\ng\n", "---");
    assert_eq!(seeds, ["--- |\nir\n---\nf\n", "--- |\nir\n---\ng\n"]);
}
