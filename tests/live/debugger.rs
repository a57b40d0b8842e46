//! What gdb and `llvm-dwarfdump` make of our debug information.

#[path = "../../examples/selector.rs"]
#[expect(dead_code)]
mod selector;

use std::path::Path;

use dagmir::prelude::*;

use crate::{output_of, shell};

/// What gdb prints for these commands on `program`, with each address as `0x_`.
fn gdb(folder: &Path, commands: &[&str]) -> String {
    let commands = commands.iter().flat_map(|&command| ["-ex", command]);
    let arguments: Vec<&str> = ["-batch", "-nx", "./program"].into_iter().chain(commands).collect();
    let session = output_of("gdb", &arguments, folder);
    let mut pieces = session.split("0x");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|it| it.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()));
    Vec::from_iter([first].into_iter().chain(rest)).join("0x_")
}

#[track_caller]
fn assert_in_order(session: &str, expected: &[&str]) {
    let mut rest = session;
    for piece in expected {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}` in\n{session}")).1;
    }
}

/// A folder with `program`, once as dagmir compiles the module and once as `llc` does.
fn both_ways(module: &Module, c_source: &str) -> [tempfile::TempDir; 2] {
    let ([own, other], target) =
        ([(); 2].map(|()| tempfile::tempdir().unwrap()), dagmir::x86_64::target());
    module.compile(own.path().join("module.o")).unwrap();
    output_of("llvm-dwarfdump-22", &["--verify", "module.o"], own.path());
    crate::link_object(target, c_source, own.path());
    crate::link(&module.emit().unwrap(), target, c_source, other.path());
    [own, other]
}

#[test]
fn the_example_runs_and_gdb_shows_its_variables() {
    let module = selector::select(&selector::squares()).unwrap();
    for folder in both_ways(&module, "") {
        assert_eq!(output_of("./program", &[], folder.path()), "1\n5\n14\n30\n");
        #[rustfmt::skip]
        let session = gdb(folder.path(), &[
            "break squares.toy:5", "run", "continue", "continue", "print total", "step",
            "print total", "print n", "break printf", "continue", "backtrace",
        ]);
        #[rustfmt::skip]
        assert_in_order(&session, &[
            "main () at squares.toy:5", "$1 = 5\n6\t", "$2 = 14\n$3 = 3\n",
            "#1  0x_ in main () at squares.toy:6",
        ]);
    }
}

#[test]
fn a_frontend_describes_types_scopes_and_inlined_calls() {
    let mut module = Module::portable();
    module.set_source_file("shapes.toy");
    let mut types = module.source_types();
    let (shape, bits) = (types.structure("shape", 32), types.union("bits", 4));
    let (link, sides) = (types.pointer(shape), types.array(Short, 2));
    let kind = types.enumeration("kind", Int, &[("ROUND", -1), ("SQUARE", 4)]);
    let (area, action) = (types.typedef("area", Long), types.function(&[link], Some(Int.into())));
    let (area, action) = (types.constant(area), types.pointer(action));
    types.member(bits, "whole", Int, 0);
    types.bit_field(bits, "middle", UInt, 4..8);
    for (name, ty, offset) in [("size", area, 0), ("kind", kind, 8), ("bits", bits, 12)] {
        types.member(shape, name, ty, offset);
    }
    types.member(shape, "sides", sides, 16);
    types.member(shape, "act", action, 24);
    let words = [21u32, 0, 4, 0x5a, 0x0003_0007, 0, 0, 0].map(u32::to_le_bytes);
    module
        .define_data("first", Data::new().bytes(words.as_flattened()).aligned(8).exported())
        .unwrap();
    module.describe_data("first", shape, 1).unwrap();
    module.declare("show", Signature::new([Long], Long)).unwrap();
    let body = |f: &Body<'_, '_>| {
        let [it] = f.arguments();
        f.at(10, 1);
        f.variable("it", link, it);
        f.at(11, 1);
        let (size, slot) = (f.load(I64, it), f.stack_slot(8, 8));
        f.variable("n", Long, size);
        let shown = f.scope(|| {
            f.at(12, 1);
            f.variable_in("n", Long, slot);
            f.store(f.add(size, 100), slot);
            f.at(13, 1);
            f.inlined("twice", 3, &[("of", Long.into(), size)], || {
                f.at(4, 1);
                f.scope(|| {
                    f.declare_variable("of", Long);
                    f.variable("of", Long, size);
                    f.call("show", &[f.add(size, size)])
                })
            })
        });
        f.at(14, 1);
        let last = f.call("show", &[f.add(shown, f.load(I64, slot))]);
        f.ret(f.add(f.add(last, size), it));
    };
    module.define("measure", Signature::new([Pointer], Long), body).unwrap();
    let other = "extern char first[]; long measure(void *); long show(long n) { return n; }
        int main() { return !measure(first); }";
    for folder in both_ways(&module.for_target(dagmir::x86_64::target()).unwrap(), other) {
        #[rustfmt::skip]
        let session = gdb(folder.path(), &[
            "break show", "run", "backtrace", "up", "info locals", "up", "print n", "print *it", "continue", "up",
            "print n", "ptype first",
        ]);
        #[rustfmt::skip]
        assert_in_order(&session, &[
            "in twice (of=21) at shapes.toy:4\n#2  measure (it=0x_ <first>) at shapes.toy:13",
            "\nof = 21\n", "$1 = 121\n",
            "{size = 21, kind = SQUARE, bits = {whole = 90, middle = 5}, sides = {7, 3}, act = 0x_}",
            "at shapes.toy:14", "$3 = 21\n", "const area size;", "int (*act)(struct shape *);",
        ]);
    }
}

/// The number of the line of `words.c` that ends in this mark.
fn line(mark: &str) -> usize {
    let source = include_str!("inputs/words.c");
    source.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap() + 1
}

#[test]
fn gdb_follows_a_c_program() {
    let at = |mark| format!("words.c:{}", line(mark));
    let old_calls = "llvm-as-22 < words.ll | llvm-dis-22 | sed -E \
        's/#dbg_(value|declare)\\((.*), (![0-9]+), (!DIExpression.*), (![0-9]+)\\)$/\
        call void @llvm.dbg.\\1(metadata \\2, metadata \\3, metadata \\4), !dbg \\5/'";
    let through_mir = "dagmir compile words.ll --stop-after regalloc";
    let through_dags = "dagmir compile words.ll --stop-after lower";
    // At `-O2`, its debug instructions refer to others by number.
    let from_llvm =
        "llc-22 -fast-isel=false -relocation-model=pic -stop-after=finalize-isel words.ll -o -";
    let ways = ["cat words.ll", old_calls, through_mir, through_dags, from_llvm];
    for (level, way) in ["-O0", "-O2"].into_iter().flat_map(|level| ways.map(|way| (level, way))) {
        println!("{level}: {way}");
        let (folder, _) = shell(&format!(
            "clang-22 -g {level} -S -emit-llvm inputs/words.c; {way} > input
             dagmir compile input -o words.o; clang-22 words.o -o program"
        ));
        #[rustfmt::skip]
        let session = gdb(folder.path(), &[
            &format!("tbreak {}", at("create")), "run", "backtrace", "print text",
            "tbreak report", "continue", "print *entry", "next", "next", "print calls",
            "print words", "print distinct", "up", "print own", "backtrace",
            "tbreak report if rank == -1", "continue", "up", "info locals", "up", "print numbers",
        ]);
        #[rustfmt::skip]
        assert_in_order(&session, &[
            "#0  create (text=..., depth=0)", &at("create"),
            "#1  insert (tree=0x_, text=..., depth=0)", &at("inlined"), "#2  0x_ in main", &at("insert"),
            r#"{start = 0x_ "the quick fox saw the lazy dog", length = 3}"#,
            "report (entry=0x_, rank=0, share=2.5)",
            r#"{word = "dog\000\000\000\000", count = 1, depth = 3, is_long = 0, weight = LIGHT"#,
            "hash = {whole = 769,", "// report\n", "fflush(stdout);\n$3 = 1\n$4 = 107\n$5 = 6\n",
            "// walk\n$6 = 0\n", "#4  0x_ in walk (tree=0x_, rank=", "#5  0x_ in main", &at("total"),
            "// crowded\na = 11\nb = 12\nc = 13\nd = 14\ne = 15\nf = 16\ng = 17\nh = 18\ni = 19\n",
            "half = 5.5\naligned = 64\n", "$7 = {11, 12, 13, 14, 15, 16, 17, 18, 19}",
        ]);
    }
}

#[test]
fn gdb_shows_the_classes_of_cpp_and_the_enumerations_of_rust() {
    let (folder, _) = shell(
        "for part in 1 2; do
           clang++-22 -g -DPART=$part -S -emit-llvm inputs/shapes.cpp -o $part.ll
           dagmir compile $part.ll -o $part.o; llvm-dwarfdump-22 --verify $part.o
         done
         clang++-22 1.o 2.o -o program",
    );
    #[rustfmt::skip]
    let session = gdb(folder.path(), &[
        "break geometry::Box<int>::area", "run", "print *this", "print geometry::Shape::made",
        "finish", "backtrace",
    ]);
    #[rustfmt::skip]
    assert_in_order(&session, &[
        "geometry::Box<int>::area (this=0x_, scale=2)", "{<geometry::Shape> = {",
        "kind = geometry::Kind::Box}", "sides = {3, 4}}", "$2 = 1\n", "Value returned is $3 = 24",
        "#0  0x_ in measure (shape=...)",
    ]);

    let (folder, _) = shell(
        "rustc -g --crate-type lib -C panic=abort -C overflow-checks=no --emit llvm-ir inputs/shapes.rs
         dagmir compile shapes.ll -o shapes.o; llvm-dwarfdump-22 --verify shapes.o
         clang-22 shapes.o -o program",
    );
    let session =
        gdb(folder.path(), &["break shapes::area", "run", "print *shape", "up", "info locals"]);
    #[rustfmt::skip]
    assert_in_order(&session, &[
        "shapes::Shape::Box{width: 3, height: 4}", "shapes::main ()", "core::option::Option<u8>::Some(2)",
    ]);
}

#[test]
fn it_verifies_and_never_changes_the_code() {
    let (_, printed) = shell(
        "for target in x86_64 aarch64 riscv64; do for level in -O0 -O2; do
           for source in words.c operations.c scalars.c lifetime.c; do
             clang-22 --target=$target-linux-gnu -w -g $level -S -emit-llvm inputs/$source -o it.ll
             dagmir compile it.ll --verify-each -o with.o
             dagmir compile it.ll --no-debug-info -o without.o
             llvm-dwarfdump-22 --verify --quiet with.o
             llvm-dwarfdump-22 with.o | grep -c DW_AT_location > /dev/null
             cmp <(llvm-objdump-22 -sr -j .text with.o | tail -n +3) \
                 <(llvm-objdump-22 -sr -j .text without.o | tail -n +3)
             echo same
           done
         done; done",
    );
    assert_eq!(printed, "same\n".repeat(24));
}
