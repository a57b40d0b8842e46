//! Extreme shapes through every stage.

use anyhow::Result;
use clap::ValueEnum;

use super::measure::Passes;
use super::table;
use crate::job::Job;
use crate::process::Run;

/// Takes extreme shapes through every stage, on one thread with a stack of 2 MB
///
/// A cell has the seconds at the full size, and how many times as long that is as at a tenth of
/// it: 10 is linear.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_enum, default_values_t = Shape::value_variants().to_vec(), hide_default_value = true)]
    shapes: Vec<Shape>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    /// A million nodes in a block
    Nodes,
    /// A chain 100,000 deep
    Chain,
    /// A glue run 100,000 deep
    Glue,
    /// A value with 100,000 uses
    Uses,
    /// 100,000 blocks that meet in one
    Blocks,
    /// A switch with 100,000 cases
    Switch,
    /// 100,000 debug values
    Debug,
    /// 100,000 functions
    Functions,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let stages = "parse select schedule emit print read verify liveness regalloc check timing draw";
    table::header("Shape", &stages.split(' ').collect::<Vec<_>>());
    for &shape in &args.shapes {
        let (small, large) = (measure(job, shape, 10_000)?, measure(job, shape, 100_000)?);
        let cell = |(small, large): (f64, f64)| {
            if small > 0.0 { table::growth(large, large / small) } else { String::new() }
        };
        let cells: Vec<_> = small.into_iter().zip(large).map(cell).collect();
        table::row(&table::title(&shape), &cells);
    }
    Ok(())
}

/// The seconds of each stage, in the order of the columns.
fn measure(job: &Job, shape: Shape, size: usize) -> Result<[f64; 12]> {
    job.sh.write_file("in.dag", format!("dagmir 1\ntarget x86_64\n{}", shape.text(size)))?;
    let times = |command, output| {
        let dagmir = job.dagmir(command).args(["--jobs=1", "--time-passes", "-o", output]);
        Passes::parse(&dagmir.limit("--stack=2097152").measure()?.stderr)
    };
    let emission = times("emit in.dag", "in.mir")?;
    let allocation = times("regalloc --check in.mir", "/dev/null")?;
    Ok([
        emission.seconds("parse")?,
        // A shape with no generic nodes has no such pass.
        emission.seconds("select").unwrap_or(0.0),
        emission.seconds("schedule")?,
        emission.seconds("emit")?,
        emission.seconds("print")?,
        allocation.seconds("parse")?,
        allocation.seconds("verify")?,
        times("liveness in.mir", "/dev/null")?.seconds("liveness")?,
        allocation.seconds("regalloc")?,
        allocation.seconds("check")?,
        times("timing in.mir --cpu=skylake --iterations=2", "/dev/null")?.seconds("timing")?,
        times("view in.dag", "/dev/null")?.seconds("draw")?,
    ])
}

impl Shape {
    fn text(self, size: usize) -> String {
        let last = size - 1;
        // A function with one line for each number from 1 to `last`.
        let function = |first: &str, last, line: &dyn Fn(usize) -> String, end: &str| {
            start("f") + first + &(1..=last).map(|n| line(n) + "\n").collect::<String>() + end
        };
        let values = |last, line: &dyn Fn(usize) -> String| {
            function("", last, line, &returning(&format!("v{last}")))
        };
        match self {
            Self::Nodes => values(10 * size - 1, &|n| {
                format!("v{n}: i32 = G_ADD v{}, v{}", n - 1, n.saturating_sub(5))
            }),
            Self::Chain => {
                let store = |n: usize| {
                    let address = format!("$rsp, 1, $noreg, {}, $noreg", 4 * n);
                    format!("c{n}: ch = MOV32mr {address}, v0, c{} :: (store (s32))", n - 1)
                };
                let end = format!("end: ch = RET 0, c{last}\n}}");
                function("c0: ch = EntryToken\n", last, &store, &end)
            }
            Self::Glue => function(
                "g0: i32, glue = CMP32ri v0, 0\n",
                last,
                &|n| format!("g{n}: i32, glue = CMC g{}:1", n - 1),
                &format!("end: ch = RET 0, g{last}:1\n}}"),
            ),
            Self::Uses => values(last, &|n| format!("v{n}: i32 = G_SUB v{}, v0", n - 1)),
            Self::Blocks => blocks(size),
            Self::Switch => switch(size),
            Self::Debug => values(last, &|n| {
                format!(
                    "v{n}: i32 = G_XOR v{}, v0 {{order {n}}}\n\
                     debug-value !1, !DIExpression(), v{n} {{order {n}, debug-location !2}}",
                    n - 1
                )
            }),
            Self::Functions => {
                let body = format!("v1: i32 = G_MUL v0, v0\n{}", returning("v1"));
                (0..size).map(|n| start(&format!("f{n}")) + &body).collect()
            }
        }
    }
}

fn start(name: &str) -> String {
    format!(
        "function @{name} {{\nproperties debugInstrRef\nregisters %x:gr32\nlive-in $edi as %x\n\
         bb.0:\nv0: i32 = CopyFromReg %x\n"
    )
}

fn returning(value: &str) -> String {
    format!("out: ch, glue = CopyToReg $eax, {value}\nend: ch = RET 0, $eax, out, out:1\n}}\n")
}

fn blocks(size: usize) -> String {
    let mut text = String::from("function @f {\nregisters %x:gr32, %y:gr32\nlive-in $edi as %x\n");
    for n in 0..size {
        let following = if n + 1 < size { format!(", %bb.{}", n + 1) } else { String::new() };
        text += &format!(
            "bb.{n}:\nsuccessors: %bb.{size}{following}\n\
             v: i32 = CopyFromReg %x\nk: i32 = G_CONSTANT {n}\n\
             same: i1 = G_ICMP intpred(eq), v, k\nt0: ch = G_BRCOND same, %bb.{size}\n"
        );
    }
    let inputs = (0..size).map(|n| format!("%x, %bb.{n}")).collect::<Vec<_>>().join(", ");
    format!("{text}bb.{size}:\n%y = PHI {inputs}\nv: i32 = CopyFromReg %y\n{}", returning("v"))
}

fn switch(size: usize) -> String {
    let cases = (1..size).map(|n| format!("%bb.{n}")).collect::<Vec<_>>().join(", ");
    let mut text = format!(
        "function @f {{\nregisters %x:gr64\nlive-in $rdi as %x\njump-table-kind block-address\n\
         jump-table %jump-table.0 = {cases}\nbb.0:\nsuccessors: {cases}\n\
         v: i64 = CopyFromReg %x\nt0: ch = JMP64m $noreg, 8, v, %jump-table.0, $noreg\n"
    );
    for n in 1..size {
        text += &format!(
            "bb.{n}:\nv: i64 = CopyFromReg %x\nw: i64 = ADD64ri32 v, {n}\n\
             c: ch, glue = CopyToReg $rax, w\nr: ch = RET 0, $rax, c, c:1\n"
        );
    }
    text + "}"
}
