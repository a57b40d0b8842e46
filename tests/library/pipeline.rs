//! What the pipeline does around every pass.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use dagmir::pipeline::{BATCH_NODES, Context, Form, Pass, Pipeline};
use dagmir::{Error, dag, mir, x86_64};

#[derive(Default)]
struct Times(RefCell<Vec<(&'static str, Duration)>>);

impl Context for Times {
    fn record(&self, name: &'static str, spent: Duration) {
        self.0.borrow_mut().push((name, spent));
    }
}

fn machine_function(body: &str) -> mir::Function {
    let text = format!("name: f\nbody: |\n  bb.0:\n    {}", body.replace('\n', "\n    "));
    mir::Module::parse(&text, x86_64::target().machine).unwrap().functions.remove(0)
}

#[test]
fn all_work_is_timed_once() {
    let (module, times) = (crate::portable::program(), Times::default());
    let (mut pipeline, start) = (Pipeline::new(x86_64::target()), Instant::now());
    pipeline.run(&module.functions()[0], Pass::Lower..=Pass::Regalloc, &times).unwrap();
    let whole = start.elapsed();
    let (names, spent): (Vec<_>, Vec<Duration>) = times.0.take().into_iter().unzip();
    assert_eq!(names.join(" "), "thaw rules lower select freeze schedule emit pseudos regalloc");
    assert!(spent.iter().sum::<Duration>() <= whole);
}

#[test]
fn a_schedule_is_verified_without_being_emitted() {
    let function = crate::parse("x86_64", "bb.0:\nt0: i32 = MOV32ri\nt1: ch = RET 0");
    let mut pipeline = Pipeline::new(x86_64::target());
    let scheduled = pipeline.run(&function, Pass::Lower..=Pass::Schedule, &()).unwrap();
    pipeline.options.verify_each = true;
    for function in [scheduled, function.clone().into()] {
        let error = pipeline.run(function, Pass::Lower..=Pass::Schedule, &()).unwrap_err();
        let Error::Dag(error) = error else { panic!("{error}") };
        assert!(matches!(error.kind(), dag::ErrorKind::OperandCount { .. }), "{error}");
    }
}

#[test]
fn mir_is_verified_before_it_is_selected() {
    let function = machine_function("%0:_(s32) = G_ADD %1:_(s32), %1\n$eax = COPY %0\nRET 0, $eax");
    let outcome = Pipeline::new(x86_64::target()).run(function, Pass::Select..=Pass::Select, &());
    let Err(Error::Faults(all)) = outcome else { panic!("{outcome:?}") };
    assert_eq!(all.faults[0].kind, mir::FaultKind::NoDef("%1".into()));
}

#[test]
fn pseudos_are_expanded_by_a_pass_of_their_own() {
    let function = machine_function(
        "liveins: $edi, $xmm0, $xmm1\n%0:gr32 = COPY $edi\n%1:fr64 = COPY $xmm0\n\
         %2:fr64 = COPY $xmm1\nTEST32rr %0, %0, implicit-def $eflags\n\
         %3:fr64 = CMOV_FR64 %1, %2, 4, implicit $eflags\n$xmm0 = COPY %3\nRET 0, $xmm0",
    );
    let done = Pipeline::new(x86_64::target()).run(function, Pass::Pseudos..=Pass::Pseudos, &());
    let text = done.unwrap().into_mir().unwrap().body_text();
    assert!(text.contains("%3:fr64 = PHI") && !text.contains("CMOV_FR64"), "{text}");
}

#[test]
fn a_batch_gives_each_function_what_it_gets_alone() {
    let module = crate::portable::program();
    let broken = crate::parse("x86_64", "bb.0:\nt0: i32 = MOV32ri\nt1: ch = RET 0");
    let unverified = machine_function("$eax = COPY %0:gr32\nRET 0, $eax");
    let mut round = Vec::from_iter(module.functions().iter().map(Form::from));
    round.insert(1, Form::from(&broken));
    round.extend([unverified.into(), machine_function("RET 0").into()]);
    let nodes: usize = round.iter().map(Form::weight).sum();
    let functions = round.iter().cycle().take(round.len() * (3 * BATCH_NODES / nodes + 1));

    let (mut pipeline, passes) = (Pipeline::new(x86_64::target()), Pass::Lower..=Pass::LatePseudos);
    let text = |outcome: Result<Form<'_>, Error>| match outcome {
        Ok(function) => Ok(function.into_mir().unwrap().to_string()),
        Err(error) => Err(error.to_string()),
    };
    let alone = round.iter().map(|it| text(pipeline.run(it.clone(), passes.clone(), &())));
    let alone = Vec::from_iter(alone);
    assert_eq!(alone.iter().filter(|it| it.is_err()).count(), 2);
    let together = pipeline.run_batch(functions.clone().cloned(), passes, &()).map(text);
    assert!(together.eq(alone.into_iter().cycle().take(functions.count())));
}
