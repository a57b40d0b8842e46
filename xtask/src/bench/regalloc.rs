//! Allocation of Lua beside LLVM's greedy allocator.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{PathBuf, absolute};

use anyhow::{Context, Result};
use clap::ValueEnum;
use regex::{Captures, Regex};
use xshell::cmd;

use super::measure::{Passes, best, llc_seconds, lua_workload, rounds};
use super::table::milliseconds;
use crate::arch::Arch::{self, X86_64};
use crate::corpus::Module;
use crate::job::Job;
use crate::process::Run;
use crate::{files, mir};

const INTERVAL_PASSES: [&str; 2] = ["Slot index numbering", "Live Interval Analysis"];
const OTHER_PASSES: [&str; 5] = [
    "Eliminate PHI nodes",
    "Two-Address instruction",
    "Register Coalescer",
    "Greedy Register Allocator",
    "Virtual Register Rewriter",
];
/// The first of llc's passes that dagmir's allocator stands in for.
const FIRST_PASS: &str = "detect-dead-lanes";
/// The interpreters differ by little, so they need more runs.
const RUNS_PER_ROUND: NonZeroUsize = NonZeroUsize::new(20).unwrap();

/// Measures allocation on Lua beside LLVM, on one thread
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_enum, default_values_t = Part::value_variants().to_vec())]
    parts: Vec<Part>,
    /// A time is the best of so many. The interpreters run twenty times as often
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// Keep llc's MIR in this folder from one run to the next
    #[arg(long, value_name = "FOLDER")]
    work: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The time for intervals and for allocation, and the spills and reloads, on each target
    Speed,
    /// Allocation of one function that is luaV_execute ten times over
    Scale,
    /// The x86-64 interpreter, allocated by each
    Run,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let work = job.sh.create_dir(absolute(args.work.clone().unwrap_or(job.path("stages")))?)?;
    let bench = Bench { job, rounds: args.rounds, work };
    args.parts.iter().try_for_each(|part| match part {
        Part::Speed => Arch::HOSTS.into_iter().try_for_each(|arch| bench.speed(arch)),
        Part::Scale => bench.scale(),
        Part::Run => bench.interpreter(),
    })
}

struct Bench<'a> {
    job: &'a Job,
    rounds: NonZeroUsize,
    work: PathBuf,
}

impl Bench<'_> {
    fn speed(&self, arch: Arch) -> Result<()> {
        let [their_intervals, our_intervals, their_allocation, our_allocation] =
            rounds(self.rounds, || {
                let report = self.greedy(arch)?;
                let intervals = llc_seconds(&report, &INTERVAL_PASSES)?;
                Ok([
                    intervals,
                    self.ours("liveness", arch, self.stage(arch, "register-coalescer")?)?,
                    intervals + llc_seconds(&report, &OTHER_PASSES)?,
                    self.ours("regalloc", arch, self.stage(arch, FIRST_PASS)?)?,
                ])
            })?
            .map(|times| times.best());
        for (what, theirs, ours) in [
            ("intervals", their_intervals, our_intervals),
            ("allocation", their_allocation, our_allocation),
        ] {
            let times = format!("LLVM {:.0} ms, dagmir {} ms", theirs * 1e3, milliseconds(ours));
            println!("{arch} {what}: {times}, {:.1} times as fast", theirs / ours);
        }
        let theirs = spills_and_reloads(&self.job.read("greedy.mir")?)?;
        let ours = spills_and_reloads(&self.job.read("ours.mir")?)?;
        let share = (ours.0 + ours.1) as f64 / (theirs.0 + theirs.1) as f64;
        let counts = format!("LLVM {theirs:?}, dagmir {ours:?}");
        println!("{arch} spills and reloads: {counts}, {share:.2} times as many");
        Ok(())
    }

    fn scale(&self) -> Result<()> {
        let text = files::read(self.stage(X86_64, FIRST_PASS)?)?;
        let (ir, functions) = mir::documents(&text);
        let is_wanted = |it: &&str| it.split_whitespace().take(2).eq(["name:", "luaV_execute"]);
        let function = functions.into_iter().find(is_wanted).context("there is no luaV_execute")?;
        let time = |copies| {
            let large = format!("{ir}\n---\n{}", repeated(function, copies)?);
            self.job.sh.write_file("large.mir", large)?;
            best(self.rounds, || self.ours("regalloc", X86_64, "large.mir".into()))
        };
        let (one, ten) = (time(1)? * 1e3, time(10)? * 1e3);
        let factor = ten / one;
        println!(
            "luaV_execute: {one:.1} ms; ten times over: {ten:.0} ms, {factor:.1} times as long"
        );
        Ok(())
    }

    fn interpreter(&self) -> Result<()> {
        let job = self.job;
        self.greedy(X86_64)?;
        self.ours("regalloc", X86_64, self.stage(X86_64, FIRST_PASS)?)?;
        for name in ["greedy", "ours"] {
            let flags =
                format!("-start-before=stack-slot-coloring -filetype=obj {name}.mir -o lua.o");
            job.llc(X86_64, &flags).finish()?;
            cmd!(job.sh, "clang-22 lua.o -lm -o {name}").finish()?;
        }
        let time = |name| anyhow::Ok(job.program(X86_64, name).arg(lua_workload()).measure()?.cpu);
        let count = self.rounds.saturating_mul(RUNS_PER_ROUND);
        let [theirs, ours] = rounds(count, || Ok([time("greedy")?, time("ours")?]))?;
        let ratio = ours.median_ratio(&theirs);
        println!("the interpreter takes {ratio:.2} times as long as greedy's");
        Ok(())
    }

    /// Lua's MIR just before one of llc's passes.
    fn stage(&self, arch: Arch, pass: &str) -> Result<PathBuf> {
        let path = self.work.join(format!("{arch}-{pass}.mir"));
        if !path.exists() {
            self.job.stop_before(arch, pass, &Module::lua(arch).bitcode()?, "stage.mir")?;
            self.job.sh.copy_file("stage.mir", &path)?;
        }
        Ok(path)
    }

    /// Writes `greedy.mir`, and gives llc's report of its times.
    fn greedy(&self, arch: Arch) -> Result<String> {
        let flags = format!(
            "-start-before={FIRST_PASS} -stop-before=stack-slot-coloring -no-x86-call-frame-opt \
             -time-passes -o greedy.mir"
        );
        Ok(self.job.llc(arch, &flags).arg(self.stage(arch, FIRST_PASS)?).measure()?.stderr)
    }

    /// Writes `ours.mir`. Gives the time of the pass, less the share of it in which the process was
    /// kept waiting.
    fn ours(&self, pass: &str, arch: Arch, input: PathBuf) -> Result<f64> {
        let dagmir = self.job.dagmir(&format!("{pass} --jobs=1 --time-passes -o ours.mir"));
        let run = dagmir.args(arch.dagmir_flags()).arg(input).measure()?;
        Ok(Passes::parse(&run.stderr)?.seconds(pass)? * f64::min(1.0, run.cpu / run.wall))
    }
}

fn spills_and_reloads(text: &str) -> Result<(usize, usize)> {
    let slot = Regex::new(r"id: (\d+),(?: name: '',)? type: spill-slot")?;
    let access = Regex::new(r"(into|from) %stack\.(\d+)")?;
    let (mut spills, mut reloads) = (0, 0);
    for function in mir::documents(text).1 {
        let (_, locals) = function.split_once("\nstack:").unwrap_or_default();
        let slots: HashSet<_> = slot.captures_iter(locals).map(|it| it[1].to_owned()).collect();
        for access in access.captures_iter(function).filter(|it| slots.contains(&it[2])) {
            *(if &access[1] == "into" { &mut spills } else { &mut reloads }) += 1;
        }
    }
    Ok((spills, reloads))
}

/// Each copy of the body goes on to the next where it would return. All share the arguments.
fn repeated(function: &str, copies: usize) -> Result<String> {
    let function = function.trim_end().trim_end_matches("...");
    let (tables, body) = function.split_once("\nbody:             |\n").context("no body")?;
    let pairs = |pattern| -> Result<Vec<[&str; 2]>> {
        Ok(Regex::new(pattern)?.captures_iter(tables).map(|it| it.extract().1).collect())
    };
    let classes = pairs(r"id: (\d+), class: (\w+)")?;
    let classes: HashMap<_, _> = classes.into_iter().map(|[id, class]| (id, class)).collect();
    let arguments = pairs(r"reg: '(\$\w+)', virtual-reg: '(%\d+)'")?;
    // A register or a block, its number, and a class or sub-register if one follows.
    let name = Regex::new(r"(%|\bbb\.)([0-9]{1,9})((?:\.\w+)?:\w+|\.sub\w+|)")?;
    let number = |name: &Captures<'_>| name[2].parse::<usize>().unwrap_or_default();
    let step = 1 + name.captures_iter(function).map(|it| number(&it)).max().unwrap_or_default();
    let (live_ins, returns) = (Regex::new(" +liveins: .*\n")?, Regex::new("RET 0.*")?);

    let mut text = Regex::new(r"\nregisters:(\n  .*)*")?.replace(tables, "") + "\nbody: |\n";
    for copy in 0..copies {
        let renamed = name.replace_all(body, |it: &Captures<'_>| {
            let (sigil, number, suffix) = (&it[1], number(it) + copy * step, &it[3]);
            match classes.get(&it[2]).filter(|_| sigil == "%" && suffix.is_empty()) {
                Some(class) => format!("%{number}:{class}"),
                None => format!("{sigil}{number}{suffix}"),
            }
        });
        let mut own = renamed.into_owned();
        if copy > 0 {
            own = live_ins.replace(&own, "").into_owned();
            for [physical, register] in &arguments {
                own = own.replacen(&format!("COPY {physical}"), &format!("COPY {register}"), 1);
            }
        }
        if copy + 1 < copies {
            own =
                returns.replace_all(&own, format!("JMP_1 %bb.{}", (copy + 1) * step)).into_owned();
        }
        text.to_mut().push_str(&own);
    }
    Ok(text.into_owned() + "...\n")
}
