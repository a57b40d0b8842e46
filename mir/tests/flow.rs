//! Holds dominators and loops against their definitions, on random graphs.

use dagmir_mir::machine::{Machine, Subtarget};
use dagmir_mir::{BlockId, Cfg, Dominators, Function, Loops, Successor};

fn graph(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Function {
    static MACHINE: std::sync::LazyLock<Machine> =
        std::sync::LazyLock::new(|| Machine::parse("dagmir-target 1\nmachine none\n").unwrap());
    let mut function = Function::new("f", &Subtarget::new(&MACHINE, "", "").unwrap());
    let blocks: Vec<_> = (0..count).map(|_| function.add_block()).collect();
    for (from, to) in edges {
        function[blocks[from]].successors.push(Successor { block: blocks[to], probability: None });
    }
    function
}

/// Whether a path leads from `from` to `to` without meeting `avoided`.
fn reaches(function: &Function, from: BlockId, to: BlockId, avoided: Option<BlockId>) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![from]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !seen.contains(&block) {
            seen.push(block);
            pending.extend(function[block].successors.iter().map(|edge| edge.block));
        }
    }
    seen.contains(&to)
}

#[test]
fn analyses_match_their_definitions() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = rng.usize(1..14);
        let edges =
            (0..rng.usize(count..3 * count)).map(|_| (rng.usize(..count), rng.usize(..count)));
        let function = graph(count, edges);
        let (cfg, entry) = (Cfg::new(&function), function.layout()[0]);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for &lower in function.layout() {
            assert_eq!(cfg.is_reachable(lower), reaches(&function, entry, lower, None));
            for &upper in function.layout() {
                let expected = !reaches(&function, entry, lower, Some(upper));
                assert_eq!(dominators.dominates(upper, lower), expected, "seed {seed}");
            }
            let holds = |&&header: &&BlockId| {
                let mut latches = cfg.predecessors(header).iter().filter(|&&latch| {
                    cfg.is_reachable(latch) && dominators.dominates(header, latch)
                });
                latches
                    .any(|&latch| lower == header || reaches(&function, lower, latch, Some(header)))
            };
            if cfg.is_reachable(lower) {
                let depth = function.layout().iter().filter(holds).count();
                assert_eq!(loops.depth(lower) as usize, depth, "seed {seed}");
            }
        }
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    const COUNT: usize = 200_000;
    let forwards = (1..COUNT).map(|block| (block - 1, block));
    let function =
        graph(COUNT, forwards.chain((0..COUNT / 2).map(|block| (COUNT - 1 - block, block))));
    let cfg = Cfg::new(&function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    assert_eq!(loops.depth(function.layout()[COUNT / 2]) as usize, COUNT / 2);
}
