//! Timing on the built-in targets, and the `timing` and `effects` commands.
//!
//! The cycle counts are llvm-mca-22's for the same code, but where a test says otherwise.

use std::process::Command;

use dagmir::Target;
use dagmir::mir::Module;
use dagmir::timing::{BlockTiming, Options};

fn time(target: &str, cpu: &str, body: &str) -> BlockTiming {
    let target = Target::named(target).unwrap();
    let lines: String = body.split(';').map(|line| format!("    {}\n", line.trim())).collect();
    let text = format!("name: f\nbody: |\n  bb.0:\n{lines}");
    let function = &Module::parse(&text, target.machine).unwrap().functions[0];
    target.timing_model(cpu).unwrap().time(function, Options::default()).unwrap().blocks.remove(0)
}

fn dagmir(arguments: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_dagmir")).args(arguments.split(' ')).output();
    let output = output.unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    format!("{text}exit {}", output.status.code().unwrap())
}

#[test]
fn every_built_in_model_reads() {
    let targets = ["x86_64", "aarch64", "riscv64", "arm"].map(|name| Target::named(name).unwrap());
    let read = |target: &Target| -> Vec<String> {
        target
            .timing
            .iter()
            .map(|(cpu, _)| target.timing_model(cpu).unwrap().cpu().into())
            .collect()
    };
    assert_eq!(
        targets.iter().flat_map(read).collect::<Vec<_>>().join(" "),
        "skylake alderlake znver3 znver4 cortex-a55 neoverse-n1 neoverse-v2 \
         sifive-u74 sifive-p670 cortex-a57"
    );
}

#[test]
fn zero_idioms_and_eliminated_moves_cut_a_chain() {
    let cycles = |cpu, second: &str| {
        let flags = "implicit-def $eflags";
        let body = format!("$eax = IMUL32rr $eax, $ecx, {flags}; {}", second.replace('F', flags));
        time("x86_64", cpu, &body).total_cycles
    };
    assert_eq!(cycles("skylake", "$eax = XOR32rr $eax, $ecx, F"), 403);
    assert_eq!(cycles("skylake", "$eax = XOR32rr $eax, $eax, F"), 105);
    let round_trip = "$edx = MOV32rr $eax; $eax = MOV32rr $edx";
    assert_eq!([cycles("skylake", round_trip), cycles("znver3", round_trip)], [503, 303]);
}

#[test]
fn writing_a_low_half_ends_the_wait_for_the_whole_register() {
    let body = "$x9 = SDIVXr $x1, $x8; $x8 = ADDXrs $x9, $x9, 0; $w8 = MOVZWi 3, 0";
    assert_eq!(time("aarch64", "neoverse-n1", body).total_cycles, 519);
}

/// llvm-mca 22 gives the second division no latency, as it reuses the first one's descriptor.
#[test]
fn a_zero_register_does_not_change_later_instructions() {
    let body = "$xzr = SDIVXr $x2, $x3; $x1 = SDIVXr $x2, $x3; $x4 = MADDXrrr $x1, $x3, $xzr";
    let links = time("aarch64", "neoverse-v2", body).chain.links;
    let links: Vec<_> = links.iter().map(|link| (link.operation, link.cycles)).collect();
    assert_eq!(links, [(1, 20), (2, 2)]);
}

/// An instruction like this one once corrupted llvm-mca's heap.
#[test]
fn a_store_that_writes_its_base_back() {
    let block =
        time("arm", "cortex-a57", "early-clobber $r0 = t2STR_POST $r1, $r0, 16, 14, $noreg");
    assert_eq!((block.total_cycles, block.chain.is_loop_carried), (103, true));
}

#[test]
fn commands() {
    insta::assert_snapshot!("timing", dagmir("timing examples/sum.dag --cpu skylake"));
    let effects = dagmir("effects examples/sum.dag --sets clobbered,written,used");
    insta::assert_snapshot!("effects", effects);
    let tiny = "--target-file examples/tiny/tiny.target --model-file examples/tiny/t2.timing";
    let errors = [
        "timing examples/sum.dag --cpu haswell",
        "timing examples/sum.dag --cpu skylake --iterations 4000000000",
        "timing examples/sum.dag --model-file examples/tiny/t2.timing",
        &format!("timing examples/tiny/dot.mir {tiny} --cpu t1"),
    ];
    insta::assert_snapshot!("errors", errors.map(dagmir).join("\n"));

    let page = dagmir("view examples/sum.dag --cpu skylake");
    assert!(
        page.contains("<b>1.08 cycles</b> an iteration on skylake") && page.ends_with("exit 0")
    );

    let json = |arguments: &str| -> serde_json::Value {
        serde_json::from_str(dagmir(arguments).strip_suffix("exit 0").unwrap()).unwrap()
    };
    let timing = json(&format!("timing examples/tiny/dot.mir {tiny} --json --iterations 1"));
    assert_eq!(timing["functions"][0]["blocks"][0]["total_cycles"], 12);
    assert_eq!(timing["functions"][0]["blocks"][0]["bottlenecks"][0]["kind"], "latency");
    let timing = json("timing examples/sum.dag --cpu skylake --json");
    let bottlenecks = serde_json::json!([
        {"kind": "chain", "cycles": 1.0},
        {"kind": "ports", "units": ["SKLPort0", "SKLPort6"], "cycles": 1.0},
    ]);
    assert_eq!(timing["functions"][0]["blocks"][1]["bottlenecks"], bottlenecks);
    let effects =
        json("effects examples/tiny/dot.mir --target-file examples/tiny/tiny.target --json");
    assert_eq!(
        effects["functions"][0]["instructions"][0]["written"],
        serde_json::json!(["r0", "h0"])
    );
}

#[test]
fn timelines_are_cut_in_a_block_and_refused_beyond_a_limit_in_a_function() {
    let target = Target::named("x86_64").unwrap();
    let model = target.timing_model("skylake").unwrap();
    let time = |blocks: usize| {
        let block = |n| format!("  bb.{n}:\n    $eax = MOV32ri 1\n    $ecx = MOV32ri 2\n");
        let text = format!("name: f\nbody: |\n{}", (0..blocks).map(block).collect::<String>());
        let options = Options { iterations: 500_001, timeline: u32::MAX, ..Options::default() };
        model.time(&Module::parse(&text, target.machine).unwrap().functions[0], options)
    };
    assert_eq!(time(1).unwrap().blocks[0].timeline.len(), 1_000_000);
    assert!(time(6).unwrap_err().to_string().contains("the limit of 5000000 executions"));
}
