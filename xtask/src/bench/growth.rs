//! Shapes that are hard on liveness and allocation.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::ValueEnum;

use super::measure::best;
use super::table;
use crate::job::Job;
use crate::process::Run;

const COMMANDS: [&str; 3] = ["regalloc", "regalloc --check", "liveness"];
const SIZES: [usize; 3] = [200, 2_000, 20_000];
const CALL: &str = "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp\n";

/// Takes shapes that are hard on liveness through three commands, at sizes 200, 2,000 and 20,000
///
/// A cell has the processor seconds of the whole command at the last size, as the best of the
/// rounds, and the larger of the two factors by which they grew: 10 is linear.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_enum, default_values_t = Shape::value_variants().to_vec(), hide_default_value = true)]
    shapes: Vec<Shape>,
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    /// n values in one block
    LiveOneblock,
    /// n values across n calls
    LiveCalls,
    /// n values across n blocks
    LiveBlocks,
    /// n values across n branches
    LiveDiamonds,
    /// n values across n loops
    LiveLoops,
    /// 30 values across n branches, with calls
    Live30Diamonds,
    /// Loops n deep
    Nest,
    /// The same, each with a counter
    NestPhi,
    /// 20 values across n random branches
    Irreducible,
    /// A ladder that is entered at both ends
    Ladder,
    /// A loop with n back edges
    Backedges,
    /// n PHIs that rotate
    Phis,
    /// A PHI with n inputs
    PhiWide,
    /// A chain of n PHIs, with calls
    PhiChain,
    /// n stack objects
    Slots,
    /// A DAG: a chain of n selects on the flags of sums
    Flags,
    /// The same, with sums that load
    FlagsMem,
    /// The same, with independent selects
    FlagsIndep,
    /// A DAG: n selects on one test
    FlagsWide,
    /// A DAG: the least of n quotients
    Divs,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let columns = COMMANDS.map(|command| format!("`{command}`"));
    table::header("Shape", &columns.each_ref().map(String::as_str));
    for shape in &args.shapes {
        let mut files = Vec::new();
        for size in SIZES {
            let (extension, text) = shape.body(size).file();
            let file = format!("{size}.{extension}");
            job.sh.write_file(&file, text)?;
            files.push(file);
        }
        let mut cells = Vec::new();
        for command in COMMANDS {
            let once = |file| Ok(job.dagmir(command).args(["--jobs=1", file]).measure()?.cpu);
            let time = |size: usize| best(args.rounds, || once(&files[size]));
            let (small, middle, large) = (time(0)?, time(1)?, time(2)?);
            cells.push(table::growth(large, f64::max(middle / small, large / middle)));
        }
        table::row(&table::title(shape), &cells);
    }
    Ok(())
}

/// The lines of a function whose one argument is `p`. A graph leaves its result in `r`.
enum Body {
    Machine(String),
    Graph(String),
}

impl Body {
    /// The extension and the text.
    fn file(self) -> (&'static str, String) {
        match self {
            Self::Graph(body) => {
                let head = "dagmir 1\ntarget x86_64\nfunction @f {\nregisters %p:gr64\n\
                    live-in $rdi as %p\nbb.0:\np: i64 = CopyFromReg %p\ne: ch = EntryToken";
                ("dag", format!("{head}\n{body}end: ch = RET 0, $rax, r, r:1\n}}"))
            }
            Self::Machine(body) => {
                let objects = 0..body.matches("%stack.").count();
                let stack: Vec<_> = objects.map(|n| format!("{{ id: {n}, size: 8 }}")).collect();
                let head = "# target: x86_64\n---\nname: f\ntracksRegLiveness: true";
                let body = format!("\nbb.0:\nliveins: $rdi\n%p:gr64 = COPY $rdi\n{body}RET 0");
                let (stack, body) = (stack.join(", "), body.replace('\n', "\n  "));
                ("mir", format!("{head}\nstack: [{stack}]\nbody: |{body}\n"))
            }
        }
    }
}

impl Shape {
    fn body(self, size: usize) -> Body {
        let machine = |parts: &[String]| Body::Machine(parts.concat());
        let graph = |parts: &[String]| Body::Graph(parts.concat());
        let (loads, sums) = (each(size, load), each(size, sum));
        // The block after `size` steps of one block each, and of two.
        let (after_blocks, after_pairs) = (block(size + 1), block(2 * size + 1));
        match self {
            Self::LiveOneblock => machine(&[loads, each(2 * size, |n| store_value(n % size))]),
            Self::LiveCalls => machine(&[loads, each(size, |n| CALL.to_owned() + &store_value(n))]),
            Self::LiveBlocks => machine(&[loads, each(size, |n| block(n + 1) + &store_value(n))]),
            Self::LiveDiamonds => {
                machine(&[loads, each(size, |n| diamond(n, "", &store_value(n))), after_pairs])
            }
            Self::LiveLoops => {
                let side = |n| format!("{}JMP_1 %bb.{}\n", store_value(n), 2 * n + 1);
                machine(&[loads, each(size, |n| diamond(n, "", &side(n))), after_pairs])
            }
            Self::Live30Diamonds => {
                let side = |n| store_value(7 * n % 30) + call_every(5, n);
                machine(&[each(30, load), each(size, |n| diamond(n, "", &side(n))), after_pairs])
            }
            Self::Nest => machine(&[
                each(size, |n| block(n + 1) + &store("%p")),
                each(size, |n| block(size + 1 + n) + &branch(size - n)),
                after_pairs,
            ]),
            Self::NestPhi => {
                let header = |n| {
                    let (own, latch) = (block(n + 1), 2 * size - n);
                    format!("{own}%c{n}:gr64 = PHI %p, %bb.{n}, %d{n}, %bb.{latch}\n")
                };
                let latch = |n| {
                    let count = format!("%d{n}:gr64 = DEC64r %c{n}, implicit-def $eflags\n");
                    block(2 * size - n) + &count + &jump_if_zero(n + 1)
                };
                machine(&[each(size, header), (0..size).rev().map(latch).collect(), after_pairs])
            }
            Self::Irreducible => {
                let mut rng = fastrand::Rng::with_seed(1);
                let step = |n| block(n + 1) + &store_value(n % 20) + &branch(rng.usize(1..=size));
                machine(&[each(20, load), each(size, step), after_blocks])
            }
            Self::Ladder => {
                let rungs = each(size, |n| block(n + 1) + &branch(n.max(1)));
                machine(&[branch(size), rungs, after_blocks])
            }
            Self::Backedges => {
                machine(&[each(size, |n| block(n + 1) + &store("%p") + &branch(1)), after_blocks])
            }
            Self::Phis => {
                let phi =
                    |n| format!("%c{n}:gr64 = PHI %v{n}, %bb.0, %c{}, %bb.1\n", (n + 1) % size);
                let stores = each(size, |n| store(&format!("%c{n}")));
                machine(&[loads, block(1), each(size, phi), branch(1), block(2), stores])
            }
            Self::PhiWide => {
                let sources = each(size, |n| block(n + 1) + &load(n) + &branch(size + 2));
                let inputs = each(size, |n| format!("%v{n}, %bb.{}, ", n + 1));
                let phi = format!("%c:gr64 = PHI {inputs}%p, %bb.{}\n", size + 1);
                machine(&[sources, after_blocks, block(size + 2), phi, store("%c")])
            }
            Self::PhiChain => {
                let phi = |n: usize| match n.checked_sub(1) {
                    Some(m) => {
                        let (head, side) = (2 * n - 1, 2 * n);
                        format!("%c{n}:gr64 = PHI %c{m}, %bb.{head}, %d{m}, %bb.{side}\n")
                    }
                    None => String::new(),
                };
                let next = |n| format!("%d{n}:gr64 = INC64r %c{n}, implicit-def dead $eflags\n");
                let steps = each(size, |n| diamond(n, &phi(n), &(next(n) + call_every(3, n))));
                machine(&["%c0:gr64 = MOV64ri 1\n".into(), steps, after_pairs])
            }
            Self::Slots => machine(&[each(size, |n| {
                format!("MOV64mr %stack.{n}, 1, $noreg, 0, $noreg, %p\n")
            })]),
            Self::Flags => graph(&[sums, chained_selects(size, "e")]),
            Self::FlagsMem => {
                let sum = |n: usize| {
                    let chain = n.checked_sub(1).map_or("e".into(), |m| format!("a{m}:2"));
                    format!("a{n}: i64, i32, ch = ADD64rm p, p, 1, $noreg, {n}, $noreg, {chain}\n")
                };
                graph(&[each(size, sum), chained_selects(size, &format!("a{}:2", size - 1))])
            }
            Self::FlagsIndep => {
                let selects = each(size, |n| select(n, &format!("a{n}:1"), "p", (n + 1) % size));
                graph(&[sums, selects, stored_selects(size)])
            }
            Self::FlagsWide => {
                let selects = each(size, |n| select(n, "f", "p", n));
                graph(&["f: i32 = TEST64rr p, p\n".into(), sums, selects, stored_selects(size)])
            }
            Self::Divs => {
                let quotient =
                    |n| format!("k{n}: i64 = G_CONSTANT {}\nq{n}: i64 = G_SDIV p, k{n}\n", n + 3);
                let least = |n| {
                    let test = format!("z{n}: i1 = G_ICMP intpred(slt), q{n}, p");
                    format!("{test}\nc{n}: i64 = G_SELECT z{n}, {}, q{n}\n", select_before(n))
                };
                graph(&[each(size, quotient), each(size, least), result("e", &select_before(size))])
            }
        }
    }
}

fn each(count: usize, text: impl FnMut(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn block(number: usize) -> String {
    format!("bb.{number}:\n")
}

fn load(n: usize) -> String {
    format!("%v{n}:gr64 = MOV64rm %p, 1, $noreg, {}, $noreg\n", 8 * n)
}

fn store(register: &str) -> String {
    format!("MOV64mr %p, 1, $noreg, 0, $noreg, {register}\n")
}

fn store_value(n: usize) -> String {
    store(&format!("%v{n}"))
}

fn call_every(period: usize, n: usize) -> &'static str {
    if n.is_multiple_of(period) { CALL } else { "" }
}

fn jump_if_zero(target: usize) -> String {
    format!("JCC_1 %bb.{target}, 4, implicit $eflags\n")
}

fn branch(target: usize) -> String {
    format!("TEST64rr %p, %p, implicit-def $eflags\n{}", jump_if_zero(target))
}

/// A block that may skip the next.
fn diamond(n: usize, head: &str, side: &str) -> String {
    block(2 * n + 1) + head + &branch(2 * n + 3) + &block(2 * n + 2) + side
}

fn sum(n: usize) -> String {
    format!("a{n}: i64, i32 = ADD64ri32 p, {n}\n")
}

fn select(n: usize, flags: &str, first: &str, sum: usize) -> String {
    let copy = format!("g{n}: ch, glue = CopyToReg $eflags, {flags}");
    format!("{copy}\nc{n}: i64 = CMOV64rr {first}, a{sum}, 4, g{n}:1\n")
}

fn select_before(n: usize) -> String {
    n.checked_sub(1).map_or("p".into(), |m| format!("c{m}"))
}

fn result(chain: &str, value: &str) -> String {
    format!("r: ch, glue = CopyToReg {chain}, $rax, {value}\n")
}

fn chained_selects(size: usize, chain: &str) -> String {
    each(size, |n| select(n, &format!("a{n}:1"), &select_before(n), (n + 1) % size))
        + &result(chain, &select_before(size))
}

fn stored_selects(size: usize) -> String {
    let stores =
        each(size, |n| format!("s{n}: ch = MOV64mr p, 1, $noreg, {}, $noreg, c{n}\n", 8 * n));
    let chains: Vec<_> = (0..size).map(|n| format!("s{n}")).collect();
    format!("{stores}all: ch = TokenFactor {}\n{}", chains.join(", "), result("all", "p"))
}
