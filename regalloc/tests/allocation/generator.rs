//! Random valid functions for the toy machine. Any value that dominates may be read, so most live
//! long, and there are always far more than registers.

use std::fmt::Write;

use dagmir_mir::{Cfg, Dominators};
use fastrand::Rng;

use crate::toy::parse;

const CLASSES: [&str; 4] = ["word", "low", "short", "pair"];

/// The registers that can be read, by class.
type Values = [Vec<usize>; 4];

struct Generator {
    rng: Rng,
    values: Values,
    /// How many of [`CLASSES`] there are.
    classes: usize,
    count: usize,
    text: String,
}

/// Where each block may go next. In a long function, most edges are short and lead on.
pub(crate) fn graph(rng: &mut Rng, blocks: usize) -> Vec<Vec<usize>> {
    let is_long = blocks > 32;
    let mut edges: Vec<Vec<usize>> = Vec::new();
    for block in 0..blocks {
        let other = |_| match if is_long { rng.u8(..200) } else { 0 } {
            0 => rng.usize(..blocks),
            1..20 => block.saturating_sub(rng.usize(..4)),
            _ => block + rng.usize(1..4),
        };
        let others: Vec<_> = (0..2).map(other).collect();
        edges.push([&others[..rng.usize(..3)], &[block + 1]].concat());
        // The body of a `while` loop only leads back.
        if is_long && block % 3 == 2 && rng.u8(..4) == 0 {
            edges[block] = vec![block - 1];
            edges[block - 1].push(block + 1);
        }
    }
    for all in &mut edges {
        all.retain(|&to| to != 0 && to < blocks);
        all.sort_unstable();
        all.dedup();
    }
    edges
}

/// The body of a function. The graph may have irreducible loops, landing pads, indirect branches
/// and blocks that nothing reaches. Three in four have no pairs and few indirect branches, and so
/// mostly go to the scan.
pub(crate) fn generate(seed: u64, blocks: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let classes = if rng.u8(..4) == 0 { 4 } else { 3 };
    let is_pad: Vec<_> = (0..blocks).map(|block| block > 0 && rng.u8(..8) == 0).collect();
    let mut edges = graph(&mut rng, blocks);
    for (from, all) in edges.iter_mut().enumerate() {
        if classes == 3 && rng.u8(..16) != 0 {
            all.retain(|&to| !is_pad[to] || to > from);
            all.sort_by_key(|&to| (to == from + 1, to == from + 2));
            all.drain(..all.len().saturating_sub(2));
        }
        all.sort_by_key(|&to| is_pad[to]);
    }
    let header = |block: usize| {
        let listed: Vec<_> = edges[block].iter().map(|to| format!("%bb.{to}")).collect();
        format!(
            "bb.{block}{}:\n  successors: {}\n",
            if is_pad[block] { " (landing-pad)" } else { "" },
            listed.join(", ")
        )
    };
    let mut heads: Vec<_> = (0..blocks).map(header).collect();
    let skeleton = parse(&heads.concat());
    let cfg = Cfg::new(&skeleton);
    let (dominators, number) =
        (Dominators::new(&cfg), |block: dagmir_mir::BlockId| skeleton[block].number as usize);

    let mut generator =
        Generator { rng, values: Values::default(), classes, count: 0, text: String::new() };
    let (mut at_end, mut bodies, mut phis) =
        (vec![Values::default(); blocks], vec![String::new(); blocks], Vec::new());
    for &id in cfg.reverse_postorder() {
        let block = number(id);
        generator.values =
            dominators.immediate(id).map(|above| at_end[number(above)].clone()).unwrap_or_default();
        if block == 0 {
            generator.text += "  liveins: $r0, $r1, $h2, $d2\n";
            ["$r0", "$r1", "$h2", "$d2"][..classes]
                .iter()
                .enumerate()
                .for_each(|(class, reg)| generator.define(class, format!("COPY {reg}")));
        }
        // The unwinder may write a register that calls preserve.
        let live_ins =
            if is_pad[block] && generator.rng.u8(..4) == 0 { "  liveins: $r4\n" } else { "" };
        heads[block] += live_ins;
        for _ in 0..generator.rng.usize(..5) * usize::from(block > 0) {
            let class = generator.rng.usize(..classes);
            phis.push((id, class, generator.fresh(class)));
        }
        (0..generator.rng.usize(..12)).for_each(|_| generator.instr());
        generator.exit(&edges[block], &is_pad);
        (at_end[block], bodies[block]) =
            (generator.values.clone(), std::mem::take(&mut generator.text));
    }
    for (id, class, reg) in phis {
        let input = |&from| match &at_end[number(from)][class][..] {
            values if values.is_empty() || generator.rng.u8(..8) == 0 => {
                format!("undef %0, %bb.{}", number(from))
            }
            values => {
                format!("%{}, %bb.{}", values[generator.rng.usize(..values.len())], number(from))
            }
        };
        let inputs: Vec<_> = cfg.predecessors(id).iter().map(input).collect();
        bodies[number(id)]
            .insert_str(0, &format!("  %{reg}:{} = PHI {}\n", CLASSES[class], inputs.join(", ")));
    }
    heads.into_iter().zip(&bodies).map(|(head, body)| head + body).collect()
}

impl Generator {
    fn fresh(&mut self, class: usize) -> usize {
        self.values[class].push(self.count);
        self.count += 1;
        self.count - 1
    }

    fn pick(&mut self, class: usize) -> String {
        let class = if class == 0 && self.rng.u8(..4) == 0 { 1 } else { class };
        format!("%{}", self.values[class][self.rng.usize(..self.values[class].len())])
    }

    fn define(&mut self, class: usize, rest: String) {
        let (reg, flag) =
            (self.fresh(class), if rest.starts_with("MUL") { "early-clobber " } else { "" });
        writeln!(self.text, "  {flag}%{reg}:{} = {rest}", CLASSES[class]).unwrap();
    }

    fn instr(&mut self) {
        let [a, b, low, short, pair] = [0, 0, 1, 2, self.classes - 1].map(|class| self.pick(class));
        let part = if self.rng.bool() { "lo" } else { "hi" };
        match self.rng.u8(..19) {
            7 if self.classes == 3 => self.define(0, format!("MUL {a}, {b}")),
            9 if self.classes == 3 => self.define(0, format!("LI {}", self.count)),
            11 if self.classes == 3 => {
                self.define(0, format!("INSERT_SUBREG {a}, {short}, %subreg.half"))
            }
            12 | 15 if self.classes == 3 => {
                writeln!(self.text, "  $r3 = COPY {a}").unwrap();
                self.define(1, format!("SHIFT {low}, {b}, implicit $r3, implicit-def $r2"));
                self.define(0, "COPY $r2".into());
            }
            0 => self.define(0, format!("LI {}", self.count)),
            1..=3 => self.define(0, format!("ADD {a}, {b}, implicit-def dead $flags")),
            4 => self.define(0, format!("SUB {a}, {b}")),
            5 => self.define(1, format!("SHIFT {low}, {a}")),
            6 => self.define(0, format!("WIDEN {short}")),
            7 => self.define(3, format!("MULW {a}, {b}")),
            8 => self.define(usize::from(part == "lo"), format!("COPY {a}")),
            9 => self.define(0, format!("COPY {pair}.{part}")),
            10 => self.define(2, format!("COPY {a}.half")),
            11 => self.define(3, format!("REG_SEQUENCE {a}, %subreg.lo, {b}, %subreg.hi")),
            12 => self.define(3, format!("INSERT_SUBREG {pair}, {a}, %subreg.{part}")),
            13 => self.define(0, format!("SUBREG_TO_REG 0, {short}, %subreg.half")),
            14 => self.define(0, if part == "lo" { "COPY $zero" } else { "IMPLICIT_DEF" }.into()),
            15 => writeln!(self.text, "  USE {pair}, {short}").unwrap(),
            16 => writeln!(
                self.text,
                "  DBG_VALUE {a}, $noreg, !1, !DIExpression(), debug-location !2"
            )
            .unwrap(),
            _ => {
                self.call("implicit-def $r0");
                self.define(0, "COPY $r0".into());
            }
        }
    }

    fn call(&mut self, result: &str) {
        let mut arguments = String::new();
        for place in 0..self.rng.usize(1..5) {
            let value = self.pick(0);
            writeln!(self.text, "  $r{place} = COPY {value}").unwrap();
            write!(arguments, "implicit $r{place}, ").unwrap();
        }
        writeln!(self.text, "  CALL kept, {arguments}{result}").unwrap();
    }

    fn exit(&mut self, successors: &[usize], is_pad: &[bool]) {
        let plain: Vec<_> = successors.iter().filter(|&&to| !is_pad[to]).collect();
        if plain.len() < successors.len() {
            self.call("implicit $sp");
        }
        let [a, b] = [0, 0].map(|class| self.pick(class));
        let last = match plain[..] {
            [] if successors.is_empty() => format!("$r0 = COPY {a}\n  RET implicit $r0"),
            [to] => format!("B %bb.{to}"),
            [first, second] => format!("BNE {a}, {b}, %bb.{first}\n  B %bb.{second}"),
            _ => format!("SWITCH {a}"),
        };
        writeln!(self.text, "  {last}").unwrap();
    }
}
