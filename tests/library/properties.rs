use dagmir::dag::{DagFile, Order, Step};
use dagmir::mir::{self, Properties};
use dagmir::prelude::*;
use dagmir::{Target, aarch64, x86_64};

use crate::random::program;

fn each_program(check: impl Fn(Target, u64)) {
    for target in [x86_64::target(), aarch64::target()] {
        (0..8).for_each(|seed| check(target, seed));
    }
}

#[test]
fn every_schedule_verifies() {
    each_program(|target, seed| {
        let (mut module, _) = program(target, seed, 20, |_, _| {});
        for order in [Order::Source, Order::Pressure] {
            module.reschedule(order).unwrap();
            module
                .emit()
                .unwrap()
                .functions
                .iter()
                .for_each(|function| mir::verify(function).unwrap());
        }
    });
}

#[test]
fn the_programs_need_clones_and_copies() {
    let (module, _) = program(x86_64::target(), 0, 20, |_, _| {});
    let steps: Vec<Step> = module
        .functions()
        .iter()
        .flat_map(|function| function.dags().flat_map(|dag| function.schedule(dag)))
        .collect();
    assert!(steps.iter().any(|step| matches!(step, Step::Clone(_))));
    assert!(steps.iter().any(|step| matches!(step, Step::Restore { .. })));
}

#[test]
fn debug_values_never_change_the_other_instructions() {
    let describers: [fn(&Body, Value); 3] = [
        |_, _| {},
        |f, value| f.variable("x", Long, value),
        |f, value| {
            f.add_properties(Properties::DEBUG_INSTR_REF);
            f.variable("x", Long, value);
        },
    ];
    each_program(|target, seed| {
        let [plain, with_values, with_references] = describers.map(|describe| {
            let (mut code, mut debug_count) = (Vec::new(), 0);
            for mut function in program(target, seed, 10, describe).0.emit().unwrap().functions {
                for instr in function.all_instrs().collect::<Vec<_>>() {
                    // Locations differ in the numbers of their scopes.
                    (function[instr].number, function[instr].debug_location) = (None, None);
                    if function[instr].is_debug() {
                        function.remove(instr);
                        debug_count += 1;
                    }
                }
                code.push(function.body_text());
            }
            (code, debug_count)
        });
        assert!(plain.1 == 0 && with_values.1 > 0 && with_references.1 >= with_values.1);
        assert_eq!(plain.0, with_values.0);
        assert_eq!(plain.0, with_references.0);
    });
}

#[test]
fn a_dag_file_holds_all_that_emission_starts_from() {
    each_program(|target, seed| {
        let (module, _) = program(target, seed, 10, |f, value| f.variable("x", Long, value));
        let text = module.to_string();
        let file = DagFile::split(&text, |_| Ok(target.machine)).unwrap();
        assert_eq!(file.len(), module.functions().len());
        for (read, built) in file.functions().map(Result::unwrap).zip(module.functions()) {
            assert_eq!(read.to_string(), built.to_string());
            let [read, built] =
                [&read, built].map(|function| dagmir::emit(function).unwrap().to_string());
            assert_eq!(read, built);
        }
    });
}
