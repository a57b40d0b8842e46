use dagmir::mir::{Function, Module, Stage};
use dagmir::x86_64;

fn read(keys: &str, body: &str) -> Function {
    let body = body.replace('\n', "\n  ");
    let text = format!(
        "name: f\ntracksRegLiveness: true\n{keys}\nbody: |\n  bb.0:\n  liveins: $edi\n  {body}"
    );
    Module::parse(&text, x86_64::machine()).unwrap().functions.remove(0)
}

#[test]
fn a_function_knows_its_stage_and_the_allocator_takes_one() {
    let cases = [
        ("", "%0:_(s32) = COPY $edi\n$eax = COPY %0\nRET 0, $eax", Stage::Generic),
        ("", "%0:gr32 = COPY $edi\nRET 0, %0", Stage::Selected),
        ("", "RET 0, $edi", Stage::Selected),
        ("", "%0:gr32 = COPY $edi\n%0:gr32 = NOT32r %0\nRET 0, %0", Stage::OutOfSsa),
        ("isSSA: false", "RET 0, $edi", Stage::Allocated),
        ("", "bb.1:\nliveins: $edi\nRET 0, $edi", Stage::Allocated),
        ("frameInfo:\n  isCalleeSavedInfoValid: true", "RET 0, $edi", Stage::Framed),
        (
            "",
            "frame-setup PUSH64r undef $rax, implicit-def $rsp, implicit $rsp\nRET 0",
            Stage::Framed,
        ),
    ];
    let mut allocator = x86_64::target().allocator();
    for (keys, body, stage) in cases {
        let function = read(keys, body);
        assert_eq!(function.stage(), stage, "{function}");
        match allocator.allocate(&function, Default::default()) {
            Ok(allocated) => {
                assert_eq!([stage, allocated.stage()], [Stage::Selected, Stage::Allocated])
            }
            Err(error) => assert!(
                stage != Stage::Selected && error.to_string().contains(&stage.to_string()),
                "{error}"
            ),
        }
    }
}
