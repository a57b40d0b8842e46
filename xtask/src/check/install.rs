//! Installs dagmir from Git, and from the crates that `cargo package` makes, with one target as a
//! library too. Only capture may ask for LLVM.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use xshell::{Shell, cmd};

use crate::files::{self, root};
use crate::job::Job;

/// The registry's limit, in bytes.
const LARGEST_CRATE: u64 = 10_000_000;

pub(super) fn run(job: &Job) -> Result<()> {
    let (sh, root) = (&job.sh, root());
    sh.set_var("CARGO_TARGET_DIR", job.path("target"));
    cmd!(sh, "git clone --quiet {root} source").run()?;
    let expected = from_git(job)?;
    from_crates(job, &expected)?;
    as_library(sh)
}

/// Returns what the installed command emits for the example.
fn from_git(job: &Job) -> Result<String> {
    let (sh, source, dagmir) = (&job.sh, job.path("source"), job.path("from-git/bin/dagmir"));
    let install =
        || cmd!(sh, "cargo install --quiet --debug --locked --root from-git --git file://{source}");
    install().arg("dagmir").env("DAGMIR_LLVM_CONFIG", "false").run()?;
    let mir =
        cmd!(sh, "{dagmir} emit source/examples/sum.dag").env("PATH", "/nonexistent").read()?;
    compiles_a_program(job, &dagmir)?;
    install().arg("dagmir-llvm").run()?;
    let capture = cmd!(sh, "{dagmir} capture source/tests/cases/runtime.ll");
    let dags = capture.args(["--", "-mtriple=x86_64-linux-gnu"]).read()?;
    cmd!(sh, "{dagmir} verify -").stdin(dags).run()?;
    println!("dagmir and dagmir-llvm install from Git");
    Ok(mir)
}

fn from_crates(job: &Job, expected: &str) -> Result<()> {
    let sh = &job.sh;
    cmd!(sh, "cargo package --quiet --manifest-path source/Cargo.toml --workspace --no-verify")
        .args(["--exclude", "dagmir-example-*", "--exclude", "dagmir-xtask"])
        .run()?;
    sh.create_dir("crates")?;
    let (mut patches, mut command) = (String::from("[patch.crates-io]\n"), None);
    for file in files::list(job.path("target/package"), "crate")? {
        let (folder, bytes) = (files::stem(&file), file.metadata()?.len());
        println!("{folder}: {} kB", bytes / 1000);
        ensure!(bytes < LARGEST_CRATE, "{folder} is too large for the registry");
        cmd!(sh, "tar --extract --gzip --file {file} --directory crates").quiet().run()?;
        let (name, _) = folder.rsplit_once('-').context("a crate has no version")?;
        patches += &format!("{name} = {{ path = \"crates/{folder}\" }}\n");
        if name == "dagmir" {
            command = Some(folder);
        }
    }
    sh.write_file(".cargo/config.toml", patches)?;
    let folder = command.context("dagmir was not packaged")?;
    cmd!(sh, "cargo install --quiet --debug --root from-crates --path crates/{folder}")
        .env("DAGMIR_LLVM_CONFIG", "false")
        .run()?;
    let dagmir = job.path("from-crates/bin/dagmir");
    let mir = cmd!(sh, "{dagmir} emit source/examples/sum.dag").read()?;
    ensure!(mir == expected, "the two installations emit different MIR");
    compiles_a_program(job, &dagmir)?;
    println!("dagmir installs from its crates");
    Ok(())
}

fn compiles_a_program(job: &Job, dagmir: &Path) -> Result<()> {
    const PROGRAM: &str = r#"@text = constant [6 x i8] c"hello\00"
        declare i32 @puts(ptr)
        define i32 @main() {
          call i32 @puts(ptr @text)
          ret i32 0
        }"#;
    let (sh, host) = (&job.sh, std::env::consts::ARCH);
    sh.write_file("hello.ll", PROGRAM)?;
    cmd!(sh, "{dagmir} compile --target {host} hello.ll -o hello.o")
        .env("PATH", "/nonexistent")
        .run()?;
    cmd!(sh, "cc hello.o -o hello").run()?;
    let printed = sh.cmd(job.path("hello")).read()?;
    ensure!(printed == "hello", "the program prints {printed:?}");
    Ok(())
}

fn as_library(sh: &Shell) -> Result<()> {
    let dependency =
        r#"dagmir = { version = "*", default-features = false, features = ["riscv64"] }"#;
    let program = r#"fn main() { print!("{:?}", dagmir::riscv64::target()) }"#;
    cmd!(sh, "cargo new --quiet --vcs none user").run()?;
    let _inside = sh.push_dir("user");
    sh.write_file("Cargo.toml", sh.read_file("Cargo.toml")? + dependency)?;
    sh.write_file("src/main.rs", program)?;
    ensure!(cmd!(sh, "cargo run --quiet").read()?.contains("riscv64"), "the library does not run");
    let tree = cmd!(sh, "cargo tree --edges features").read()?;
    let unwanted = Regex::new(
        r#".*(clap|indicatif|insta|mimalloc|importer|viewer|jit|x86_64|aarch64|"arm"|amdgcn).*"#,
    )?;
    if let Some(line) = unwanted.find(&tree) {
        bail!("one target brings this in:\n{}", line.as_str());
    }
    println!(
        "one target needs no other, and nothing of the command, the importer, the viewer or the JIT"
    );
    Ok(())
}
