//! Register effects on the example machine.

use std::fmt::Write;

use dagmir_mir::machine::Machine;
use dagmir_mir::{Effects, Module, RegSet};

const BODY: &str = "name: f
body: |
  bb.0:
    $h0 = LDH $r4, 0
    $d0 = MULW $r2, $zero
    $r1 = ADC $r1, $r3, implicit-def $flags, implicit $flags
    %0:gpr = MOV $r5
    DBG_VALUE $r1, $noreg
    CALL &g, csr, implicit-def $lr, implicit $sp, implicit $r8
    RET
";

fn module() -> Module {
    let machine = Machine::parse(include_str!("../../examples/tiny/tiny.target")).unwrap();
    Module::parse(BODY, machine.leak()).unwrap()
}

#[test]
fn the_five_sets() {
    let function = &module().functions[0];
    let mut report = String::new();
    for id in function.all_instrs() {
        writeln!(report, "{}", function.instr_text(id)).unwrap();
        let queries: [(_, fn(&_, &mut _)); 5] = [
            ("clobbered", Effects::add_clobbered),
            ("written", Effects::add_written),
            ("touched", Effects::add_touched),
            ("used", Effects::add_used),
            ("sources", Effects::add_sources),
        ];
        for (name, query) in queries {
            let mut set = RegSet::new(function.machine());
            query(&function.effects(id), &mut set);
            writeln!(report, "  {name}: {set:?}").unwrap();
        }
    }
    insta::assert_snapshot!(report);
}

#[test]
fn a_part_answers_for_the_whole_but_not_the_whole_for_a_part() {
    let function = &module().functions[0];
    let effects: Vec<_> = function.all_instrs().map(|id| function.effects(id)).collect();
    let registers = |names: [&str; 3]| names.map(|name| function.machine().register(name).unwrap());
    let defs = |at: usize, names| registers(names).map(|register| effects[at].has_def_of(register));
    assert_eq!(defs(0, ["h0", "d0", "r1"]), [true, true, false]);
    assert_eq!(defs(1, ["h0", "d0", "r1"]), [false, true, false]);
    assert_eq!(defs(5, ["r7", "r8", "lr"]), [true, false, true]);
    let uses = registers(["h4", "r4", "d2"]).map(|register| effects[0].has_use_of(register));
    assert_eq!(uses, [false, true, true]);
}
