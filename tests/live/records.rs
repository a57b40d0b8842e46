//! Generated signatures with structures and unions, which call clang's C and are called by it.

use std::fmt::Write;

use dagmir::core::Parameter;
use dagmir::prelude::*;
use dagmir::{Record, Target};

use crate::random::Random;
use crate::{execute, link_object, targets};

const SIGNATURES: usize = 150;
/// The bytes for each argument in the arrays `sent` and `seen`. The result comes last.
const ROOM: i64 = 512;
const RESULT: usize = 15;

const PRELUDE: &str = r#"#include <stdarg.h>
#include <stdio.h>
#include <string.h>
typedef float v2 __attribute__((vector_size(8)));
typedef int v4 __attribute__((vector_size(16)));
_Alignas(16) unsigned char sent[16][512], seen[16][512];
#define AT(array, i, T) (*(T *)array[i])
#define BYTES(x) _Generic(x, long double: __LDBL_MANT_DIG__ == 64 ? 10 : 16, default: sizeof x)
#define SAME(i, T, path) \
  if (memcmp(&AT(sent, i, T) path, &AT(seen, i, T) path, BYTES(AT(sent, i, T) path))) \
    printf("%s: " #T #path " at " #i "\n", what);
static void fill(void) {
  static unsigned state;
  for (int i = 0; i < sizeof sent; i++) sent[i / 512][i % 512] = (state = state * 69069 + 1) >> 24;
  memset(seen, 0, sizeof seen);
}
"#;

/// A type as both sides describe it.
struct Shape {
    name: String,
    record: Record,
    /// How C gets to each scalar in it.
    paths: Vec<String>,
    scalar: Option<Type>,
}

struct Generator {
    random: Random,
    long_double: Type,
    source: String,
}

impl Generator {
    fn scalar(&mut self, choices: usize) -> Shape {
        let all = [
            ("double", F64),
            ("long", I64),
            ("float", F32),
            ("int", I32),
            ("float", F32),
            ("double", F64),
            ("signed char", I8),
            ("short", I16),
            ("void *", I64),
            ("long double", self.long_double),
            ("__int128", Type::I128),
            ("v2", Type::V2F32),
            ("v4", Type::V4I32),
        ];
        let (name, ty) = all[self.random.below(choices)];
        let record = if name == "void *" { Pointer.into() } else { ty.into() };
        Shape { name: name.into(), record, paths: vec![String::new()], scalar: Some(ty) }
    }

    fn record(&mut self, depth: usize, mut choices: usize) -> Shape {
        let kind = self.random.below(8);
        let (keyword, mut record) = match kind {
            0 => ("union", Record::union()),
            1 => ("struct __attribute__((packed))", Record::packed()),
            _ => ("struct", Record::structure()),
        };
        // Neither of these is always passable with a `long double` in it.
        if kind < 2 {
            choices = choices.min(9);
        }
        let (mut fields, mut paths) = (String::new(), Vec::new());
        for position in 0..=self.random.below(3) {
            let is_nested = depth > 0 && self.random.below(5) == 0;
            let field =
                if is_nested { self.record(depth - 1, choices) } else { self.scalar(choices) };
            let length = [1, 1, 1, 1, 1, 1, 2, 3][self.random.below(if is_nested { 7 } else { 8 })];
            write!(fields, "{} f{position}[{length}]; ", field.name).unwrap();
            for index in 0..length {
                paths.extend(field.paths.iter().map(|path| format!(".f{position}[{index}]{path}")));
            }
            record = record.array(&field.record, length);
        }
        if record.size() > ROOM as u64 {
            return self.record(depth, choices);
        }
        let (name, size) = (format!("R{}", self.source.len()), record.size());
        writeln!(self.source, "typedef {keyword} {{ {fields}}} {name};").unwrap();
        writeln!(self.source, "_Static_assert(sizeof({name}) == {size});").unwrap();
        Shape { name, record, paths, scalar: None }
    }

    /// `take` is ours and `c_take` is C's: both note their arguments. `give` calls the latter.
    fn signature(&mut self, module: &mut Module, number: usize) {
        let choices = [1, 3, 6, 9, 13, 13][self.random.below(6)];
        let (count, is_variadic) = (1 + self.random.below(14), number % 5 == 4);
        let argument = |position| match self.random.below(3) {
            _ if is_variadic && position == 0 => self.scalar(2),
            0 => self.scalar(if is_variadic { 2 } else { 11 }),
            _ => self.record(1, choices),
        };
        let (arguments, result) =
            (Vec::from_iter((0..count).map(argument)), self.record(1, choices));
        let start = Signature::values([], []).giving_record(&result.record);
        let signature = arguments.iter().fold(start, |signature, it| match it.scalar {
            Some(ty) => signature.taking(Parameter::from(ty)),
            None => signature.taking_record(&it.record),
        });
        let [take, c_take, give] = ["take", "c_take", "give"].map(|stem| format!("{stem}{number}"));
        let at = |f: &Body, array, position: usize| f.add(f.address(array), ROOM * position as i64);

        let note = |f: &Body| {
            for (position, (shape, &value)) in arguments.iter().zip(f.argument_list()).enumerate() {
                match shape.scalar {
                    Some(_) => f.store(value, at(f, "seen", position)),
                    None => f.memcpy(at(f, "seen", position), value, shape.record.size()),
                }
            }
            f.ret(at(f, "sent", RESULT));
        };
        module.define(&take, signature.clone(), note).unwrap();
        module
            .declare(&c_take, if is_variadic { signature.variadic_after(1) } else { signature })
            .unwrap();
        let call = |f: &Body| {
            let values = arguments.iter().enumerate().map(|(position, shape)| match shape.scalar {
                Some(ty) => f.load(ty, at(f, "sent", position)),
                None => at(f, "sent", position),
            });
            let given = f.call(&c_take, &Vec::from_iter(values));
            f.memcpy(at(f, "seen", RESULT), given, result.record.size());
            f.ret(None);
        };
        module.define(&give, Signature::values([], []), call).unwrap();

        let each = |text: &dyn Fn(usize, &str) -> String| {
            Vec::from_iter(arguments.iter().enumerate().map(|(at, it)| text(at, &it.name)))
        };
        let parameters = each(&|at, ty| format!("{ty} a{at}"));
        let (own, opening) = match is_variadic {
            true => (format!("{}, ...", parameters[0]), "va_list list; va_start(list, a0);"),
            false => (parameters.join(", "), ""),
        };
        let notes = each(&|at, ty| match is_variadic && at > 0 {
            true => format!("AT(seen, {at}, {ty}) = va_arg(list, {ty});"),
            false => format!("AT(seen, {at}, {ty}) = a{at};"),
        });
        let checks =
            arguments.iter().enumerate().chain([(RESULT, &result)]).flat_map(|(at, it)| {
                it.paths.iter().map(move |path| format!("SAME({at}, {}, {path})", it.name))
            });
        let (checks, ty) = (String::from_iter(checks), &result.name);
        let (parameters, notes) = (parameters.join(", "), notes.concat());
        let sent = each(&|at, ty| format!("AT(sent, {at}, {ty})")).join(", ");
        writeln!(
            self.source,
            r#"{ty} {take}({parameters}); void {give}(void);
            {ty} {c_take}({own}) {{ {opening} {notes} return AT(sent, {RESULT}, {ty}); }}
            #pragma clang optimize off
            static void check{number}(char *what) {{ {checks} }}
            #pragma clang optimize on
            static void test{number}(void) {{
              fill(); AT(seen, {RESULT}, {ty}) = {take}({sent}); check{number}("{take}");
              fill(); {give}(); check{number}("{give}");
            }}"#
        )
        .unwrap();
    }
}

fn mismatches(target: Target) -> String {
    let long_double = target.convention.unwrap().long_double();
    let mut generator = Generator { random: Random(1), long_double, source: PRELUDE.into() };
    let mut module = Module::new(target);
    ["sent", "seen"].into_iter().for_each(|name| module.declare_data(name).unwrap());
    (0..SIGNATURES).for_each(|number| generator.signature(&mut module, number));
    let tests = String::from_iter((0..SIGNATURES).map(|number| format!("test{number}(); ")));
    let (source, folder) = (generator.source, tempfile::tempdir().unwrap());
    module.compile(folder.path().join("module.o")).unwrap();
    link_object(
        target,
        &format!("{source}int main(void) {{ {tests}puts(\"done\"); }}"),
        folder.path(),
    );
    execute(target, folder.path())
}

#[test]
fn records_travel_as_clang_has_them() {
    assert_eq!(targets().map(mismatches), ["done\n"; 3]);
}
