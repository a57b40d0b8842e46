//! What `compile` gives `llc`, and what it refuses because `llc` would get it wrong.

use dagmir::prelude::*;
use dagmir::{Format, Llc, riscv64, x86_64};

use crate::{execute, link_object, shell};

/// What a command says when it refuses.
fn refusal(script: &str) -> String {
    shell(&format!("if {{ {script}; }} 2>&1; then exit 1; fi; test ! -e module.o")).1
}

fn stopped(file: &str, flags: &str) -> String {
    format!(
        "clang-22 -O2 -fno-discard-value-names -S -emit-llvm inputs/{file} -o - |
         llc-22 -relocation-model=pic {flags}"
    )
}

#[test]
fn refusals_name_their_cause() {
    let compile = "dagmir compile - -o module.o --via-llc";
    let select = "-stop-after=x86-isel";
    let scripts = [
        format!("{} | {compile}", stopped("staged.c", "-stop-after=prologepilog")),
        format!("{} | dagmir regalloc -", stopped("staged.c", "-stop-after=prologepilog")),
        format!("{} | {compile}", stopped("staged.c", "-stop-after=greedy")),
        format!("{compile} <inputs/not-ssa.mir"),
        format!("{} | {compile}", stopped("push.c", "-stop-before=stack-slot-coloring")),
        format!("{} | {compile}", stopped("try.cpp", select)),
        format!("llc-22 {select} <inputs/compile-exceptions.ll | {compile}"),
        format!("llc-22 {select} <inputs/compile-asm-goto.ll | {compile}"),
        format!("{compile} <inputs/unexpanded.mir"),
        format!(
            "dagmir emit inputs/setjmp-built.dag | dagmir regalloc - | {compile} -- -frame-pointer=all"
        ),
    ];
    insta::assert_snapshot!(scripts.map(|script| refusal(&script)).concat());
}

#[test]
fn a_flag_can_say_where_llc_goes_on() {
    let c =
        "#include <stdio.h>\nlong f(long, long, long, long, long, long, long, long, long, long);
        long see(long *p) { return p[0] + p[2]; }
        int main(void) { printf(\"%ld\", f(1, 2, 3, 4, 5, 6, 7, 8, 900, 1000)); }";
    let script = stopped("staged.c", "-stop-after=prologepilog");
    let folder =
        shell(&format!("{script} | dagmir compile - -o module.o -- -start-after=prologepilog")).0;
    link_object(x86_64::target(), c, folder.path());
    assert_eq!(execute(x86_64::target(), folder.path()), "1903");
}

#[test]
fn stack_objects_need_no_names() {
    let source = "int sum(int *); int f(void) { int n; { int a[9] = {1, 2}; n = sum(a); } \
        { int b[9] = {30, 40}; return n + sum(b); } }";
    let script = format!(
        "echo '{source}' | clang-22 -O2 -fPIC -S -emit-llvm -x c - -o - |
         llc-22 -relocation-model=pic -stop-after=x86-isel | dagmir compile - -o module.o"
    );
    let c = "#include <stdio.h>\nint f(void); int sum(int *p) { return p[0] + p[1]; }
        int main(void) { printf(\"%d\", f()); }";
    let folder = shell(&script).0;
    link_object(x86_64::target(), c, folder.path());
    assert_eq!(execute(x86_64::target(), folder.path()), "73");
}

#[test]
fn a_stored_function_that_calls_setjmp_keeps_its_values() {
    let expected: String =
        (0..20).map(|number| format!("{number} ")).chain(["\n".into()]).collect();
    // The second callee is known only by its attribute.
    let renamed = "sed 's/_setjmp(ptr)/&  returns_twice/; s/@_setjmp/@\"\\\\01_setjmp\"/' inputs/setjmp-built.dag";
    for source in ["cat inputs/setjmp-built.dag", renamed] {
        for route in ["cat", "dagmir emit -", "dagmir regalloc --check -"] {
            let folder = shell(&format!("{source} | {route} | dagmir compile - -o module.o")).0;
            link_object(x86_64::target(), include_str!("inputs/setjmp-built.c"), folder.path());
            assert_eq!(execute(x86_64::target(), folder.path()), expected, "{source} | {route}");
        }
    }
}

/// The `e_flags` of an ELF header. For RISC-V, 1 is compressed code, and 4 the ABI of doubles.
fn elf_flags(object: &[u8]) -> u8 {
    object[48]
}

#[test]
fn features_reach_the_object_by_every_route() {
    let with_ir = "sed '/^target/a ir\\n| define void @twice() #0 { unreachable }\\n| attributes #0 = { \"target-features\"=\"\" }' \
        inputs/features-lost.dag";
    for source in ["cat inputs/features-lost.dag", "cat inputs/features-mixed.dag", with_ir] {
        for route in [
            "cat",
            "dagmir emit -",
            "dagmir emit - | dagmir regalloc -",
            "dagmir regalloc - | dagmir print -",
        ] {
            let folder = shell(&format!("{source} | {route} | dagmir compile - -o module.o")).0;
            let object = std::fs::read(folder.path().join("module.o")).unwrap();
            assert_eq!(elf_flags(&object), 5, "{source} | {route}");
        }
    }
}

#[test]
fn features_can_be_turned_off() {
    let mut module = Module::for_processor(riscv64::target(), "", "-c,-m,-a").unwrap();
    let signature = || Signature::new([Long; 2], Long);
    let product = module
        .define("product", signature(), |f| f.ret(f.op(Opcode::G_MUL, I64, f.argument_list())));
    assert!(product.unwrap_err().to_string().contains("cannot select `G_MUL`"));
    module
        .define("sum", signature(), |f| f.ret(f.op(Opcode::G_ADD, I64, f.argument_list())))
        .unwrap();
    let object = Llc::find().unwrap().compile_to_bytes(
        &module.emit().unwrap(),
        riscv64::target(),
        Format::Object,
    );
    assert_eq!(elf_flags(&object.unwrap()), 4);
}

#[test]
fn a_processor_given_to_llc_replaces_the_modules() {
    let mut module = Module::new(x86_64::target());
    module.define("zero", Signature::new([], Double), |f| f.ret(f.fconstant(0.0))).unwrap();
    for (flags, expected) in [
        (&[][..], "\txorps"),
        (&["-mcpu=skylake"], "\tvxorps"),
        (&["--mcpu", "znver3"], "\tvxorps"),
    ] {
        let llc = Llc::find().unwrap().flags(flags);
        let text =
            llc.compile_to_bytes(&module.emit().unwrap(), x86_64::target(), Format::Assembly);
        assert!(String::from_utf8(text.unwrap()).unwrap().contains(expected), "{flags:?}");
    }
}

#[test]
fn zeros_take_no_room() {
    let mut module = Module::new(x86_64::target());
    module.define_data("table", Data::new().zeros(1 << 20).zeros(8).exported()).unwrap();
    let object = Llc::find().unwrap().compile_to_bytes(
        &module.emit().unwrap(),
        x86_64::target(),
        Format::Object,
    );
    assert!(object.unwrap().len() < 4096);
}

#[test]
fn a_jump_table_that_reaches_too_far_is_named_as_the_cause() {
    use dagmir::aarch64::*;
    let mut module = Module::new(target());
    let defined = module.define("far", Signature::new([Long, Pointer], None), |f| {
        let ([index, to], cases) = (f.arguments(), [f.block(), f.block()]);
        f.jump_through(index, &cases);
        for (case, first) in
            cases.into_iter().zip([0x1234_5678_1111_1111i64, 0x4321_8765_2222_2222])
        {
            f.switch_to(case);
            // Each takes five instructions.
            for step in 0..14_000 {
                let number = f.op(MOVi64imm, I64, first + step * 0x0001_0001_0001_0001);
                let access = MemOperand::store(64);
                let flags = access.flags | dagmir::mir::MemFlags::VOLATILE;
                f.node(STRXui, (number, to, 0)).memory(MemOperand { flags, ..access }).add();
            }
            f.ret(None);
        }
    });
    defined.unwrap();
    let llc = Llc::find().unwrap().flags(["-enable-misched=false", "-enable-post-misched=false"]);
    let error =
        llc.compile_to_bytes(&module.emit().unwrap(), target(), Format::Object).unwrap_err();
    assert!(error.to_string().starts_with("`far` has a jump table, which"), "{error}");
}
