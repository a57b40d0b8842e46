//! Timing on the example machine, where the right figures can be worked out by hand.

use std::fmt::Write;
use std::sync::LazyLock;

use dagmir_mir::Module;
use dagmir_mir::machine::Machine;
use dagmir_timing::{BlockTiming, Error, Model, Options, Timing};
use proptest::prelude::*;

const T2: &str = include_str!("../../examples/tiny/t2.timing");

static TINY: LazyLock<Machine> =
    LazyLock::new(|| Machine::parse(include_str!("../../examples/tiny/tiny.target")).unwrap());

fn in_order() -> String {
    T2.replace("reorder-buffer 16", "")
}

fn time(model: &str, body: &str, options: Options) -> Result<Timing, Error> {
    let lines: String = body.split(';').map(|line| format!("    {}\n", line.trim())).collect();
    let module = Module::parse(&format!("name: f\nbody: |\n  bb.0:\n{lines}"), &TINY).unwrap();
    Model::parse(model, &TINY).unwrap().time(&module.functions[0], options)
}

fn block(model: &str, body: &str) -> BlockTiming {
    time(model, body, Options::default()).unwrap().blocks.remove(0)
}

/// The cycles that each further iteration takes.
fn pace(model: &str, body: &str) -> f64 {
    let total = |iterations| {
        let timing = time(model, body, Options { iterations, ..Options::default() });
        timing.unwrap().blocks[0].total_cycles as f64
    };
    (total(240) - total(120)) / 120.0
}

const DOT_PRODUCT: &str = "$r0 = LDW $r4, 0; $r1 = LDW $r5, 0; $r0 = MUL $r0, $r1; \
    $r2 = ADD $r2, $r0; $r4 = ADDI $r4, 4; NOP; STW $r2, $r6, 0";

#[test]
fn reports() {
    let report = |model| time(model, DOT_PRODUCT, Options { timeline: 2, ..Options::default() });
    insta::assert_snapshot!("out_of_order", report(T2).unwrap());
    insta::assert_snapshot!("in_order", report(&in_order()).unwrap());
}

#[test]
fn latency_pipes_and_width_each_bound_a_block() {
    for model in [T2, &in_order()] {
        assert_eq!(pace(model, "$r0 = MUL $r0, $r1"), 3.0);
        assert_eq!(pace(model, "$r0 = MUL $r1, $r1"), 1.0);
        assert_eq!(pace(model, "$r0 = ADD $r1, $r1"), 0.5);
        assert_eq!(pace(model, "$r0 = DIV $r1, $r1"), 10.0);
    }
}

#[test]
fn renaming_breaks_false_dependences() {
    assert_eq!(pace(T2, "$r0 = MUL $r0, $r1; $r0 = XOR $r0, $r2"), 4.0);
    assert_eq!(pace(T2, "$r0 = MUL $r0, $r1; $r0 = XOR $r0, $r0"), 1.0);
    assert_eq!(pace(T2, "$r1 = MUL $r0, $r0; $r0 = COPY $r1"), 3.0);
    assert_eq!(pace(&in_order(), "$r1 = MUL $r0, $r0; $r0 = COPY $r1"), 4.0);
}

#[test]
fn a_write_to_a_part_is_merged_with_the_whole() {
    assert_eq!(pace(T2, "$r0 = MUL $r0, $r1; $h0 = LDH $r4, 0"), 4.0);
}

#[test]
fn a_constant_register_does_not_change_later_instructions() {
    assert_eq!(pace(T2, "$r3 = MUL $zero, $r1; $r0 = MUL $r0, $r1"), 3.0);
}

#[test]
fn virtual_registers_carry_dependences_through_phis_and_copies() {
    let body = "%0:gpr = PHI %3, %bb.0; %1:gpr = MUL %0, %0; %2:gpr = ADDI %1, 1; %3:gpr = COPY %2";
    assert_eq!(pace(T2, body), 4.0);
    let chain = block(T2, body).chain;
    let links: Vec<_> = chain.links.iter().map(|link| (link.operation, link.cycles)).collect();
    assert_eq!((chain.is_loop_carried, chain.cycles, links), (true, 4.0, vec![(0, 3), (1, 1)]));

    // The value takes two iterations to come round.
    let body = "%1:gpr = PHI %2, %bb.0; %0:gpr = PHI %1, %bb.0; %2:gpr = MUL %0, %0";
    assert_eq!((pace(T2, body), block(T2, body).chain.cycles), (1.5, 1.5));
}

#[test]
fn a_block_without_a_recurrence_reports_its_longest_path() {
    let chain = block(T2, "$r0 = LDW $r4, 0; $r2 = LI 1; $r1 = MUL $r0, $r2").chain;
    assert_eq!((chain.is_loop_carried, chain.cycles, chain.links.len()), (false, 7.0, 2));
}

#[test]
fn an_empty_block_takes_no_time() {
    assert_eq!(block(T2, "$r0 = IMPLICIT_DEF").to_string(), "bb.0: no code\n");
}

#[test]
fn impossible_runs_are_errors() {
    let run = |iterations| time(T2, "NOP", Options { iterations, ..Options::default() });
    let greedy = "dagmir-timing 1\ncpu t\nunit a\nunit b\nunit c\n\
        group ab: a b\ngroup bc: b c\ngroup ac: a c\ncost all uses(a ab:2 ac:2 bc)\ntime all: NOP\n";
    let stuck = |model: &str| time(model, "NOP", Options::default());
    let out_of_order = format!("{greedy}reorder-buffer 4");
    let errors = [run(0), run(u32::MAX), stuck(greedy), stuck(&out_of_order)];
    insta::assert_snapshot!(errors.map(|result| result.unwrap_err().to_string()).join("\n"));
}

#[test]
fn mistakes_in_a_model_name_their_line() {
    let mut report = String::new();
    for mistake in [
        "isue-width 2",
        "issue-width 0",
        "unit alu",
        "unit wide count(64)",
        "group all: alu fpu",
        "cost c uses(alu alu)",
        "cost c writes(1",
        "cost c advance(0:1)",
        "cost c\nunit late",
        "time cheap: ADD",
        "cost c\ntime c: ADDD",
        "cost c\ntime c if same(1): ADD",
        "cost c\ntime c if is(1: r12): ADD",
        "lower COPY = MOV(%0, x)",
        "register-file size(8): grp",
    ] {
        let error = Model::parse(&format!("dagmir-timing 1\ncpu t\nunit alu\n{mistake}"), &TINY);
        writeln!(report, "{mistake}\n    {}", error.unwrap_err()).unwrap();
    }
    insta::assert_snapshot!(report);
}

const INSTRUCTIONS: [&str; 10] = [
    "$rA = ADD $rB, $rA",
    "$rA = MUL $rB, $rB",
    "$rA = DIV $rA, $rB",
    "$rA = XOR $rB, $rB",
    "$rA = COPY $rB",
    "$hA = LDH $rB, 0",
    "$d2 = LDD $rB, 0",
    "STW $rA, $rB, 0",
    "CMP $rA, $rB, implicit-def $flags",
    "$rA = SEL $rA, $rB, 0, implicit $flags",
];

fn bodies() -> impl Strategy<Value = String> {
    let line = (prop::sample::select(&INSTRUCTIONS[..]), 4..8, 4..8).prop_map(|(text, a, b)| {
        let text = text.replace("$rA", &format!("$r{a}")).replace("$hA", &format!("$h{a}"));
        text.replace("$rB", &format!("$r{b}"))
    });
    prop::collection::vec(line, 1..12).prop_map(|lines| lines.join(";"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn stages_come_in_order_and_no_pipe_is_overbooked(body in bodies(), is_in_order: bool) {
        let model = if is_in_order { in_order() } else { T2.to_owned() };
        let timing = time(&model, &body, Options { timeline: 100, ..Options::default() }).unwrap();
        let block = &timing.blocks[0];
        for it in &block.timeline {
            prop_assert!([it.dispatched, it.issued, it.executed, it.retired, block.total_cycles - 1].is_sorted());
        }
        prop_assert!(block.timeline.is_sorted_by_key(|it| it.dispatched));
        prop_assert!(block.pressure().iter().all(|&cycles| cycles <= block.cycles_per_iteration()));
    }

    #[test]
    fn a_damaged_model_is_refused_or_runs_to_an_end(
        body in bodies(),
        edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..3),
    ) {
        let code: String = T2.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
        let mut words: Vec<&str> = code.split_inclusive([' ', '\n', '(']).collect();
        for [to, from] in edits {
            let word = *from.get(&words);
            *to.get_mut(&mut words) = word;
        }
        let text = words.concat();
        match Model::parse(&text, &TINY) {
            Err(error) => prop_assert!(error.line() <= text.lines().count() + 1),
            Ok(_) => {
                let result = time(&text, &body, Options::default());
                let has_ended = matches!(result, Ok(_) | Err(Error::Deadlock { .. }));
                prop_assert!(has_ended);
            }
        }
    }
}
