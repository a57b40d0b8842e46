//! C calls a function of ours with a random signature, which passes its arguments on to C in
//! reverse. Each side's types differ in width wherever the target's values allow that.

use std::fmt::Write;

use dagmir::Target;
use dagmir::prelude::*;

use crate::random::Random;
use crate::targets;

const TYPES: [CType; 11] =
    [SChar, UChar, Short, UShort, Int, UInt, Long, ULong, Pointer, Float, Double];
const CASES: usize = 150;

fn c_name(ty: CType) -> &'static str {
    [
        "signed char",
        "unsigned char",
        "short",
        "unsigned short",
        "int",
        "unsigned",
        "long",
        "unsigned long",
        "void *",
        "float",
        "double",
    ][ty as usize]
}

/// A C expression with all the bits of its type in use.
fn literal(ty: CType, random: &mut Random) -> String {
    let bits = random.next();
    if ty.is_float() {
        format!("({})({bits}UL / 1e9)", c_name(ty))
    } else {
        format!("({}){bits}UL", c_name(ty))
    }
}

/// A type that the value of a `from` can be passed on as.
fn reinterpreted(target: Target, from: CType, among: &[CType], random: &mut Random) -> CType {
    let value_type = |ty| target.convention.map_or(CType::exact_type(ty), |it| it.value_type(ty));
    // On RISC-V, an unsigned word is not extended as C would.
    let is_alike =
        |&to: &CType| value_type(to) == value_type(from) && !(from == UInt && to.bits() == 64);
    random.pick(&among.iter().copied().filter(is_alike).collect::<Vec<_>>())
}

/// Adds one function to each side, and returns the C expression that is true if all goes well.
fn add_case(module: &mut Module, c: &mut String, target: Target, case: usize) -> String {
    let random = &mut Random(case as u64);
    let (is_variadic, is_tail, is_indirect) =
        (case % 5 == 4, case % 5 % 2 == 1, case.is_multiple_of(3));
    let leaning: &[CType] = if case % 7 < 2 { &[Float, Double, Double, Long] } else { &TYPES };
    let among = if is_variadic { &[Int, Long, Double, Double] } else { leaning };
    let received: Vec<CType> =
        (0..usize::from(is_variadic) + random.below(26)).map(|_| random.pick(among)).collect();
    let arguments: Vec<String> = received.iter().map(|&ty| literal(ty, random)).collect();
    let pass_on =
        |&ty: &CType| if is_variadic { ty } else { reinterpreted(target, ty, &TYPES, random) };
    let passed: Vec<CType> = received.iter().rev().map(pass_on).collect();
    let inner_result = random.pick(&TYPES);
    let result =
        if is_tail { inner_result } else { reinterpreted(target, inner_result, &TYPES, random) };
    let answer = literal(inner_result, random);

    let named = if is_variadic { 1 } else { passed.len() };
    let parameters =
        passed[..named].iter().enumerate().map(|(at, &ty)| format!("{} p{at}", c_name(ty)));
    let parameters: Vec<String> = parameters.chain(is_variadic.then(|| "...".into())).collect();
    writeln!(c, "{} theirs{case}({}) {{", c_name(inner_result), parameters.join(", ")).unwrap();
    if is_variadic {
        *c += "va_list rest; va_start(rest, p0);\n";
    }
    for (at, (&ty, argument)) in passed.iter().zip(arguments.iter().rev()).enumerate() {
        let got =
            if at < named { format!("p{at}") } else { format!("va_arg(rest, {})", c_name(ty)) };
        writeln!(
            c,
            "if ({got} != ({}){argument}) puts(\"case {case}, argument {at}\");",
            c_name(ty)
        )
        .unwrap();
    }
    let types: Vec<&str> = received.iter().copied().map(c_name).collect();
    writeln!(
        c,
        "calls++; return {answer}; }}\n{} ours{case}({});",
        c_name(result),
        types.join(", ")
    )
    .unwrap();

    let (callee, signature) =
        (format!("theirs{case}"), Signature::new(passed[..named].to_vec(), inner_result));
    let signature = if is_variadic { signature.variadic() } else { signature };
    module.declare(&callee, signature.clone()).unwrap();
    let defined = module.define(&format!("ours{case}"), Signature::new(received, result), |f| {
        let reversed: Vec<Value> = f.argument_list().iter().rev().copied().collect();
        match (is_tail, is_indirect) {
            (false, false) => f.ret(f.call(&callee, &reversed)),
            (false, true) => f.ret(f.call_indirect(f.address(&callee), &signature, &reversed)),
            (true, false) => f.tail_call(&callee, &reversed),
            (true, true) => f.tail_call_indirect(f.address(&callee), &signature, &reversed),
        }
    });
    defined.unwrap();
    format!("ours{case}({}) == ({}){answer}", arguments.join(", "), c_name(result))
}

/// A module for this target, and the C program that tries it.
fn cases(target: Target) -> (Module, String) {
    let (mut module, mut main) = (Module::new(target), String::new());
    let mut c = String::from("#include <stdarg.h>\n#include <stdio.h>\nint calls;\n");
    for case in 0..CASES {
        let check = add_case(&mut module, &mut c, target, case);
        writeln!(main, "if (!({check})) puts(\"case {case}, result\");").unwrap();
    }
    write!(c, "int main(void) {{\n{main}printf(\"%d calls\", calls);\n}}").unwrap();
    (module, c)
}

#[test]
fn generated_signatures_call_and_are_called_by_c() {
    for target in targets() {
        let (module, c) = cases(target);
        assert_eq!(crate::run(&module, target, &c), format!("{CASES} calls"), "{target:?}");
    }
}

#[test]
fn a_portable_module_does_so_on_every_target_and_from_its_text() {
    let (module, c) = cases(Target::named("portable").unwrap());
    let (folder, expected) = (tempfile::tempdir().unwrap(), format!("{CASES} calls"));
    std::fs::write(folder.path().join("module.dag"), module.to_string()).unwrap();
    for target in targets() {
        assert_eq!(
            crate::run(&module.for_target(target).unwrap(), target, &c),
            expected,
            "{target:?}"
        );
        let arguments =
            ["compile", "module.dag", "--target", target.machine.name(), "-o", "module.o"];
        crate::output_of(env!("CARGO_BIN_EXE_dagmir"), &arguments, folder.path());
        crate::link_object(target, &c, folder.path());
        assert_eq!(crate::execute(target, folder.path()), expected, "{target:?}");
    }
}

#[test]
fn tables_constants_and_data_are_reached() {
    let c = r#"#include <stdio.h>
        extern const char *list[]; int counter = 7;
        double pick(long); float half(void); void *find(long);
        int main(void) {
            printf("%g %g %g %g %s %s %d", pick(0), pick(1), pick(2), half(), list[1], find(0), *(int *)find(1));
        }"#;
    for target in targets() {
        let mut module = Module::new(target);
        module.declare_data("counter").unwrap();
        module.define_data("a \"word\"", Data::c_string("\\é")).unwrap();
        module.define_data("list", Data::new().zeros(8).address("a \"word\"").exported()).unwrap();
        let choose = |f: &Body, count, result: &dyn Fn(usize) -> Value| {
            let blocks: Vec<Block> = (0..count).map(|_| f.block()).collect();
            f.jump_through(f.argument_list()[0], &blocks);
            for (case, block) in blocks.into_iter().enumerate() {
                f.switch_to(block);
                f.ret(result(case));
            }
        };
        let pick = |f: &Body| choose(f, 3, &|case| f.double(0.25 + case as f64));
        let find = |f: &Body| choose(f, 2, &|case| f.address(["a \"word\"", "counter"][case]));
        module.define("pick", Signature::new([Long], Double), pick).unwrap();
        module.define("find", Signature::new([Long], Pointer), find).unwrap();
        module.define("half", Signature::new([], Float), |f| f.ret(f.float(0.5))).unwrap();
        assert_eq!(crate::run(&module, target, c), "0.25 1.25 2.25 0.5 \\é \\é 7", "{target:?}");

        let unoptimised = dagmir::Llc::find().unwrap().flags(["-O0"]);
        let compiled =
            unoptimised.compile_to_bytes(&module.emit().unwrap(), target, dagmir::Format::Object);
        let refusal = "`pick` has a jump table, which llc cannot take from AArch64 MIR at -O0";
        let expected = (target.machine.name() == "aarch64").then(|| refusal.to_owned());
        assert_eq!(compiled.err().map(|error| error.to_string()), expected);
    }
}

#[test]
fn c_fills_a_local_through_its_address() {
    let c = "#include <stdio.h>\nvoid fill(char *to) { sprintf(to, \"local\"); }\nint zero(void) { return 0; }";
    for target in targets() {
        let mut module = Module::new(target);
        module.declare("fill", Signature::new([Pointer], None)).unwrap();
        module.declare("puts", Signature::new([Pointer], Int)).unwrap();
        module.declare("zero", Signature::new([], Int)).unwrap();
        let main = module.define("main", Signature::new([], Int), |f| {
            let buffer = f.slot_address(f.stack_slot(16, 8));
            f.call("fill", &[buffer]);
            f.call("puts", &[buffer]);
            f.ret(f.call("zero", &[]));
        });
        main.unwrap();
        assert_eq!(crate::run(&module, target, c), "local\n", "{target:?}");
    }
}

#[test]
fn a_variadic_int_is_extended_as_a_named_one_is() {
    // RISC-V's callees may rely on the whole register.
    let c = "#include <stdarg.h>\n#include <stdio.h>\nvoid pass(long);
        void show(int count, ...) { va_list rest; va_start(rest, count); printf(\"%lx\", va_arg(rest, long)); }
        int main(void) { pass(0x1234567880000001); }";
    let target = dagmir::riscv64::target();
    let mut module = Module::new(target);
    module.declare("show", Signature::new([Int], None).variadic()).unwrap();
    let pass = module.define("pass", Signature::new([Long], None), |f| {
        let [wide] = f.arguments();
        f.call("show", &[wide, f.op(Opcode::G_ANYEXT, I64, f.op(Opcode::G_TRUNC, I32, wide))]);
        f.ret(None);
    });
    pass.unwrap();
    assert_eq!(crate::run(&module, target, c), "ffffffff80000001");
}

/// Forty values, of which twenty look dead on the way to `longjmp`, are more than any registers.
#[test]
fn values_outlive_a_second_return_from_setjmp() {
    const COUNT: i32 = 20;
    let c = r#"#include <setjmp.h>
        #include <stdio.h>
        void f(void *, long *, long *); void work(void) {} void jump(jmp_buf to) { _longjmp(to, 1); }
        int main(void) {
            static jmp_buf buffer; long in[40], out[40];
            for (int i = 0; i < 40; i++) in[i] = i;
            f(buffer, in, out);
            for (int i = 0; i < 40; i++) printf("%ld ", out[i]);
        }"#;
    let expected: String = (0..2 * COUNT).map(|number| format!("{number} ")).collect();
    for (target, is_indirect) in targets().into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (mut module, setjmp) = (Module::new(target), Signature::new([Pointer], Int));
        module.declare("_setjmp", setjmp.clone()).unwrap();
        module.declare("work", Signature::new([], None)).unwrap();
        module.declare("jump", Signature::new([Pointer], None)).unwrap();
        let defined = module.define("f", Signature::new([Pointer; 3], None), |f| {
            let [buffer, input, output] = f.arguments();
            let item =
                |of, at| f.op(Opcode::G_PTR_ADD, I64, (of, f.op(Opcode::G_CONSTANT, I64, 8 * at)));
            let load = |from: i32| -> Vec<_> {
                (from..from + COUNT)
                    .map(|at| (f.op(Opcode::G_LOAD, I64, item(input, at)), at))
                    .collect()
            };
            let store = |all: Vec<(Value, i32)>| {
                all.into_iter().for_each(|(value, at)| {
                    _ = f.node(Opcode::G_STORE, (value, item(output, at))).add()
                });
            };
            let early = load(0);
            let status = match is_indirect {
                true => f.call_indirect(f.address("_setjmp"), &setjmp, &[buffer]),
                false => f.call("_setjmp", &[buffer]),
            };
            let (first, second, zero) =
                (f.block(), f.block(), f.op(Opcode::G_CONSTANT, f.type_of(status), 0));
            f.branch(f.icmp(IntPredicate::Eq, status, zero), first, second);
            f.switch_to(first);
            let late = load(COUNT);
            f.call("work", &[]);
            store(late);
            f.call("jump", &[buffer]);
            f.ret(None);
            f.switch_to(second);
            store(early);
            f.ret(None);
        });
        defined.unwrap();
        assert_eq!(crate::run(&module, target, c), expected, "{target:?}");
    }
}
