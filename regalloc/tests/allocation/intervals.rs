use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, Instr, InstrId, Operand, Position, VReg};
use dagmir_regalloc::{InstrPosition, Lanes, LiveIntervals};

use crate::generator::generate;
use crate::toy::parse;

const DIAMOND: &str = "bb.0:
       liveins: $r0
       %0:word = COPY $r0
       %1:word = LI 1
       BNE %0, %1, %bb.2
     bb.1:
       %1:word = LI 2
       %1:word = ADD %1, %0, implicit-def dead $flags
       CALL kept
     bb.2:
       $r0 = COPY %1
       RET implicit $r0";

fn instr(function: &Function, text: &str) -> InstrId {
    function.all_instrs().find(|&id| function.instr_text(id).contains(text)).unwrap()
}

#[test]
fn values_are_numbered_and_queried() {
    let function = parse(DIAMOND);
    let live = LiveIntervals::new(&function, Lanes::Whole);
    insta::assert_snapshot!(live.summary(&function), @r"
    H0 [0B,16r:0)[144r,160r:1) 0@0B-phi 1@144r
    %0 [16r,96r:0) 0@16r
    %1 [32r,64B:2)[80r,96r:1)[96r,128B:0)[128B,144r:3) 0@96r 1@80r 2@32r 3@128B-phi
    RegMasks: 112r
    Peak pressure on word: 2 at 32r
    ");
    let [first, second] = [0, 1].map(|index| &live[VReg::from_index(index)].range);
    let add = live.indexes().of(instr(&function, "ADD")).unwrap().at(InstrPosition::Register);
    assert_eq!(
        (second.value_before(add), second.value_at(add), first.value_at(add)),
        (Some(1), Some(0), None)
    );
    assert!(first.overlaps(second));
    let conflicts =
        |range, name| live.conflicts(&function, range, function.machine().register(name).unwrap());
    assert_eq!(
        [conflicts(first, "r1"), conflicts(second, "r1"), conflicts(second, "r4")],
        [false, true, false]
    );
}

#[test]
fn lanes_live_apart() {
    let function = parse(
        "bb.0:
           undef %0.lo:pair = LI 1
           %0.hi:pair = LI 2
           early-clobber %1:pair = MULW %0.hi, undef %2:word
           RET implicit %0.lo",
    );
    let live = LiveIntervals::new(&function, Lanes::Tracked);
    let parts = live[VReg::from_index(0)].parts.iter().map(|(_, range)| range.to_string());
    assert_eq!(parts.collect::<Vec<_>>(), ["[16r,64r:0) 0@16r", "[32r,48r:0) 0@32r"]);
    assert_eq!(live[VReg::from_index(1)].to_string(), "[48e,48d:0) 0@48e");
    assert_eq!(live[VReg::from_index(2)].to_string(), "EMPTY");
}

#[test]
fn shrinking_finds_dead_instructions_and_components() {
    let mut function = parse(DIAMOND);
    let (mut live, reg) = (LiveIntervals::new(&function, Lanes::Whole), VReg::from_index(1));
    let last_use = instr(&function, "COPY %1");
    live.remove_instr(last_use);
    function.remove(last_use);
    let shrunk = live.shrink_to_uses(&mut function, reg);
    assert_eq!(shrunk.dead, [instr(&function, "dead %1:word = ADD %1")]);
    assert_eq!(live[reg].to_string(), "[80r,96r:1)[96r,96d:0) 0@96r 1@80r 2@x");
    assert_eq!(live[shrunk.split_off[0]].to_string(), "[32r,48r:0) 0@32r");
    assert!(function.body_text().contains("BNE %0, %2"));
}

#[test]
fn indexes_survive_any_number_of_insertions() {
    let mut function = parse(DIAMOND);
    let (mut live, reg) = (LiveIntervals::new(&function, Lanes::Whole), VReg::from_index(0));
    let call = instr(&function, "CALL");
    for count in 0..100 {
        let id = function.insert(
            Position::Before(call),
            Instr::new(Opcode::FAKE_USE),
            &[Operand::read(reg)],
        );
        let index = live.insert_instr(&function, id);
        assert!(count > 0 || index.to_string() == "104B");
        assert_eq!(live.indexes().instr_at(index), Some(id));
        live.recompute(&function, reg);
        assert_eq!(live[reg].range.segments()[0].end, index.at(InstrPosition::Register));
    }
    assert!(
        function.all_instrs().map(|id| live.indexes().of(id).unwrap()).is_sorted_by(|a, b| a < b)
    );
    let at_call = live.indexes().of(call).unwrap();
    assert_eq!(live[VReg::from_index(1)].range.value_at(at_call), Some(0));
}

#[test]
fn shrinking_changes_nothing_that_is_already_tight() {
    for seed in 0..40 {
        let mut function = parse(&generate(seed, 10));
        let mut live = LiveIntervals::new(&function, Lanes::Whole);
        for reg in function.vregs.iter() {
            let before = live[reg].clone();
            assert!(live.shrink_to_uses(&mut function, reg).split_off.is_empty());
            assert_eq!(live[reg], before, "seed {seed}");
        }
    }
}
