//! A module of LLVM IR with a function for each generic operation on each of many types.
//!
//! A function takes the positions of three operands in tables of edge values, and stores all that is
//! defined about its result through its last argument. It may use the bytes after that as it likes.

mod floats;
mod folds;
mod idioms;
mod integers;
mod loops;
mod memory;
mod values;
mod vectors;

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::random::Random;
use values::{COUNT, Domain, Lane, Ty};

/// For each target, the processor and the features of its baseline and of a new one.
pub(crate) fn processors(target: &str) -> [(&'static str, &'static str); 2] {
    let newest = match target {
        "x86_64" => ("x86-64-v3", ""),
        "aarch64" => ("neoverse-n1", ""),
        _ => ("", "+zba,+zbb,+zbs"),
    };
    [("", ""), newest]
}

/// The types that a module is about.
pub(crate) struct Types {
    pub(crate) widths: &'static [u32],
    pub(crate) floats: &'static [u32],
    pub(crate) vectors: Vectors,
}

#[derive(Clone, Copy)]
#[allow(dead_code, reason = "each test takes some")]
pub(crate) enum Vectors {
    None,
    Odd,
    /// Those of 128 bits, which registers hold.
    Packed,
    /// Those that lie in the low bits of a register.
    Short,
}

/// The module, which ends in a table `cases` of its functions.
pub(crate) struct Program {
    pub(crate) ir: String,
    /// The instructions that each function is about.
    #[allow(dead_code, reason = "only the tests that run it read this")]
    pub(crate) titles: Vec<String>,
}

struct Generator {
    random: Random,
    functions: String,
    titles: Vec<String>,
    tables: BTreeMap<(Lane, Domain), Vec<values::Bits>>,
}

pub(crate) fn program(types: &Types, seed: u64) -> Program {
    let (functions, titles, tables) = Default::default();
    let mut generator = Generator { random: Random(seed), functions, titles, tables };
    let integers = Vec::from_iter(types.widths.iter().map(|&bits| Lane::Int(bits).scalar()));
    let floats = Vec::from_iter(types.floats.iter().map(|&bits| Lane::Float(bits).scalar()));
    integers.iter().for_each(|&ty| generator.integer_operations(ty, &integers));
    integers.iter().for_each(|&ty| generator.idioms(ty));
    floats.iter().for_each(|&ty| generator.float_operations(ty, &floats, &integers));
    integers.iter().chain(&floats).for_each(|&ty| generator.accesses(ty));
    generator.fences_and_copies();
    generator.vectors(types.vectors);

    let Generator { functions: mut ir, titles, tables, .. } = generator;
    for ((lane, domain), values) in tables {
        let words = Vec::from_iter(values.iter().flatten().map(|word| format!("i64 {word}")));
        let (name, count, words) = (format!("{lane}.{domain:?}"), words.len(), words.join(", "));
        writeln!(ir, "@{name} = internal constant [{count} x i64] [{words}], align 32").unwrap();
    }
    ir += "@scratch = internal global [64 x i8] zeroinitializer, align 16\n";
    let cases: String = (0..titles.len()).map(|number| format!("ptr @case{number}, ")).collect();
    writeln!(ir, "@cases = constant [{} x ptr] [{cases}ptr null]", titles.len() + 1).unwrap();
    Program { ir, titles }
}

impl Generator {
    fn table(&mut self, lane: Lane, domain: Domain) -> &[values::Bits] {
        let random = &mut self.random;
        self.tables.entry((lane, domain)).or_insert_with(|| values::table(lane, domain, random))
    }

    /// Adds a function for `body`, and at times another in which some operands are constants. In it,
    /// `$a`, `$b` and `$c` are the operands, `$T` is the type of the first, `$B` that of comparing it,
    /// and `$R` that of the result `%r`. `$F` is the function, and a semicolon ends an instruction.
    fn case(&mut self, body: &str, operands: &[(Ty, Domain)], result: Ty) {
        self.function(body, operands, result, 0);
        if self.random.below(3) == 0 {
            let constants = 1 + self.random.below((1 << operands.len()) - 1);
            self.function(body, operands, result, constants);
        }
    }

    /// The same for `count` operands and a result of one type.
    fn uniform(&mut self, body: &str, count: usize, ty: Ty) {
        self.case(body, &vec![(ty, Domain::Any); count], ty);
    }

    /// `constants` has a bit for each operand that is one.
    fn function(&mut self, body: &str, operands: &[(Ty, Domain)], result: Ty, constants: usize) {
        let first = operands[0].0;
        let mut body = body
            .replace("$T", &first.to_string())
            .replace("$F", &format!("@case{}", self.titles.len()))
            .replace("$B", &first.of(Lane::Int(1)).to_string())
            .replace("$R", &result.to_string());
        let mut loads = String::new();
        for (position, (&(ty, domain), name)) in operands.iter().zip(["a", "b", "c"]).enumerate() {
            let spelling = if constants >> position & 1 == 0 {
                loads += &self.load(name, ty, domain);
                format!("%{name}")
            } else {
                let (mut at, step) = (self.random.below(COUNT), self.random.pick(&[0, 5]));
                ty.literal(|| {
                    at = (at + step) % COUNT;
                    ty.lane.literal(self.table(ty.lane, domain)[at])
                })
            };
            body = body.replace(&format!("${name}"), &spelling);
        }
        let lines = format!("{loads}{body}; {}ret void", observe(result)).replace("; ", "\n  ");
        let heading = "(i64 %a.at, i64 %b.at, i64 %c.at, ptr %out)";
        let number = self.titles.len();
        writeln!(self.functions, "define void @case{number}{heading} {{\n  {lines}\n}}").unwrap();
        self.titles.push(body);
    }

    /// Often it truncates a wider integer, which leaves rubbish in the rest of a register.
    fn load(&mut self, name: &str, ty: Ty, domain: Domain) -> String {
        self.table(ty.lane, domain);
        let (lane, words) = (ty.lane, ty.lane.words());
        let mut lines = String::new();
        let mut vector = "poison".to_owned();
        // What is loaded as a whole arrives in a register, and not as lanes.
        let is_packed = ty.fits_register() && (name == "a" || self.random.below(2) == 0);
        for at in 0..ty.lanes.unwrap_or(1) {
            let (own, step) = (format!("%{name}.{at}"), 7 * at);
            let value = if ty.lanes.is_some() { own.clone() } else { format!("%{name}") };
            lines += &format!(
                "{own}.at = add i64 %{name}.at, {step}; {own}.row = and i64 {own}.at, {}; \
                 {own}.p = getelementptr [4 x i64], ptr @{lane}.{domain:?}, i64 {own}.row; ",
                COUNT - 1
            );
            lines += &match lane {
                Lane::Int(bits) if bits % 8 != 0 || bits % 64 != 0 && self.random.below(2) == 0 => {
                    format!(
                        "{own}.w = load {words}, ptr {own}.p; \
                         {value} = trunc {words} {own}.w to {lane}; "
                    )
                }
                _ => format!("{value} = load {lane}, ptr {own}.p; "),
            };
            if let Some(lanes) = ty.lanes {
                let is_last = at + 1 == lanes && !is_packed;
                let next = if is_last { format!("%{name}") } else { format!("{own}.v") };
                lines += &format!("{next} = insertelement {ty} {vector}, {lane} {own}, i32 {at}; ");
                vector = next;
            }
        }
        if is_packed {
            lines += &format!(
                "%{name}.m = alloca {ty}; store {ty} {vector}, ptr %{name}.m; \
                 %{name} = load {ty}, ptr %{name}.m; "
            );
        }
        lines
    }
}

/// Stores each lane of `%r` as whole words. All NaNs look alike.
fn observe(ty: Ty) -> String {
    let (lane, words, bits) = (ty.lane, ty.lane.words(), Lane::Int(ty.lane.bits()));
    let mut lines = String::new();
    for at in 0..ty.lanes.unwrap_or(1) {
        let (mut value, own) = ("%r".to_owned(), format!("%r.{at}"));
        let mut step = |suffix: &str, make: &dyn Fn(&str) -> String| {
            lines += &format!("{own}.{suffix} = {}; ", make(&value));
            value = format!("{own}.{suffix}");
        };
        if ty.lanes.is_some() {
            step("lane", &|x| format!("extractelement {ty} {x}, i32 {at}"));
        }
        if lane != bits {
            step("bits", &|x| {
                format!("bitcast {lane} {x} to {bits}; {own}.nan = fcmp uno {lane} {x}, {x}")
            });
            step("alike", &|x| format!("select i1 {own}.nan, {bits} -1, {bits} {x}"));
        }
        if bits != words {
            step("words", &|x| format!("zext {bits} {x} to {words}"));
        }
        lines += &format!(
            "{own}.p = getelementptr i8, ptr %out, i64 {}; \
             store {words} {value}, ptr {own}.p, align 8; ",
            at * words.bits() / 8
        );
    }
    lines
}
