//! What a task works with: a scratch folder, the command under test, and the cross toolchain.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use xshell::{Cmd, Shell, cmd};

use crate::arch::Arch;
use crate::corpus::Module;
use crate::files;
use crate::process::Run;

/// Commands run in the scratch folder, so a bare file name is a file there.
pub(crate) struct Job {
    pub(crate) sh: Shell,
    pub(crate) dagmir: PathBuf,
    scratch: TempDir,
}

impl Job {
    /// For a task that does not run dagmir.
    pub(crate) fn new() -> Result<Self> {
        let (sh, scratch) = (Shell::new()?, TempDir::new()?);
        sh.change_dir(scratch.path());
        Ok(Self { sh, dagmir: PathBuf::new(), scratch })
    }

    pub(crate) fn check() -> Result<Self> {
        Self::with_dagmir("debug", "cargo build --workspace")
    }

    pub(crate) fn bench() -> Result<Self> {
        Self::with_dagmir("release", "cargo build --release --workspace")
    }

    fn with_dagmir(profile: &str, build: &str) -> Result<Self> {
        let dagmir = match std::env::var_os("DAGMIR") {
            Some(path) => absolute(path).context("DAGMIR is not a path")?,
            None => files::target().join(profile).join("dagmir"),
        };
        ensure!(dagmir.is_file(), "{} is missing: run {build}, or set DAGMIR", dagmir.display());
        Ok(Self { dagmir, ..Self::new()? })
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> Result<String> {
        files::read(self.path(name))
    }

    /// llc, with the flags of the corpus.
    pub(crate) fn llc(&self, arch: Arch, arguments: &str) -> Cmd<'_> {
        self.sh.cmd("llc-22").args(arch.llc_flags()).args(arguments.split_whitespace())
    }

    pub(crate) fn dagmir(&self, arguments: &str) -> Cmd<'_> {
        self.sh.cmd(&self.dagmir).args(arguments.split_whitespace())
    }

    /// A cross compiler. It keeps the names of values, without which llc cannot match stack
    /// objects to their allocas when it reads MIR.
    pub(crate) fn clang(&self, arch: Arch, arguments: &str) -> Cmd<'_> {
        let target = arch.clang_flags();
        cmd!(self.sh, "clang-22 {target...} -fno-discard-value-names -w")
            .args(arguments.split_whitespace())
    }

    /// Makes a static program, so that QEMU needs no libraries.
    pub(crate) fn link(&self, arch: Arch, objects: &str, program: &str) -> Result<()> {
        self.clang(arch, &format!("-fuse-ld=lld -static -o {program} {objects} -lm")).finish()
    }

    /// A linked program: natively if this machine can run it, and otherwise under QEMU.
    pub(crate) fn program(&self, arch: Arch, name: &str) -> Cmd<'_> {
        if arch.family() == std::env::consts::ARCH {
            return self.sh.cmd(self.path(name));
        }
        self.sh.cmd(format!("qemu-{}", arch.family())).arg(self.path(name))
    }

    /// Writes a module's scheduled DAGs.
    pub(crate) fn capture(&self, module: &Module, output: &str) -> Result<()> {
        let capture = self.dagmir("capture").arg(module.bitcode()?);
        capture.args(["-o", output, "--"]).args(module.arch.llc_flags()).finish()
    }

    /// Writes a module's IR as text.
    pub(crate) fn disassemble(&self, module: &Module, output: &str) -> Result<()> {
        self.sh.cmd("llvm-dis-22").arg(module.bitcode()?).args(["-o", output]).finish()
    }

    /// Writes the module's MIR as it is just before one of llc's passes, for dagmir to allocate.
    pub(crate) fn stop_before(&self, arch: Arch, pass: &str, ir: &Path, mir: &str) -> Result<()> {
        let flags = format!("-stop-before={pass} -no-x86-call-frame-opt -o {mir}");
        self.llc(arch, &flags).arg(ir).finish()
    }

    /// Makes RISC-V's generic MIR, as it is before GlobalISel selects it.
    pub(crate) fn generic_mir(&self, ir: impl AsRef<Path>, mir: &str) -> Cmd<'_> {
        let flags = format!("-global-isel -stop-before=instruction-select -o {mir}");
        self.llc(Arch::Riscv64, &flags).arg(ir.as_ref())
    }

    /// Takes that MIR, once selected, to an object file. llc verifies it as it reads it.
    pub(crate) fn finish_selected(&self, mir: &str, object: &str) -> Result<()> {
        let flags = "-global-isel -start-after=instruction-select -filetype=obj";
        self.llc(Arch::Riscv64, flags).args([mir, "-o", object]).finish()
    }
}
