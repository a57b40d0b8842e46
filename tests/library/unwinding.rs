//! Landing pads and stack protectors, as far as no linker is needed to judge them.

use dagmir::mc::Code;
use dagmir::pipeline::{Pass, Pipeline};
use dagmir::prelude::*;
use dagmir::{Error, mir, x86_64};

use crate::command::{failure, run};

/// The pad's `phi` takes a constant, and a remainder that needs a call of its own.
const CATCH: &str = "
@type = external constant ptr
declare i32 @risky(i32)
declare i32 @personality(...)
declare i32 @llvm.eh.typeid.for.p0(ptr)

define i32 @f(i32 %x, double %y) personality ptr @personality {
entry:
  %a = invoke i32 @risky(i32 %x) to label %again unwind label %pad
again:
  %rest = frem double %y, 3.0
  %whole = fptosi double %rest to i32
  %b = invoke i32 @risky(i32 %a) to label %done unwind label %pad
done:
  %result = phi i32 [ %b, %again ], [ %stage, %pad ]
  ret i32 %result
pad:
  %stage = phi i32 [ 1, %entry ], [ %whole, %again ]
  %caught = landingpad { ptr, i32 } cleanup catch ptr @type filter [1 x ptr] [ptr @type]
  %selector = extractvalue { ptr, i32 } %caught, 1
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @type)
  %is_ours = icmp eq i32 %selector, %id
  br i1 %is_ours, label %done, label %cleanup
cleanup:
  resume { ptr, i32 } %caught
}
";

fn after(pass: &str, target: &str, input: &str) -> String {
    let arguments = ["compile", "-", "--target", target, "--verify-each", "--stop-after", pass];
    let (status, text) = run(&arguments, input);
    assert_eq!(status, Some(0), "{pass}: {text}");
    text
}

/// What follows the IR module in a MIR file.
fn body(text: &str) -> &str {
    text.split_once("body:").unwrap().1
}

#[test]
fn what_a_pad_reads_is_made_before_the_call() {
    insta::assert_snapshot!(body(&after("emit", "aarch64", CATCH)));
}

#[test]
fn the_text_after_any_pass_keeps_what_pads_catch() {
    for target in ["x86_64", "aarch64", "riscv64"] {
        for pass in ["lower", "select", "schedule", "emit", "regalloc", "frame"] {
            let resumed = after("late-pseudos", target, &after(pass, target, CATCH));
            let pad =
                "(landing-pad, personality @personality(catch 1 @type, filter(@type), cleanup))";
            assert!(resumed.contains(pad), "{target} {pass}: {resumed}");
            after("encode", target, &resumed);
        }
    }
}

fn define(body: impl FnOnce(&Body<'_, '_>, Block)) -> Result<Code, Error> {
    let mut module = Module::new(x86_64::target());
    module.declare("risky", Signature::new([], Long))?;
    let function = module.define("f", Signature::new([], Long), |f| body(f, f.block()))?;
    let mut pipeline = Pipeline::new(x86_64::target());
    Ok(pipeline.run(function, Pass::Lower..=Pass::Encode, &mir::Globals::new())?.into_code()?)
}

#[test]
fn the_table_covers_the_whole_function() {
    let code = define(|f, pad| {
        f.ret(f.invoke("risky", &[], pad));
        f.switch_to(pad);
        let (first, second) = (f.external("A"), f.external("B"));
        assert_eq!(f.type_id(Some(second)), 1);
        let clauses = [Clause::Catch(Some(first)), Clause::Filter(&[second]), Clause::Cleanup];
        f.resume(f.landing_pad(f.external("personality"), &clauses)[0]);
    });
    let code = code.unwrap();
    let (table, size) = (code.exceptions.unwrap(), code.bytes.len() as u8);
    let call = code.relocations[0].offset as u8 - 1;
    let pad = code.bytes.iter().position(|&byte| byte == 0xc3).unwrap() as u8 + 1;
    let expected = [
        &[0xff, 0x9b, 32, 1, 12][..],
        &[0, call, 0, 0, call, 5, pad, 1, call + 5, size - call - 5, 0, 0],
        // The selectors 2, -1 and 0, the three types, and the filter.
        &[2, 1, 0x7f, 1, 0, 0],
        &[0; 12],
        &[3, 0],
    ];
    assert_eq!(table.bytes, expected.concat());
    let named = |name: &str| dagmir::core::Label::Global(name.into());
    assert_eq!(table.types, [(23, named("B")), (27, named("A"))]);
}

#[test]
fn a_value_for_the_pad_that_is_built_late_still_comes_before_the_invoke() {
    let code = define(|f, pad| {
        let (entry, rest) = (f.current_block(), f.phi(pad, F64));
        let number = f.op(Opcode::G_SITOFP, F64, f.call("risky", &[]));
        f.ret(f.invoke("risky", &[], pad));
        f.switch_to(entry);
        f.feed(rest, f.op(Opcode::G_FREM, F64, (number, number)));
        f.switch_to(pad);
        f.landing_pad(f.external("personality"), &[Clause::Catch(None)]);
        f.ret(f.op(Opcode::G_FPTOSI, I64, rest));
    });
    let code = code.unwrap();
    let callees = code.relocations.iter().map(|it| it.referent);
    // `risky`, `fmod`, and `risky` as the last call of its block.
    assert_eq!(Vec::from_iter(callees), [0, 1, 0].map(dagmir::mc::Referent::Symbol));
}

#[test]
fn mistakes_with_pads_are_errors() {
    fn land(f: &Body<'_, '_>, pad: Block, personality: &str) -> Value {
        f.switch_to(pad);
        f.landing_pad(f.external(personality), &[Clause::Cleanup])[0]
    }
    let bodies: [fn(&Body<'_, '_>, Block); 5] = [
        |f, pad| {
            let result = f.invoke("risky", &[], pad);
            f.ret(result);
            land(f, pad, "p");
            f.ret(result);
        },
        |f, pad| {
            f.jump(pad);
            f.resume(land(f, pad, "p"));
        },
        |f, pad| {
            f.ret(f.invoke("risky", &[], pad));
            f.switch_to(pad);
            f.unreachable();
        },
        |f, pad| {
            f.ret(f.invoke("risky", &[], pad));
            f.switch_to(pad);
            f.call("risky", &[]);
            f.resume(land(f, pad, "p"));
        },
        |f, pad| {
            f.ret(f.invoke("risky", &[], pad));
            f.resume(land(f, pad, "p"));
            f.resume(land(f, f.block(), "q"));
        },
    ];
    let first_line =
        |body| define(body).unwrap_err().to_string().lines().next().unwrap().to_owned();
    insta::assert_snapshot!(bodies.map(first_line).join("\n"));
}

#[test]
fn a_stack_protector_depends_on_the_locals() {
    let is_protected = |attribute: &str, local: &str| {
        let ir = format!(
            "declare void @g(ptr)\ndefine void @f(i64 %n) {attribute} {{\n  %p = {local}\n  \
             call void @g(ptr %p)\n  ret void\n}}\n"
        );
        let text = after("emit", "riscv64", &ir);
        assert_eq!(text.contains("stackProtector:"), text.contains("__stack_chk_fail"), "{text}");
        u8::from(text.contains("__stack_chk_fail"))
    };
    let locals = ["inttoptr i64 %n to ptr", "alloca i32", "alloca [8 x i8]", "alloca i8, i64 %n"];
    let found = ["", "ssp", "sspstrong", "sspreq"].map(|it| locals.map(|of| is_protected(it, of)));
    assert_eq!(found, [[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1]]);
}

#[test]
fn assembly_is_refused_only_where_a_program_can_get_to_it() {
    let ir = "define internal i32 @probe() {\n  %a = call i32 asm \"cpuid\", \"={ax}\"()\n  ret i32 %a\n}\n\
              @table = internal constant ptr @probe\n";
    assert!(after("emit", "x86_64", ir).contains("TRAP"));
    let reached = format!("{ir}@root = constant ptr @table\n");
    let said = failure(&["emit", "-", "--target", "x86_64"], &reached);
    assert!(said.contains("inline assembly that is not empty"), "{said}");
}
