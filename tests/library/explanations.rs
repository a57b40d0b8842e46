use std::fmt::Write;

#[test]
fn every_instruction_copy_and_narrowing_is_accounted_for() {
    let function = crate::parse(
        "x86_64",
        "registers %float:fr64
         live-in $xmm0 as %float
         bb.0:
           t0: i64 = CopyFromReg %float
           index: i64 = INC64r t0
           t1: i64 = LEA64r $noreg, 4, index, 0, $noreg
           t2: i8 = EXTRACT_SUBREG t1, %subreg.sub_8bit_hi
           t3: ch, glue = CopyToReg $rax, t1
           t4: i64 = MUL64r index, t3:1
           t5: i64 = NEG64r t4",
    );
    let mut emitter = dagmir::x86_64::target().emitter();
    let (mir, explanations) = emitter.explain(&function).unwrap();
    assert_eq!(mir.to_string(), emitter.emit(&function).unwrap().to_string());

    let mut text = String::new();
    for instr in mir.all_instrs() {
        let origin = explanations.origin(instr).map_or("-".into(), |node| function.node_name(node));
        writeln!(text, "{origin:6}{}", mir.instr_text(instr)).unwrap();
        if let Some(reason) = explanations.copy_reason(instr) {
            writeln!(text, "        because {reason}").unwrap();
        }
    }
    for narrowing in explanations.narrowings() {
        let [from, to] =
            [narrowing.from, narrowing.to].map(|class| mir.machine().class_name(class));
        let node = function.node_name(narrowing.reason.node.unwrap());
        writeln!(text, "{node:6}narrows {from} to {to}, because {}", narrowing.reason).unwrap();
    }
    insta::assert_snapshot!(text);
}
