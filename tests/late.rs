//! The passes after allocation. Each file in `tests/late` has a snapshot of its verified result.

use std::fmt::Write;

use dagmir::Target;
use dagmir::mir::{BlockId, Function, Module, Operand, Stage};
use dagmir::pipeline::{Pass, Pipeline, processor};

fn parse(target: Target, text: &str) -> Vec<Function> {
    let mut functions = Module::parse(text, target.machine).unwrap().functions;
    let subtarget = processor(target, "", "").unwrap();
    functions.iter_mut().for_each(|function| function.set_subtarget(&subtarget));
    functions
}

fn finish(target: Target, function: Function) -> Result<Function, dagmir::Error> {
    let (mut pipeline, first) = (Pipeline::new(target), Pass::next_for(&function));
    pipeline.options.verify_each = true;
    Ok(pipeline.run(function, first..=Pass::LatePseudos, &())?.into_mir()?)
}

fn finish_one(target: Target, keys: &str, body: &str) -> Function {
    let text = format!("name: f\n{keys}\nbody: |\n  {}", body.replace('\n', "\n  "));
    finish(target, parse(target, &text).remove(0)).unwrap()
}

fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *state >> 32
}

#[test]
fn files() {
    insta::glob!("late/*.mir", |path| {
        let target = Target::named(path.file_stem().unwrap().to_str().unwrap()).unwrap();
        let functions = parse(target, &std::fs::read_to_string(path).unwrap());
        let outcomes = functions.into_iter().map(|function| match finish(target, function) {
            Ok(done) => {
                assert_eq!(done.stage(), Stage::Framed);
                let mut text = format!("@{}\n{}", done.name(), done.body_text());
                for table in &done.jump_tables.tables {
                    let numbers: Vec<_> = table.iter().map(|&block| done[block].number).collect();
                    writeln!(text, "jump table {numbers:?}").unwrap();
                }
                text
            }
            Err(error) => format!("error: {error}\n"),
        });
        insta::assert_snapshot!(outcomes.collect::<Vec<_>>().join("\n"));
    });
}

#[test]
fn objects_share_bytes_only_if_no_path_has_both_live() {
    let objects = (0..4).map(|id| format!("\n  - {{ id: {id}, size: 64, alignment: 8 }}"));
    let life = |id| format!("LIFETIME_START %stack.{id}\nSD $x0, %stack.{id}, 0");
    let [a, b, c, d] = [0, 1, 2, 3].map(life);
    // The last object is still live when the loop goes round.
    let body = format!(
        "bb.0:\n%0:gpr = ADDI $x0, 1
bb.1:\n{a}\nLIFETIME_END %stack.0\n{b}\n{c}\nLIFETIME_END %stack.1\nLIFETIME_END %stack.2\n{d}
BNE %0, $x0, %bb.1
bb.2:\nPseudoRET"
    );
    let keys = format!("stack:{}", objects.collect::<String>());
    let done = finish_one(dagmir::riscv64::target(), &keys, &body);
    let offsets: Vec<_> = done.stack_objects().iter().map(|object| object.offset).collect();
    assert_eq!(offsets, [-64, -64, -192, -128]);
}

/// Follows random branches through a function, and lists the numbers that it meets.
fn trace(function: &Function, mut seed: u64) -> Vec<i64> {
    use dagmir::x86_64::{CMP32ri, JCC_1, JMP_1, RET, RET64};
    let after = |block: BlockId| {
        let place = function.layout().iter().position(|&it| it == block).unwrap();
        function.layout()[place + 1]
    };
    let (mut block, mut met, mut is_equal) = (function.layout()[0], Vec::new(), false);
    'blocks: for _ in 0..2000 {
        for id in function.instrs(block) {
            let (opcode, operands) = (function[id].opcode, function.operands(id));
            if opcode == CMP32ri {
                is_equal = random(&mut seed).is_multiple_of(2);
                met.extend(operands[1].as_imm());
            } else if opcode == JMP_1
                || opcode == JCC_1 && is_equal == (operands[1] == Operand::Imm(4))
            {
                block = operands[0].as_block().unwrap();
                continue 'blocks;
            } else if opcode == RET || opcode == RET64 {
                break 'blocks;
            }
        }
        block = after(block);
    }
    met.truncate(40);
    met
}

fn random_flow(count: u64, seed: &mut u64) -> String {
    let mut text = String::from("name: f\nisSSA: false\nbody: |\n");
    for number in 0..count {
        let mut near = || (number + count - 3 + random(seed) % 9) % count;
        let (one, other) = (near(), near());
        let mark = format!("CMP32ri undef $edi, {number}, implicit-def $eflags\n    ");
        let branch = format!("{mark}JCC_1 %bb.{one}, 4, implicit $eflags");
        let code = match random(seed) % 8 {
            kind if kind == 0 || number + 1 == count => format!("{mark}RET 0"),
            1 => String::new(),
            2 => format!("JMP_1 %bb.{one}"),
            3 => format!("{mark}JMP_1 %bb.{one}"),
            4 | 5 => branch,
            _ => format!("{branch}\n    JMP_1 %bb.{other}"),
        };
        writeln!(text, "  bb.{number}:\n    {code}").unwrap();
    }
    text
}

#[test]
fn layout_keeps_every_path_and_no_jump_to_the_next_block() {
    let target = dagmir::x86_64::target();
    for mut seed in 0..400 {
        let text = random_flow(3 + seed % 40, &mut seed);
        let before = parse(target, &text).remove(0);
        let after = finish(target, before.clone()).unwrap();
        for path in 0..8 {
            assert_eq!(trace(&before, path), trace(&after, path), "{text}");
        }
        for pair in after.layout().windows(2) {
            let last = after[pair[0]].last().and_then(|id| after.operands(id).first()?.as_block());
            assert_ne!(last, Some(pair[1]), "{text}");
        }
    }
}

/// Numbers with runs, repeats and noise, in every position.
fn constants() -> impl Iterator<Item = u64> {
    let mut seed = 1;
    let edges = [0, 1, 2047, 2048, 0x7fff_f800, 0x7fff_ffff, 1 << 31, 0xffff_ffff, 1 << 63];
    let made = (0..1500).map(move |round| {
        let noise = random(&mut seed) << 32 | random(&mut seed);
        let run = u64::MAX >> (noise % 64);
        let repeated = (run & 0xff) * 0x0001_0001_0001_0001;
        [noise, run, noise & run, repeated, repeated ^ noise >> 48][round % 5]
            .rotate_left(noise as u32 >> 8)
    });
    edges.into_iter().chain(made).flat_map(|value| [value, !value])
}

/// What AArch64's three fields of a logical immediate stand for.
fn logical(fields: u64) -> u64 {
    let size = 1 << (fields >> 12 << 6 | !fields & 63).ilog2();
    let element = (2u64 << (fields & (size - 1))).wrapping_sub(1);
    let pattern = (0..64).step_by(size as usize).fold(0, |all, shift| all | element << shift);
    pattern.rotate_right((fields >> 6 & 63) as u32)
}

/// The values that the function's instructions give to `KILL`s, each with their number.
fn evaluate(function: &Function) -> Vec<(u64, usize)> {
    let (mut results, mut value, mut count) = (Vec::new(), 0u64, 0);
    for id in function.all_instrs() {
        let name = function.machine().opcode_name(function[id].opcode);
        let numbers: Vec<_> = function.operands(id).iter().filter_map(Operand::as_imm).collect();
        let [a, b] = [0, 1].map(|at| numbers.get(at).map_or(0, |&number| number as u64));
        value = match name {
            "KILL" => {
                results.push((value, std::mem::take(&mut count)));
                value = 0;
                continue;
            }
            "MOVZXi" | "MOVZWi" => a << b,
            "MOVNXi" => !(a << b),
            "MOVNWi" => !(a << b) & 0xffff_ffff,
            "MOVKXi" | "MOVKWi" => value & !(0xffff << b) | a << b,
            "ORRXri" => logical(a),
            "ORRWri" => logical(a) & 0xffff_ffff,
            "LUI" => (a << 12) as i32 as u64,
            "ADDI" => value.wrapping_add(a),
            "ADDIW" => value.wrapping_add(a) as i32 as u64,
            "SLLI" => value << a,
            "SRLI" => value >> a,
            _ => break,
        };
        assert!(!name.starts_with("ADDI") || (-2048..2048).contains(&(a as i64)));
        count += 1;
    }
    results
}

#[test]
fn constants_have_their_values_in_few_instructions() {
    let (aarch64, riscv64) = (dagmir::aarch64::target(), dagmir::riscv64::target());
    for (target, load, end, mask, shortest) in [
        (aarch64, "$x0 = MOVi64imm", "RET_ReallyLR", u64::MAX, [1, 1, 1, 2]),
        (aarch64, "$w0 = MOVi32imm", "RET_ReallyLR", 0xffff_ffff, [1, 1, 1, 2]),
        (riscv64, "$x10 = PseudoMovImm", "PseudoRET", u64::MAX, [2, 2, 6, 2]),
    ] {
        let known = [0xffff_ffff, 0x3ff0 << 48, 0x00ff_00ff_00ff_00ff, 0x1234_5678];
        let values: Vec<_> = known.into_iter().chain(constants()).map(|it| it & mask).collect();
        let loads = values.iter().map(|&value| format!("{load} {}\nKILL\n", value as i64));
        let body = format!("bb.0:\n{}{end}", loads.collect::<String>());
        let (found, counts): (Vec<_>, Vec<_>) =
            evaluate(&finish_one(target, "isSSA: false", &body)).into_iter().unzip();
        assert_eq!(found, values, "{load}");
        assert_eq!(counts[..4], shortest, "{load}");
    }
}

#[test]
fn a_frame_pointer_is_set_up_only_as_the_attribute_asks() {
    let target = dagmir::x86_64::target();
    let call = "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp\n    ";
    let has_pointer = |when: &str, code: &str| {
        let ir = format!("define void @f() \"frame-pointer\"=\"{when}\" {{\n  unreachable\n}}\n");
        let function =
            parse(target, &format!("name: f\nbody: |\n  bb.0:\n    {code}RET 0")).remove(0);
        let globals = dagmir::mir::text::ir_globals(&ir);
        let done = Pipeline::new(target).run(function, Pass::Pseudos..=Pass::Frame, &globals);
        done.unwrap().into_mir().unwrap().body_text().contains("def_cfa $rbp")
    };
    let found = ["none", "non-leaf", "all"].map(|when| ["", call].map(|it| has_pointer(when, it)));
    assert_eq!(found, [[false, false], [false, true], [true, true]]);
}

/// Each shape would take minutes if a pass went back over the block or the function for each part.
#[test]
fn long_functions_take_linear_time() {
    const COUNT: usize = 20_000;
    let target = dagmir::riscv64::target();
    let keys = "isSSA: false\nstack:\n  - { id: 0, size: 9000, alignment: 8 }
  - { id: 1, size: 900000, alignment: 8 }";
    let part = "early-clobber $x5, early-clobber $x6 = PseudoAtomicLoadNand64 $x0, $x0, 7
SD $x0, %stack.0, 0\nSD $x0, %stack.1, 0\n";
    let done = finish_one(target, keys, &format!("bb.0:\n{}PseudoRET", part.repeat(COUNT)));
    assert_eq!(done.layout().len(), 2 * COUNT + 3);

    let empty = (0..COUNT).map(|number| format!("bb.{number}:\nPseudoBR %bb.{}\n", number + 1));
    let body = format!("{}bb.{COUNT}:\nPseudoRET", empty.collect::<String>());
    assert_eq!(finish_one(target, "isSSA: false", &body).layout().len(), 2);
}

/// Every loop would pass on the exits of all that are inside it.
#[test]
fn a_deep_nest_with_an_exit_at_each_level_takes_linear_time() {
    const DEPTH: usize = 100_000;
    let mut body = "bb.0:\n".to_owned();
    for level in 1..=DEPTH {
        writeln!(body, "bb.{level}:\nBEQ $x0, $x0, %bb.{}", 2 * DEPTH + level).unwrap();
    }
    for level in (1..=DEPTH).rev() {
        writeln!(body, "bb.{}:\nBEQ $x0, $x0, %bb.{level}", DEPTH + level).unwrap();
    }
    (1..=DEPTH).for_each(|level| writeln!(body, "bb.{}:\nPseudoRET", 2 * DEPTH + level).unwrap());
    let done = finish_one(dagmir::riscv64::target(), "isSSA: false", body.trim_end());
    assert_eq!(done.layout().len(), 3 * DEPTH + 1);
}

/// The labels of such a function are quoted too, and must not each be searched for.
#[test]
fn many_addresses_in_a_function_with_a_quoted_name_take_linear_time() {
    const COUNT: usize = 100_000;
    let target = dagmir::riscv64::target();
    let address = |at| format!("    %{at}:gpr = PseudoLLA &g\n    SD $x0, %{at}, 0\n");
    let body = String::from_iter((0..COUNT).map(address));
    let text = format!("name: f g\nbody: |\n  bb.0:\n{body}    PseudoRET");
    let function = parse(target, &text).remove(0);
    let done = Pipeline::new(target).run(function, Pass::Pseudos..=Pass::Encode, &()).unwrap();
    assert_eq!(done.into_code().unwrap().relocations.len(), 2 * COUNT);
}

#[test]
fn only_a_function_with_no_frame_has_its_return_copied() {
    let returns = |register: &str| {
        let body = format!(
            "bb.0:\n  successors: %bb.1, %bb.2\n  liveins: $edi\n  \
             TEST32rr $edi, $edi, implicit-def $eflags\n  JCC_1 %bb.2, 4, implicit $eflags\n\
             bb.1:\n  successors: %bb.3\n  ${register} = MOV32ri 1\n  JMP_1 %bb.3\n\
             bb.2:\n  successors: %bb.3\n  ${register} = MOV32ri 2\n\
             bb.3:\n  liveins: ${register}\n  RET 0, ${register}"
        );
        let done = finish_one(dagmir::x86_64::target(), "tracksRegLiveness: true", &body);
        ["RET64", "JMP_1"].map(|opcode| done.body_text().to_string().matches(opcode).count())
    };
    assert_eq!(returns("eax"), [2, 0]);
    assert_eq!(returns("ebx"), [1, 1]);
}

#[test]
fn flags_that_a_call_frame_leaves_are_undefined_and_not_missing() {
    let body = "bb.0:
  ADJCALLSTACKDOWN64 0, 0, 0, implicit-def $rsp, implicit-def dead $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp
  CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp
  ADJCALLSTACKUP64 0, 0, implicit-def $rsp, implicit-def $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp
  $al = SETCCr 4, implicit $eflags
  RET 0, $al";
    let done = finish_one(dagmir::x86_64::target(), "tracksRegLiveness: true", body);
    assert_eq!(done.body_text().to_string().matches("$eflags = IMPLICIT_DEF").count(), 1);
}

#[test]
fn a_return_is_not_copied_to_a_block_that_goes_on_after_its_jump() {
    let body = "bb.0:\n  successors: %bb.2\n  JMP_1 %bb.2\n  RET 0\nbb.2:\n  $eax = MOV32ri 1\n  RET 0, $eax";
    let done = finish_one(dagmir::x86_64::target(), "tracksRegLiveness: true", body);
    assert!(done.body_text().to_string().contains("JMP_1"), "{}", done.body_text());
}

#[test]
fn a_block_whose_address_is_taken_must_be_marked() {
    let target = dagmir::x86_64::target();
    let finish = |flag| {
        let text = format!(
            "name: f\nbody: |\n  bb.0:\n    successors: %bb.1
    $rax = LEA64r $rip, 1, $noreg, %bb.1, $noreg
    JMP64r $rax
  bb.1{flag}:
  bb.2:
    RET 0"
        );
        let function = parse(target, &text).remove(0);
        Pipeline::new(target).run(function, Pass::Layout..=Pass::Encode, &()).map(drop)
    };
    finish(" (machine-block-address-taken)").unwrap();
    let error = finish("").unwrap_err().to_string();
    assert!(error.contains("is not `machine-block-address-taken`"), "{error}");
}
