//! One generated C file is compiled twice: by clang, and from clang's IR by dagmir. Each copy calls the
//! other's functions, whose signatures have structures, unions, vectors and wide numbers.

use std::fmt::Write;

use crate::random::Random;
use crate::{execute, output_of, targets};

const CASES: usize = 120;

const PRELUDE: &str = r#"#include <stdarg.h>
#include <stdio.h>
typedef float floats __attribute__((vector_size(8)));
typedef int ints __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(32)));
#define CHECK(got, wanted) if (got != wanted) printf("%s: %s\n", __func__, #got);
extern __thread long OTHER(in_thread);
__thread long OWN(in_thread) = 40;
static __thread struct { char small; _Alignas(64) int aligned[3]; } hidden = {1, {2, 3}};
"#;

/// Those from `int` on are passed to a variadic function as they are.
#[rustfmt::skip]
const NUMBERS: [&str; 14] = [
    "_Bool", "signed char", "unsigned char", "short", "unsigned short", "float", "float",
    "int", "unsigned", "long", "double", "double", "__int128", "long double",
];
const VECTORS: [(&str, &str, usize); 3] =
    [("floats", "float", 2), ("ints", "int", 4), ("doubles", "double", 4)];

/// A type's name, a value of it, and the way to each number in that.
struct Sample {
    name: String,
    value: String,
    paths: Vec<String>,
}

struct Generator {
    random: Random,
    c: String,
}

impl Generator {
    fn number(&mut self, name: &str) -> Sample {
        let (high, low) = (self.random.next(), self.random.next());
        let value = match name {
            "float" | "double" | "long double" => format!("({name})({high}UL / 3e9L)"),
            "_Bool" => (low % 2).to_string(),
            _ => format!("({name})((unsigned __int128){high}UL << 64 | {low}UL)"),
        };
        Sample { name: name.into(), value, paths: vec![String::new()] }
    }

    /// Its numbers are of the types `among`.
    fn sample(&mut self, among: &[&str], depth: usize) -> Sample {
        match self.random.below(12) {
            0 if among.len() > 2 => {
                let (name, lane, count) = self.random.pick(&VECTORS);
                let lanes = Vec::from_iter((0..count).map(|_| self.number(lane).value));
                let paths = (0..count).map(|at| format!("[{at}]")).collect();
                Sample { name: name.into(), value: format!("{{{}}}", lanes.join(", ")), paths }
            }
            choice if choice < [6, 2, 0][depth] => self.record(depth),
            _ => {
                let name = self.random.pick(among);
                self.number(name)
            }
        }
    }

    fn record(&mut self, depth: usize) -> Sample {
        // Those of one kind of float have rules of their own.
        let alike = [self.random.pick(&["float", "double", "long double"])];
        let among = self.random.pick(&[&NUMBERS[..], &NUMBERS[..12], &alike, &["float", "int"]]);
        let kind = self.random.pick(&["struct", "struct", "struct", "struct", "union"]);
        let (mut fields, mut values, mut paths) = (String::new(), Vec::new(), Vec::new());
        for at in 0..self.random.pick(&[1, 2, 2, 2, 3, 4, 5]) {
            let field = self.sample(among, depth + 1);
            let length = self.random.pick(&[0, 0, 0, 0, 0, 2, 3]);
            let brackets = if length > 0 { format!("[{length}]") } else { String::new() };
            write!(fields, "{} f{at}{brackets}; ", field.name).unwrap();
            if at == 0 || kind == "struct" {
                let last = if length > 0 { format!("[{}]", length - 1) } else { String::new() };
                values.push(format!(".f{at}{last} = {}", field.value));
                paths.extend(field.paths.iter().map(|path| format!(".f{at}{last}{path}")));
            }
        }
        let name = format!("{kind} r{}", self.c.len());
        let packed = if self.random.below(10) == 0 { "__attribute__((packed))" } else { "" };
        writeln!(self.c, "{name} {{ {fields}}} {packed};").unwrap();
        Sample { name, value: format!("{{{}}}", values.join(", ")), paths }
    }

    /// Defines a function, and gives the statement that calls the other copy of it.
    fn case(&mut self, case: usize) -> String {
        let count = 1 + self.random.below(12);
        let named = if case % 3 == 2 { 1 + self.random.below(count) } else { count };
        let is_variadic = case % 3 == 2;
        let among = |at| if is_variadic && at + 1 >= named { &NUMBERS[7..] } else { &NUMBERS };
        let result = self.sample(&NUMBERS, 0);
        let all = Vec::from_iter((0..count).map(|at| self.sample(among(at), 0)));
        let check = |of: &Sample, got: &str, wanted: &str| -> String {
            of.paths.iter().map(|path| format!("CHECK({got}{path}, {wanted}{path})\n")).collect()
        };
        let (mut parameters, mut arguments, mut body) = (Vec::new(), Vec::new(), String::new());
        if is_variadic {
            writeln!(body, "va_list rest; va_start(rest, p{});", named - 1).unwrap();
        }
        for (at, one @ Sample { name, value, .. }) in all.iter().enumerate() {
            let (parameter, argument) = (format!("p{at}"), format!("a{case}_{at}"));
            writeln!(self.c, "static {name} {argument} = {value};").unwrap();
            match at < named {
                true => parameters.push(format!("{name} {parameter}")),
                false => writeln!(body, "{name} {parameter} = va_arg(rest, {name});").unwrap(),
            }
            body += &check(one, &parameter, &argument);
            arguments.push(argument);
        }
        parameters.extend(is_variadic.then(|| "...".into()));
        let (Sample { name, value, .. }, parameters) = (&result, parameters.join(", "));
        writeln!(
            self.c,
            "static {name} result{case} = {value};\n{name} OTHER(f{case})({parameters});
             {name} OWN(f{case})({parameters}) {{\n{body}OTHER(in_thread)++; return result{case}; }}
             __attribute__((noinline)) static void call{case}(void) {{
             {name} got = OTHER(f{case})({});\n{}}}",
            arguments.join(", "),
            check(&result, "got", &format!("result{case}"))
        )
        .unwrap();
        format!("call{case}();")
    }
}

const MAIN: &str = r#"#include <pthread.h>
    void *ours_run(void *), *theirs_run(void *);
    int main(void) {
        pthread_t thread;
        ours_run(0), theirs_run(0), ours_run(0);
        return pthread_create(&thread, 0, ours_run, 0) || pthread_join(thread, 0);
    }"#;

/// `DAGMIR_SEED` gives other signatures.
#[test]
fn clangs_ir_calls_and_is_called_by_clangs_code() {
    let seed = std::env::var("DAGMIR_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut generator = Generator { random: Random(seed), c: PRELUDE.into() };
    let calls: String = (0..CASES).map(|case| generator.case(case)).collect();
    let run = format!(
        r#"void *OWN(run)(void *none) {{ {calls}
             int *volatile place = hidden.aligned;
             printf("%ld %d %d\n", OWN(in_thread), ++place[1], (int)place % 64);
             return none;
           }}"#
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("both.c"), generator.c + &run).unwrap();
    std::fs::write(folder.path().join("main.c"), MAIN).unwrap();
    let (once, twice) = (40 + CASES, 40 + 2 * CASES);
    for target in targets() {
        let (name, dagmir) = (target.machine.name(), env!("CARGO_BIN_EXE_dagmir"));
        let clang = format!("clang-22 --target={name}-linux-gnu -w");
        let shell = |script: String| output_of("sh", &["-ec", &script], folder.path());
        let side = |own, other| format!("'-DOWN(x)={own}_##x' '-DOTHER(x)={other}_##x' both.c");
        shell(format!("{clang} -c {} -o theirs.o", side("theirs", "ours")));
        for flags in ["-O0", "-O1 -fPIC"] {
            shell(format!(
                "{clang} {flags} -S -emit-llvm {} -o ours.ll
                 '{dagmir}' compile ours.ll --verify-each -o ours.o
                 {clang} -fuse-ld=lld -static main.c ours.o theirs.o -o program",
                side("ours", "theirs")
            ));
            let expected = format!("{once} 4 0\n{once} 4 0\n{twice} 5 0\n{once} 4 0\n");
            assert_eq!(execute(target, folder.path()), expected, "{name} {flags}");
        }
    }
}
