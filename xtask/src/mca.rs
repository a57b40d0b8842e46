//! Basic blocks as both `dagmir timing` and llvm-mca see them.
//!
//! llc compiles each module twice: to MIR, which dagmir times, and to assembly, which llvm-mca times.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use xshell::{Cmd, cmd};

use crate::arch::Arch;
use crate::corpus::Module;
use crate::files;
use crate::job::Job;
use crate::process::Run;

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// Modules of the corpus, or .bc or .ll files with a triple
    #[arg(required = true)]
    modules: Vec<String>,
    /// Only these processors
    #[arg(long)]
    cpu: Vec<String>,
    /// A flag for llc, as in --llc=-mcpu=znver4
    #[arg(long, value_name = "FLAG")]
    llc: Vec<String>,
    /// Keep llc's output in this folder
    #[arg(long, value_name = "FOLDER")]
    work: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) mir: PathBuf,
    pub(crate) function: String,
    pub(crate) number: u32,
    pub(crate) assembly: String,
}

/// The blocks of one architecture, and the processors to time them on.
pub(crate) struct Suite {
    pub(crate) arch: Arch,
    pub(crate) cpus: Vec<String>,
    pub(crate) blocks: Vec<Block>,
}

impl Inputs {
    pub(crate) fn suites(&self, job: &Job) -> Result<Vec<Suite>> {
        let work = match &self.work {
            Some(folder) => job.sh.create_dir(absolute(folder)?)?,
            None => job.path(""),
        };
        let mut found = BTreeMap::<Arch, Vec<Block>>::new();
        for name in &self.modules {
            let is_file = name.ends_with(".bc") || name.ends_with(".ll");
            let ir = if is_file { absolute(name)? } else { name.parse::<Module>()?.bitcode()? };
            let (arch, mir) = self.compile(job, &ir, &work)?;
            found.entry(arch).or_default().extend(blocks(arch, &mir)?);
        }
        let mut suites = Vec::new();
        for (arch, blocks) in found {
            ensure!(!blocks.is_empty(), "there are no blocks for {arch}");
            let mut cpus: Vec<_> = models(arch)?.iter().map(|model| files::stem(model)).collect();
            cpus.retain(|cpu| self.cpu.is_empty() || self.cpu.contains(cpu));
            suites.push(Suite { arch, cpus, blocks });
        }
        ensure!(suites.iter().any(|it| !it.cpus.is_empty()), "no such processor has a model");
        Ok(suites)
    }

    /// The module's MIR, with its assembly beside it. They are kept under a digest.
    fn compile(&self, job: &Job, ir: &Path, work: &Path) -> Result<(Arch, PathBuf)> {
        let text = cmd!(job.sh, "opt-22 -S {ir}").text()?;
        let triple = text.lines().find_map(|line| line.strip_prefix("target triple = \""));
        let triple = triple.with_context(|| format!("{} has no triple", ir.display()))?;
        let arch = Arch::of_triple(triple.trim_end_matches('"'))?;
        ensure!(Arch::CPUS.contains(&arch), "{arch} has no timing model");
        let mut digest = DefaultHasher::new();
        (&text, &self.llc).hash(&mut digest);
        let mir = work.join(format!("{}-{:08x}.mir", files::stem(ir), digest.finish() as u32));
        let assembly = mir.with_extension("s");
        if !assembly.exists() {
            let llc = |flags| job.llc(arch, flags).args(&self.llc).arg(ir).arg("-o");
            llc("-stop-after=stack-frame-layout").arg(&mir).finish()?;
            llc("").arg(assembly).finish()?;
        }
        Ok((arch, mir))
    }
}

/// The files of an architecture's built-in timing models.
pub(crate) fn models(arch: Arch) -> Result<Vec<PathBuf>> {
    files::list(format!("targets/src/{}/timing", arch.family()), "timing")
}

fn comment(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 | Arch::Riscv64 => "#",
        Arch::Aarch64 => "//",
        Arch::Thumbv7 => "@",
        Arch::Amdgcn => ";",
    }
}

/// The blocks that have instructions, but for those with inline assembly.
fn blocks(arch: Arch, mir: &Path) -> Result<Vec<Block>> {
    let comment = comment(arch);
    let label = Regex::new(&format!(r"^(?:\.LBB\d+_|{comment} %bb\.)(\d+):"))?;
    let (inline_start, remark) = (format!("{comment}APP"), format!(" {comment} "));
    let assembly = files::read(mir.with_extension("s"))?;
    let (mut bodies, mut inline) = (BTreeMap::<_, Vec<&str>>::new(), BTreeSet::new());
    let (mut function, mut number) = ("", None);
    for line in assembly.lines() {
        if let Some((_, name)) = line.split_once("-- Begin function ") {
            (function, number) = (name.trim(), None);
        } else if let Some(found) = label.captures(line) {
            number = Some(found[1].parse::<u32>()?);
        } else if line.starts_with(".Lfunc_end") {
            number = None;
        } else if let Some(number) = number {
            if line.trim() == inline_start {
                inline.insert((function, number));
            } else if matches!(line.as_bytes(), [b'\t', b'a'..=b'z', ..]) {
                let instruction = line.split_once(&remark).map_or(line, |it| it.0);
                bodies.entry((function, number)).or_default().push(instruction.trim());
            }
        }
    }
    bodies.retain(|key, _| !inline.contains(key));
    let blocks = bodies.into_iter().map(|((function, number), body)| Block {
        mir: mir.into(),
        function: function.into(),
        number,
        assembly: body.join("\n"),
    });
    Ok(blocks.collect())
}

pub(crate) fn mir_files(blocks: &[Block]) -> BTreeSet<&Path> {
    blocks.iter().map(|block| block.mir.as_path()).collect()
}

/// llvm-mca, with each block as a region.
pub(crate) fn llvm<'a>(job: &'a Job, arch: Arch, cpu: &str, blocks: &[Block]) -> Result<Cmd<'a>> {
    let (mark, triple) = (format!("{} LLVM-MCA-", comment(arch)), arch.triple());
    let regions = blocks.iter().map(|it| format!("{mark}BEGIN\n{}\n{mark}END\n", it.assembly));
    job.sh.write_file("regions.s", regions.collect::<String>())?;
    let flags = ["-all-views=false", "-summary-view", "-skip-unsupported-instructions=lack-sched"];
    Ok(cmd!(job.sh, "llvm-mca-22 -mtriple={triple} -mcpu={cpu} {flags...} regions.s"))
}

pub(crate) fn dagmir<'a>(job: &'a Job, cpu: &str, mir: &Path) -> Cmd<'a> {
    job.dagmir("timing --timeline=0 --jobs=1 --cpu").arg(cpu).arg(mir)
}
