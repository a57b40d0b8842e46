//! What each fuzz target does with its input. `cargo xtask fuzz` runs them.

#[path = "../../tests/support/babble.rs"]
mod babble;
#[path = "../../tests/support/import.rs"]
mod import;
#[path = "../../tests/support/mutate.rs"]
mod mutate;
#[allow(dead_code, reason = "only its numbers are needed here")]
#[path = "../../tests/support/random.rs"]
mod random;
#[path = "../../tests/support/stages.rs"]
mod stages;

use std::sync::{LazyLock, OnceLock};

use dagmir::core::Globals;
use dagmir::dag::{self, DagFile};
use dagmir::mir::machine::Machine;
use dagmir::mir::{self, MirFile};
use dagmir::pipeline::Pipeline;
use dagmir::select::{Rules, Selector, Table};
use dagmir::timing::{Model, Options};
use dagmir::{Target, aarch64, amdgcn, arm, riscv64, x86_64};

use babble::Tape;

const TINY_DAG: &str = include_str!("../../examples/tiny/scale.dag");
const TINY_MIR: &str = include_str!("../../examples/tiny/dot.mir");
const BRIEFLY: Options = Options { iterations: 3, timeline: 1, call_latency: 5 };

/// Defines a target that reads text, and that mostly changes it by words and lines. The function of
/// that name says whether the text was accepted.
#[macro_export]
macro_rules! text_target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| -> libfuzzer_sys::Corpus {
            // Else the corpus fills with text that no later stage ever sees.
            match $crate::$name(&String::from_utf8_lossy(input)) || input.len() % 16 == 0 {
                true => libfuzzer_sys::Corpus::Keep,
                false => libfuzzer_sys::Corpus::Reject,
            }
        });
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate_text(stringify!($name), input, (size, most), seed)
        });
    };
}

/// Changes the first `size` bytes of `input`, with pieces of the seeds, and gives their new number.
pub fn mutate_text(
    target: &str,
    input: &mut [u8],
    (size, most): (usize, usize),
    seed: u32,
) -> usize {
    static SEEDS: OnceLock<Vec<String>> = OnceLock::new();
    let seeds = SEEDS.get_or_init(|| {
        let folder = std::fs::read_dir(format!("{}/corpus/{target}", env!("CARGO_MANIFEST_DIR")));
        // What libFuzzer adds is named by a hash alone.
        let seeds = folder.unwrap().flatten().filter(|file| file.file_name().len() != 40);
        seeds.flat_map(|file| std::fs::read_to_string(file.path())).collect()
    });
    let random = &mut random::Random(seed.into());
    if random.below(5) == 0 {
        return libfuzzer_sys::fuzzer_mutate(input, size, most);
    }
    let stranger = &seeds[random.below(seeds.len())];
    let text = mutate::mutate(&String::from_utf8_lossy(&input[..size]), stranger, random);
    let size = text.len().min(most);
    input[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
}

/// A `.dag` file.
pub fn dag(source: &str) -> bool {
    stages::dag_file(source) > 0
}

/// LLVM IR, whose length picks the target.
pub fn ir(source: &str) -> bool {
    let target = [x86_64::target, aarch64::target, riscv64::target][source.len() % 3]();
    import::object(source, &mut Pipeline::new(target), target).map_err(|it| it.to_string()).is_ok()
}

/// A MIR file.
pub fn mir(source: &str) -> bool {
    static MODEL: LazyLock<Model> =
        LazyLock::new(|| x86_64::target().timing_model("skylake").unwrap());
    time(&MODEL, source);
    stages::mir_file(source, x86_64::target()) > 0
}

/// A target description, or a timing model of the tiny target.
pub fn description(source: &str) -> bool {
    static TINY: LazyLock<Machine> =
        LazyLock::new(|| Machine::parse(include_str!("../../examples/tiny/tiny.target")).unwrap());
    if let Ok(model) = Model::parse(source, &TINY).map_err(|error| error.to_string()) {
        time(&model, TINY_MIR);
        return true;
    }
    let Ok(machine) = Machine::parse(source).map_err(|error| error.to_string()) else {
        return false;
    };
    let owner = Box::into_raw(Box::new(machine));
    // SAFETY: leaking thousands of machines each second would pass for runaway memory. Nothing that
    // borrows this one outlives the calls below, as the library keeps no machine in a static.
    let target = Target::new(unsafe { &*owner });
    if let Ok(file) = DagFile::split(TINY_DAG, |_| Ok(target.machine)) {
        file.functions().flatten().for_each(|function| _ = stages::dag_function(&function, None));
    }
    stages::mir_file(TINY_MIR, target);
    babble::functions(target, &mut Tape(&source.bytes().rev().collect::<Vec<_>>()));
    drop(unsafe { Box::from_raw(owner) });
    true
}

/// Rules for x86-64.
pub fn rules(source: &str) -> bool {
    let compiled = x86_64::target().compile_rules("input", source, &[]);
    let Ok(rules) = compiled.map_err(|errors| errors.to_string()) else { return false };
    // The tables that these rules make are the seeds of the next target.
    if let Some(folder) = std::env::var_os("DAGMIR_TABLES") {
        let bytes = rules.table().bytes();
        std::fs::write(std::path::Path::new(&folder).join(bytes.len().to_string()), bytes).unwrap();
    }
    select(&rules);
    true
}

/// A match table for x86-64.
pub fn table(bytes: &[u8]) {
    let loaded = Table::load(x86_64::machine(), bytes, &[]).map_err(|error| error.to_string());
    loaded.into_iter().for_each(|table| select(&table.into()));
}

/// Calls to the builder.
pub fn builder(bytes: &[u8]) {
    let tape = &mut Tape(bytes);
    let target = tape.pick(&[
        x86_64::target,
        aarch64::target,
        riscv64::target,
        arm::target,
        amdgcn::target,
    ])();
    match tape.pick(&[false, true]) {
        false => _ = babble::functions(target, tape),
        true => _ = babble::module(target, tape),
    }
}

fn time(model: &Model, source: &str) {
    let Ok(file) = MirFile::split(source) else { return };
    for function in file.functions(model.machine()).flatten() {
        let timing = model.time(&function, BRIEFLY);
        let _ = timing.map_or_else(|error| error.to_string(), |timing| timing.to_string());
    }
}

fn select(rules: &Rules) {
    static DAGS: LazyLock<Vec<dag::Function>> = LazyLock::new(|| {
        let file = DagFile::split(include_str!("../subjects.dag"), |_| Ok(x86_64::machine()));
        file.unwrap().functions().map(Result::unwrap).collect()
    });
    static MIR: LazyLock<mir::Module> = LazyLock::new(|| {
        mir::Module::parse(include_str!("../../tests/select/own.mir"), x86_64::machine()).unwrap()
    });
    let (mut selector, symbols) = (Selector::new(rules), Globals::new());
    selector.start_trace();
    for mut function in DAGS.clone() {
        if selector.select_dag(&mut function, &symbols).map_err(|error| error.to_string()).is_ok() {
            stages::dag_function(&function, None);
        }
    }
    for mut function in MIR.functions.clone() {
        if selector.select_mir(&mut function, &symbols).map_err(|error| error.to_string()).is_ok() {
            stages::mir_function(function, x86_64::target(), None);
        }
    }
    let _ = (rules.table().to_string(), selector.unused_rules().count());
}
