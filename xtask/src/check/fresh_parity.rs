//! Parity on programs that the emitter was never tuned to.

use anyhow::Result;
use regex::Regex;
use xshell::{Cmd, cmd};

use super::parity::Tally;
use crate::arch::Arch::{self, Aarch64, Amdgcn, Riscv64, Thumbv7, X86_64};
use crate::corpus;
use crate::job::Job;
use crate::process::Run;
use crate::programs::{self, Seeds, choose};

/// Compares dagmir's MIR with llc's on programs beyond the corpus
///
/// The seed chooses the program, the processor, the optimisation level, and whether there is debug
/// information.
#[derive(clap::Args)]
pub(crate) struct Args {
    kind: Kind,
    #[command(flatten)]
    seeds: Seeds,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// Random C
    Csmith,
    /// Random IR
    Stress,
    /// Parts of libstdc++
    #[value(name = "c++")]
    Cpp,
}

/// The architecture, clang's flags, and the flags that tell llc the same. Their number is odd, so
/// that each processor meets each of the eight mixes of level and debug information.
#[rustfmt::skip]
const PROCESSORS: [(Arch, &str, &str); 23] = [
    (X86_64, "-march=x86-64", "-mcpu=x86-64"),
    (Aarch64, "-mcpu=generic", "-mcpu=generic"),
    (Riscv64, "-march=rv64gc", "-mattr=+m,+a,+f,+d,+c"),
    (Thumbv7, "", "-mattr=+neon"),
    (Amdgcn, "-mcpu=gfx900", "-mcpu=gfx900"),
    (X86_64, "-march=haswell", "-mcpu=haswell"),
    (Aarch64, "-mcpu=neoverse-v2", "-mcpu=neoverse-v2"),
    (Riscv64, "-march=rv64gcv_zba_zbb_zbs", "-mattr=+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbs"),
    (Thumbv7, "-march=armv6-m -mfpu=none -mfloat-abi=soft", "-mtriple=thumbv6m-none-eabi"),
    (Amdgcn, "-mcpu=gfx90a", "-mcpu=gfx90a"),
    (X86_64, "-march=skylake-avx512 -mprefer-vector-width=512", "-mcpu=skylake-avx512"),
    (Aarch64, "-mcpu=a64fx -msve-vector-bits=512", "-mcpu=a64fx -aarch64-sve-vector-bits-min=512"),
    (Riscv64, "-mcpu=sifive-x280", "-mcpu=sifive-x280"),
    (Thumbv7, "-march=armv8.1-m.main+mve.fp -mfpu=fp-armv8-fullfp16-d16", "-mtriple=thumbv8.1m.main-none-eabihf -mattr=+mve.fp"),
    (Amdgcn, "-mcpu=gfx1100", "-mcpu=gfx1100"),
    (X86_64, "-march=diamondrapids", "-mcpu=diamondrapids"),
    (Thumbv7, "-marm", "-mtriple=armv7-linux-gnueabihf -mcpu=cortex-a15"),
    (Amdgcn, "-mcpu=gfx1200", "-mcpu=gfx1200"),
    (X86_64, "-march=znver4", "-mcpu=znver4"),
    (Aarch64, "-mcpu=apple-m4", "-mcpu=apple-m4"),
    (Riscv64, "-march=rv64imac_zicond_zfinx_zdinx -mabi=lp64", "-mattr=+m,+zicond,+zfinx,+zdinx"),
    (Amdgcn, "-mcpu=gfx950", "-mcpu=gfx950"),
    (Amdgcn, "-mcpu=gfx1030", "-mcpu=gfx1030"),
];

/// What a seed chooses.
struct Choice {
    seed: u32,
    arch: Arch,
    clang_flags: &'static str,
    level: &'static str,
    has_debug: bool,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let mut processors = PROCESSORS.to_vec();
    // A GPU has no standard library.
    processors.retain(|&(arch, ..)| args.kind != Kind::Cpp || arch != Amdgcn);
    let mut tally = Tally::default();
    for seed in args.seeds.range() {
        let (arch, clang_flags, llc_flags) = choose(&processors, seed);
        let (level, llc_level) =
            choose(&[("-O1", "-O1"), ("-O2", "-O2"), ("-O3", "-O3"), ("-Os", "-O2")], seed);
        let choice = Choice { seed, arch, clang_flags, level, has_debug: seed / 4 % 2 == 1 };
        let (kind, command) = match args.kind {
            Kind::Csmith => ("csmith", choice.csmith(job)?),
            Kind::Stress => ("stress", choice.stress(job)?),
            Kind::Cpp => ("c++", choice.cpp(job)),
        };
        command.args(["-o", "module.bc"]).finish()?;

        let mut flags = Vec::new();
        // Clang's functions name their own processor.
        if args.kind == Kind::Stress || arch == Amdgcn {
            flags.extend(llc_flags.split_whitespace());
        }
        flags.push(llc_level);
        flags.extend((seed / 8 % 2 == 1).then_some("-relocation-model=pic"));
        let name = format!("{kind}-{seed}.{arch}");
        tally.compare(job, &name, arch, &job.path("module.bc"), &flags)?;
    }
    tally.conclude()
}

impl Choice {
    fn clang<'a>(&self, job: &'a Job) -> Cmd<'a> {
        let Self { arch, clang_flags, level, .. } = *self;
        // glibc's headers insist on the floating-point ABI that they were installed for.
        let headers = match arch {
            Thumbv7 => "-D__ARM_PCS_VFP",
            Riscv64 => "-U__riscv_float_abi_soft -D__riscv_float_abi_double -D__riscv_flen=64",
            Amdgcn => "-nogpulib -isystem /usr/aarch64-linux-gnu/include",
            X86_64 | Aarch64 => "",
        };
        job.clang(arch, &format!("{clang_flags} {headers} {level} -emit-llvm -c"))
            .args(self.has_debug.then_some("-g"))
    }

    fn csmith<'a>(&self, job: &'a Job) -> Result<Cmd<'a>> {
        let floats = if self.seed.is_multiple_of(3) { "--float" } else { "--no-float" };
        programs::csmith(job, self.seed, &["--nomain", floats])?;
        programs::make_external(job)?;
        let flags = ["-I/usr/include/csmith", "-Wno-incompatible-pointer-types", "program.c"];
        Ok(self.clang(job).args(flags))
    }

    fn stress<'a>(&self, job: &'a Job) -> Result<Cmd<'a>> {
        let (seed, triple) = (self.seed.to_string(), self.arch.triple());
        let mut ir = cmd!(job.sh, "llvm-stress-22 -seed={seed} -size=150").text()?;
        if self.arch == Amdgcn {
            // A GPU's stack has an address space of its own.
            let cast =
                "${1}.5 = $2, addrspace(5)\n$1 = addrspacecast ptr addrspace(5) ${1}.5 to ptr";
            ir = Regex::new(r"(%\w+) = (alloca .*)")?.replace_all(&ir, cast).into_owned();
        }
        job.sh.write_file("stress.ll", ir)?;
        let passes = if self.has_debug { "forceattrs,debugify" } else { "forceattrs" };
        let size = (self.level == "-Os").then_some("-force-attribute=optsize");
        Ok(cmd!(job.sh, "opt-22 -mtriple={triple} -passes={passes} {size...} stress.ll"))
    }

    fn cpp<'a>(&self, job: &'a Job) -> Cmd<'a> {
        let seed = format!("-DSEED={}", self.seed);
        self.clang(job).args(["-std=c++20", &seed]).arg(corpus::case("library.cpp"))
    }
}
