//! The architectures, and what each tool must be told about them.

use std::fmt;

use anyhow::{Result, bail};
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Arch {
    #[value(name = "x86_64")]
    X86_64,
    Aarch64,
    Riscv64,
    Thumbv7,
    Amdgcn,
}

use Arch::{Aarch64, Amdgcn, Riscv64, Thumbv7, X86_64};

impl Arch {
    pub(crate) const CPUS: [Self; 4] = [X86_64, Aarch64, Riscv64, Thumbv7];
    /// Those on which dagmir allocates registers and runs programs.
    pub(crate) const HOSTS: [Self; 3] = [X86_64, Aarch64, Riscv64];

    pub(crate) fn of_triple(triple: &str) -> Result<Self> {
        let prefixes = [
            ("x86_64", X86_64),
            ("aarch64", Aarch64),
            ("arm64", Aarch64),
            ("riscv64", Riscv64),
            ("arm", Thumbv7),
            ("thumb", Thumbv7),
            ("amdgcn", Amdgcn),
        ];
        match prefixes.iter().find(|(prefix, _)| triple.starts_with(prefix)) {
            Some(&(_, arch)) => Ok(arch),
            None => bail!("there is no target {triple}"),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            X86_64 => "x86_64",
            Aarch64 => "aarch64",
            Riscv64 => "riscv64",
            Thumbv7 => "thumbv7",
            Amdgcn => "amdgcn",
        }
    }

    /// The name that dagmir and QEMU use.
    pub(crate) fn family(self) -> &'static str {
        if self == Thumbv7 { "arm" } else { self.name() }
    }

    pub(crate) fn triple(self) -> String {
        match self {
            Thumbv7 => "thumbv7-linux-gnueabihf".into(),
            Amdgcn => "amdgcn-amd-amdhsa".into(),
            _ => format!("{self}-linux-gnu"),
        }
    }

    /// llc's pass that emits the DAGs.
    pub(crate) fn selection_pass(self) -> &'static str {
        match self {
            X86_64 => "x86-isel",
            Aarch64 => "aarch64-isel",
            Riscv64 => "riscv-isel",
            Thumbv7 => "arm-isel",
            Amdgcn => "amdgpu-isel",
        }
    }

    /// llc's flags for the corpus.
    pub(crate) fn llc_flags(self) -> &'static [&'static str] {
        match self {
            Amdgcn => &["-mcpu=gfx900"],
            Riscv64 => &["-relocation-model=pic", "-mattr=+m,+a,+f,+d,+c"],
            _ => &["-relocation-model=pic"],
        }
    }

    /// The same for dagmir, as llc's MIR does not record them.
    pub(crate) fn dagmir_flags(self) -> &'static [&'static str] {
        match self {
            Amdgcn => &["--cpu=gfx900"],
            Riscv64 => &["--features=+m,+a,+f,+d,+c"],
            _ => &[],
        }
    }

    pub(crate) fn clang_flags(self) -> Vec<String> {
        match self {
            Thumbv7 => ["--target=arm-linux-gnueabihf", "-march=armv7-a", "-mthumb", "-mfpu=neon"]
                .map(String::from)
                .into(),
            _ => vec![format!("--target={}", self.triple())],
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
