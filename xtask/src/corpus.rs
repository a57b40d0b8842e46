//! The corpus: real and random programs as LLVM bitcode, built on first use and kept.

use std::fmt;
use std::path::{PathBuf, absolute};
use std::str::FromStr;

use anyhow::{Context, Result};
use tempfile::TempDir;
use xshell::cmd;

use crate::arch::Arch;
use crate::files::{self, root};
use crate::job::Job;
use crate::process::Run;

/// Builds modules of the corpus, and prints the paths of their bitcode
///
/// What is already built is kept. Lua and zlib are fetched through Cargo; libclc is Debian's.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the names of all modules instead
    #[arg(long, conflicts_with = "modules")]
    list: bool,
    /// Such as lua.x86_64 [default: all]
    modules: Vec<Module>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    for module in Module::or_all(&args.modules) {
        if args.list {
            println!("{module}");
        } else {
            println!("{}", module.bitcode()?.display());
        }
    }
    Ok(())
}

/// The programs that are built for every processor.
pub(crate) const PORTABLE: [&str; 13] = [
    "lua",
    "lua-g",
    "deflate-g",
    "inflate-g",
    "crc32-g",
    "corners-g",
    "unwind-g",
    "vectors",
    "stress1",
    "stress2",
    "stress3",
    "stress4",
    "stress5",
];

/// Named `PROGRAM.ARCH`. A program whose name ends in `-g` has debug information.
#[derive(Clone, Copy)]
pub(crate) struct Module {
    pub(crate) program: &'static str,
    pub(crate) arch: Arch,
}

impl Module {
    pub(crate) fn lua(arch: Arch) -> Self {
        Self { program: "lua", arch }
    }

    /// Each program for each architecture.
    pub(crate) fn product(programs: &[&'static str], arches: &[Arch]) -> Vec<Self> {
        let each = |&program| arches.iter().map(move |&arch| Self { program, arch });
        programs.iter().flat_map(each).collect()
    }

    fn all() -> Vec<Self> {
        [
            Self::product(&PORTABLE, &Arch::CPUS),
            Self::product(&["runtime"], &Arch::HOSTS),
            Self::product(&["libclc", "kernels", "kernels-g"], &[Arch::Amdgcn]),
        ]
        .concat()
    }

    pub(crate) fn or_all(chosen: &[Self]) -> Vec<Self> {
        if chosen.is_empty() { Self::all() } else { chosen.to_vec() }
    }

    /// The path of its bitcode, which is built if need be.
    pub(crate) fn bitcode(&self) -> Result<PathBuf> {
        let folder = folder()?;
        let path = folder.join(format!("{self}.bc"));
        if !path.exists() {
            // Another check may want the module meanwhile, and must not see half of it.
            let staging = TempDir::new_in(folder)?;
            let job = Job::new()?;
            self.build(&job).with_context(|| format!("cannot build {self}"))?;
            job.sh.copy_file("module.bc", staging.path())?;
            std::fs::rename(staging.path().join("module.bc"), &path)?;
        }
        Ok(path)
    }

    fn build(&self, job: &Job) -> Result<()> {
        let (sh, triple) = (&job.sh, self.arch.triple());
        let debug = self.program.ends_with("-g").then_some("-g");
        let clang = |flags| job.clang(self.arch, flags).args(["-emit-llvm", "-c"]).args(debug);
        let opt = || cmd!(sh, "opt-22 -mtriple={triple}");
        let command = match self.program.trim_end_matches("-g") {
            "lua" => {
                let mut sources = files::list(sources()?.join("lua-src/lua-5.4.9"), "c")?;
                sources.push(case("lua_main.c"));
                let lines = sources.iter().map(|it| format!("#include \"{}\"\n", it.display()));
                sh.write_file("lua.c", lines.collect::<String>())?;
                // Some of Lua's headers declare more for the one file that defines these names.
                clang("-DLUA_CORE -DLUA_LIB -Dltable_c -Dlvm_c -O2").arg(job.path("lua.c"))
            }
            file @ ("deflate" | "inflate" | "crc32") => {
                clang("-O3").arg(zlib()?.join(format!("{file}.c")))
            }
            "corners" => clang("-O2").arg(case("corners.c")),
            "unwind" => clang("-O2").arg(case("unwind.cpp")),
            "vectors" => {
                let vector = (self.arch == Arch::Riscv64).then_some("-march=rv64gcv");
                clang("-O3").args(vector).arg(case("vectors.c"))
            }
            "runtime" => opt().arg(case("runtime.ll")),
            "kernels" => clang("-O2 -mcpu=gfx900 -nogpulib -cl-std=CL2.0").arg(case("kernels.cl")),
            "libclc" => {
                let installed = cmd!(sh, "dpkg --listfiles libclc-22").text()?;
                let library = installed.lines().find(|it| it.ends_with("/amdgcn-amd-amdhsa.bc"));
                let library = library.context("libclc-22 has no library for AMDGPU")?;
                let functions = "^_Z[0-9]+(clamp|mul_hi|pow|sin|vload4)";
                cmd!(sh, "llvm-extract-22 --recursive --rfunc={functions} {library}")
            }
            stress => {
                let seed = stress.trim_start_matches("stress");
                cmd!(sh, "llvm-stress-22 -size=200 -seed={seed} -o stress.ll").finish()?;
                opt().arg("stress.ll")
            }
        };
        command.args(["-o", "module.bc"]).finish()
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.program, self.arch)
    }
}

impl FromStr for Module {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::all().into_iter().find(|module| module.to_string() == name);
        found.with_context(|| format!("there is no module {name}: see `cargo xtask corpus --list`"))
    }
}

/// A file of `tests/cases`.
pub(crate) fn case(name: &str) -> PathBuf {
    root().join("tests/cases").join(name)
}

/// The folder of zlib's sources.
pub(crate) fn zlib() -> Result<PathBuf> {
    Ok(sources()?.join("libz-sys/src/zlib"))
}

fn folder() -> Result<PathBuf> {
    let folder = match std::env::var_os("DAGMIR_CORPUS") {
        Some(path) => absolute(path).context("DAGMIR_CORPUS is not a path")?,
        None => root().join("target/corpus"),
    };
    Ok(xshell::Shell::new()?.create_dir(folder)?)
}

fn sources() -> Result<PathBuf> {
    const MANIFEST: &str = r#"
package = { name = "sources", edition = "2024" }
lib = { path = "unused.rs" }
dependencies = { lua-src = "=551.1.1", libz-sys = "=1.1.33" }
workspace = {}
"#;
    let folder = folder()?;
    let sources = folder.join("sources");
    if !sources.exists() {
        let (sh, staging) = (xshell::Shell::new()?, TempDir::new_in(folder)?);
        sh.change_dir(staging.path());
        sh.write_file("Cargo.toml", MANIFEST)?;
        cmd!(sh, "cargo vendor --quiet --respect-source-config sources").finish()?;
        if let Err(error) = std::fs::rename(staging.path().join("sources"), &sources) {
            // Another check may have been quicker.
            anyhow::ensure!(sources.exists(), "cannot make {}: {error}", sources.display());
        }
    }
    Ok(sources)
}
