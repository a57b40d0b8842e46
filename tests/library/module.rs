use dagmir::prelude::*;
use dagmir::{Target, aarch64, riscv64, x86_64};

/// Reaches every sequence of a convention.
fn sample(target: Target) -> Module {
    let mut module = Module::new(target);
    module.define_data("format", Data::c_string("%f \"%d\"\n")).unwrap();
    module.declare("printf", Signature::new([Pointer], Int).variadic()).unwrap();
    let crowded = Signature::new([Long; 8].into_iter().chain([UChar]), Int);
    module.declare("crowded", crowded.clone()).unwrap();
    let defined = module.define("sample", crowded, |f| {
        let (first, last) =
            (f.name("first", f.argument_list()[0]), f.name("last", f.argument_list()[8]));
        let (prints, hands_over) = (f.block(), f.block());
        f.jump_through(first, &[prints, hands_over]);
        f.switch_to(prints);
        f.ret(f.call("printf", &[f.address("format"), f.double(0.5), f.address("printf")]));
        f.switch_to(hands_over);
        f.tail_call("crowded", &[&[first; 8][..], &[last]].concat());
    });
    defined.unwrap();
    module
}

#[test]
fn conventions() {
    for target in [x86_64::target(), aarch64::target(), riscv64::target()] {
        assert_mir_snapshot!(target.machine.name(), sample(target));
    }
}

#[test]
fn the_ir_module_declares_what_the_mir_names() {
    let mut module = Module::new(riscv64::target());
    module.set_source_file("a \"b\".src");
    module.declare_data("elsewhere").unwrap();
    let list = Data::new().bytes([1, b'\\']).zeros(6).address("a list").mutable().exported();
    module.define_data("a list", list).unwrap();
    let defined = module.define_private("f", Signature::new([Double], None), |f| {
        f.at(3, 1);
        f.variable("x", Double, f.argument_list()[0]);
        f.variable_in("p", Pointer, f.stack_slot(8, 8));
        f.ret(None);
    });
    defined.unwrap();
    insta::assert_snapshot!(module.emit().unwrap());
}

#[test]
fn mistakes_leave_the_module_as_it_was() {
    let mut module = sample(x86_64::target());
    module.set_source_file("mistakes");
    module.declare("nothing", Signature::new([], None)).unwrap();
    let before = module.to_string();
    let bodies: [fn(&Body); 11] = [
        |f| _ = f.arguments::<3>(),
        |f| _ = f.call("prinft", &[]),
        |f| _ = f.call("format", &[]),
        |f| f.ret(f.call("printf", &[])),
        |f| f.ret(f.call("printf", f.argument_list())),
        |f| f.ret(f.call("printf", &[f.address("format"), f.float(1.0)])),
        |f| f.ret(f.call("nothing", &[])),
        |f| f.ret(None),
        |f| f.tail_call("nothing", &[]),
        |f| f.tail_call("printf", &[f.address("format"); 9]),
        |f| f.variable("x", Int, f.argument_list()[0]),
    ];
    let signature = Signature::new([Int], Int);
    let mut errors =
        Vec::from(bodies.map(|body| module.define("f", signature.clone(), body).unwrap_err()));
    errors.extend([
        module.declare("printf", signature.clone()).unwrap_err(),
        module.declare("format", signature.clone()).unwrap_err(),
        module.declare("", signature.clone()).unwrap_err(),
        module.declare("f", Signature::new([Int; 256], None)).unwrap_err(),
        module.define_data("format", Data::new()).unwrap_err(),
        module.define_data("d", Data::new().address("formats")).unwrap_err(),
        module.define_data("d", Data::new().zeros(u64::MAX).zeros(1)).unwrap_err(),
        module.define_data("d", Data::new().aligned(0)).unwrap_err(),
        Module::for_processor(x86_64::target(), "skylak", "").unwrap_err(),
        Module::new(dagmir::arm::target()).define("f", signature, |_| {}).unwrap_err(),
    ]);
    assert_eq!(module.to_string(), before);
    insta::assert_snapshot!(
        errors.into_iter().map(crate::message).collect::<Vec<_>>().join("\n\n")
    );
}

#[test]
fn a_number_that_an_instruction_cannot_encode_is_refused() {
    let refusal = |target, opcode, shift: Option<i32>| {
        let mut module = Module::new(target);
        let add = |f: &Body| f.ret(f.op(opcode, I64, (f.argument_list(), 5000, shift)));
        module.define("f", Signature::new([Long], Long), add).unwrap();
        module.emit().unwrap_err().to_string().lines().next().unwrap().to_owned()
    };
    let expected = "in @f, bb.0: operand 1 should be between";
    assert_eq!(
        refusal(aarch64::target(), aarch64::ADDXri, Some(0)),
        format!("{expected} 0 and 4095")
    );
    assert_eq!(
        refusal(riscv64::target(), riscv64::ADDI, None),
        format!("{expected} -2048 and 2047")
    );
}

#[test]
fn a_phi_of_a_block_that_is_never_entered_does_no_harm() {
    for target in [x86_64::target(), aarch64::target(), riscv64::target()] {
        let mut module = Module::new(target);
        let defined = module.define("f", Signature::new([], None), |f| {
            let unused = f.block();
            [I1, I32, F64].into_iter().for_each(|ty| _ = f.phi(unused, ty));
            f.ret(None);
        });
        defined.unwrap();
        assert_eq!(crate::stages::dag_file(&module.to_string()), 1, "{module}");
        let emitted = &module.emit().unwrap().functions[0];
        target.allocator().allocate(emitted, Default::default()).unwrap();
    }
}

#[test]
fn a_private_name_that_needs_quotes_is_known_to_be_near() {
    let mut module = Module::new(x86_64::target());
    module.define_data("a b", Data::c_string("")).unwrap();
    let body = |f: &Body| f.ret(f.op(Opcode::G_GLOBAL_VALUE, I64, f.global("a b").plus(1)));
    let function = module.define("f", Signature::new([], Pointer), body);
    assert_mir_snapshot!(function, @r#"
    function @f
    bb.0:
      %0:gr64 = LEA64r $rip, 1, $noreg, @"a b" + 1, $noreg
      $rax = COPY %0
      RET 0, $rax
    "#);
}

#[test]
fn a_processor_that_cannot_follow_the_convention_is_refused() {
    let error = Module::for_processor(riscv64::target(), "", "-f").unwrap_err();
    insta::assert_snapshot!(error, @"the target riscv64 has no calling convention but LP64D, which needs the feature `d`, and not `e`");
}
