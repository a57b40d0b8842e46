//! Takes a function through every stage that accepts it, and panics if one breaks a promise.

use std::cell::RefCell;
use std::collections::HashMap;

use dagmir::core::Globals;
use dagmir::dag::{self, DagFile, Order};
use dagmir::mir::{self, MirFile, RegSet};
use dagmir::pipeline::{Pass, Pipeline};
use dagmir::regalloc::{self, Allocator, LiveIntervals};
use dagmir::select::{Rules, Selector};
use dagmir::{Target, view};

fn built_in(target: Target) -> Option<&'static Rules> {
    Some(target.rules?.rules().unwrap())
}

/// Says how many of its functions were emitted.
pub(crate) fn dag_file(source: &str) -> usize {
    let file = DagFile::split(source, |name| Ok(Target::named(name)?.machine));
    let Ok(file) = file.map_err(|error| error.to_string()) else { return 0 };
    let functions =
        file.functions().filter_map(|read| read.map_err(|error| error.to_string()).ok());
    functions
        .filter(|function| dag_function(function, built_in(Target::of(file.machine()))))
        .count()
}

/// Says whether it was emitted as it is. A portable function is given each target.
pub(crate) fn dag_function(function: &dag::Function, rules: Option<&Rules>) -> bool {
    let _ = (function.to_string(), view::dot(function));
    let emit_for = |target, reschedule| {
        let mut pipeline = Pipeline::new(target);
        (pipeline.options.verify_each, pipeline.options.reschedule) = (true, reschedule);
        rules.into_iter().for_each(|rules| pipeline.set_rules(rules));
        if reschedule.is_none() {
            let history = view::History::record(&mut pipeline, function, view::Column::USUAL, &());
            history.iter().for_each(|history| _ = view::Section::of(history, None));
        }
        let scheduled = pipeline.run(function, Pass::Lower..=Pass::Schedule, &());
        scheduled
            .map_err(|error| error.to_string())
            .is_ok_and(|done| emit(&done.into_dags().unwrap()))
    };
    let targets = match function.machine().is_portable() {
        true => ["x86_64", "aarch64", "riscv64"].map(|name| Target::named(name).unwrap()).into(),
        false => vec![Target::of(function.machine())],
    };
    targets.into_iter().fold(true, |is_emitted, target| {
        emit_for(target, Some(Order::Pressure));
        is_emitted & emit_for(target, None)
    })
}

fn emit(function: &dag::Function) -> bool {
    let target = Target::of(function.machine());
    let mut emitter = target.emitter();
    // Explaining goes by the rules alone. Emitting once fills the fast path's templates.
    let first = emitter.emit(function).map(|emitted| emitted.to_string());
    match (emitter.explain(function), emitter.emit(function)) {
        (Ok((explained, explanations)), Ok(emitted)) => {
            assert_eq!(first.unwrap(), explained.to_string());
            assert_eq!(emitted.to_string(), explained.to_string());
            mir::verify(&emitted).unwrap_or_else(|faults| panic!("{faults}\n{function}"));
            let _ = emitted.canonical_text();
            view::Section::new(&explained, Some((function, &explanations)), None);
            allocate(&emitted, target);
            true
        }
        (explained, emitted) => {
            let [one, other] =
                [explained.err(), emitted.err()].map(|error| error.map(|it| it.to_string()));
            assert_eq!(one, other);
            false
        }
    }
}

/// Says how many of its functions were read.
pub(crate) fn mir_file(source: &str, target: Target) -> usize {
    let Ok(file) = MirFile::split(source).map_err(|error| error.to_string()) else { return 0 };
    let target = file.triple().and_then(|triple| Target::named(triple).ok()).unwrap_or(target);
    let _ = file.globals();
    let functions = file
        .functions(target.machine)
        .filter_map(|read| read.map_err(|error| error.to_string()).ok());
    functions.map(|function| mir_function(function, target, built_in(target))).count()
}

pub(crate) fn mir_function(mut function: mir::Function, target: Target, rules: Option<&Rules>) {
    let history =
        view::History::record(&mut Pipeline::new(target), function.clone(), view::Column::ALL, &());
    let section = view::Section::of(&history.unwrap(), None);
    let _ = (function.to_string(), function.canonical_text(), section);
    let _ = mir::verify(&function).map_err(|faults| faults.to_string());
    assert!(mir::diff_functions(&function, &function).is_none());
    let mut set = RegSet::new(target.machine);
    for effects in function.all_instrs().map(|id| function.effects(id)) {
        effects.add_touched(&mut set);
        effects.add_written(&mut set);
    }
    let mut annotated = function.clone();
    let mut intervals =
        LiveIntervals::new(&annotated, target.allocation.lanes(function.subtarget()));
    intervals.annotate(&mut annotated);
    let _ = (intervals.summary(&annotated), intervals.listing(&annotated));
    if let Some(rules) = rules {
        let selected = Selector::new(rules).select_mir(&mut function, &Globals::new());
        let _ = (selected.map_err(|error| error.to_string()), function.to_string());
    }
    allocate(&function, target);
    if function.stage() >= mir::Stage::Allocated {
        encode(function, target);
    }
}

fn allocate(function: &mir::Function, target: Target) {
    thread_local!(static KEPT: RefCell<HashMap<&'static str, Allocator<'static>>> = RefCell::default());
    let run =
        |allocator: &mut Allocator| allocator.allocate(function, regalloc::Options::default());
    // One for a large machine takes longer to make than to run.
    let name = target.machine.name();
    let allocated =
        match Target::named(name).is_ok_and(|own| std::ptr::eq(own.machine, target.machine)) {
            true => KEPT.with_borrow_mut(|kept| {
                run(kept.entry(name).or_insert_with(|| target.allocator()))
            }),
            false => run(&mut target.allocator()),
        };
    if let Ok(allocated) = allocated.map_err(|error| error.to_string()) {
        let checked = regalloc::check(function, &allocated, target.allocation);
        checked.unwrap_or_else(|error| panic!("{error}\n{function}\n{allocated}"));
        dagmir::passes::refuse_pseudos(&allocated, target.allocation.pseudos()).unwrap();
        // A stray `frame-setup` counts as a prologue.
        assert!(allocated.stage() >= mir::Stage::Allocated, "{allocated}");
        encode(allocated, target);
    }
}

fn encode(function: mir::Function, target: Target) {
    let Some(encoder) = target.encoder else { return };
    let object = || -> Result<_, dagmir::Error> {
        let mut pipeline = Pipeline::new(target);
        let done = pipeline.run(function.clone(), Pass::Layout..=Pass::LatePseudos, &())?;
        let done = done.into_mir()?;
        mir::verify(&done).unwrap_or_else(|faults| panic!("{faults}\n{function}\n{done}"));
        let code = pipeline.run(done, Pass::Encode..=Pass::Encode, &())?;
        Ok(dagmir::mc::Elf::new(encoder, &Globals::new()).write(&[code.into_code()?])?)
    };
    let _ = object().map_err(|error| error.to_string());
}
