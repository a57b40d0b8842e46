//! Flags are values, but they are no numbers.

use dagmir::prelude::*;
use dagmir::{Target, aarch64, x86_64};

fn outcome(target: Target, body: fn(&Body, Value, Value)) -> String {
    let mut module = Module::new(target);
    let defined = module.define("f", Signature::new([Int; 2], Int), |f| {
        let [a, b] = f.arguments();
        body(f, a, b);
    });
    let emitted = defined.map(drop).and_then(|()| module.emit());
    crate::message(emitted.map(drop).unwrap_err())
}

#[test]
fn a_mix_up_is_shown_at_its_line() {
    use x86_64::*;
    let bodies: [fn(&Body, Value, Value); 5] = [
        |f, a, b| f.ret(f.op(NEG32r, I32, f.op(CMP32rr, I32, (a, b)))),
        |f, a, b| f.ret(f.op(CMP32rr, I32, (a, b))),
        |f, a, b| f.ret(f.node(CMOV32rr, (a, b, cond::L)).reads(EFLAGS, a).result(I32)),
        |f, a, b| {
            let flags = f.op(CMP32rr, I32, (a, b));
            f.switch_to(f.block());
            f.ret(f.op(Opcode::G_ADD, I32, (a, flags)));
        },
        |f, a, b| {
            let next = f.block();
            let flags = f.phi(next, I32);
            f.feed(flags, f.op(CMP32rr, I32, (a, b)));
            f.switch_to(next);
            f.ret(f.node(CMOV32rr, (a, b, cond::L)).reads(EFLAGS, flags).result(I32));
        },
    ];
    let mut messages = bodies.map(|body| outcome(target(), body)).to_vec();
    messages.push(outcome(aarch64::target(), |f, a, b| {
        let [difference, flags] = f.node(aarch64::SUBSWrr, (a, b)).results([I32, I32]);
        f.ret(f.op(aarch64::ADDWrr, I32, (difference, flags)));
    }));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_file_gets_the_same_errors() {
    let start = "registers %a:gr32\nlive-in $edi as %a\nbb.0:\na: i32 = CopyFromReg %a\n";
    let bodies = [
        "f: i32 = CMP32rr a, a\nn: i64 = MOVSX64rr32 f\nc: glue = CopyToReg $rax, n\nr: ch = RET 0, $rax, c",
        "g: glue = CopyToReg $eflags, a\nn: i8 = SETCCr 4, g\nc: glue = CopyToReg $al, n\nr: ch = RET 0, $al, c",
    ];
    let errors = bodies.map(|body| {
        dagmir::emit(&crate::parse("x86_64", &format!("{start}{body}"))).unwrap_err().to_string()
    });
    insta::assert_snapshot!(errors.join("\n"));
}
