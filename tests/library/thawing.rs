//! Files that are thawed to be selected mean what they did.

use dagmir::pipeline::{Pass, Pipeline};
use dagmir::x86_64;

fn emitted(body: &str) -> String {
    let mut pipeline = Pipeline::new(x86_64::target());
    pipeline.options.verify_each = true;
    let done = pipeline.run(crate::parse("x86_64", body), Pass::Lower..=Pass::Emit, &());
    done.unwrap().into_mir().unwrap().canonical_text()
}

#[test]
fn a_mir_line_stays_between_its_dags_and_no_load_is_folded_past_it() {
    insta::assert_snapshot!(emitted(
        "registers %p:gr64, %v:gr32, %w:gr32
        bb.0:
          liveins: $rdi
          t0: i64, ch = CopyFromReg $rdi
          t1: i32, ch = G_LOAD t0, t0:1 :: (load (s32))
          t2: ch = CopyToReg %p, t0
          t3: ch = CopyToReg %v, t1
          mir MOV32mi %p, 1, $noreg, 0, $noreg, 7
          mir %w = MOV32ri 5
          t0: i32 = CopyFromReg %v
          t1: i32 = CopyFromReg %w
          t2: i32 = G_ADD t1, t0
          t3: ch, glue = CopyToReg $eax, t2
          t4: ch = RET 0, $eax, t3, t3:1"
    ));
}

#[test]
fn a_split_lands_between_the_dags_of_the_block_that_it_fills() {
    insta::assert_snapshot!(emitted(
        "registers %x:gr32
        bb.0:
          successors: %bb.1, %bb.2
          liveins: $edi
          t0: i32, ch = CopyFromReg $edi
          t1: i32 = G_MUL t0, t0
          t2: ch = CopyToReg %x, t1
          t3: ch, glue = CopyToReg $eax, t1, t2
          t4: ch = RET 0, $eax, t3, t3:1
        bb.1:
          t0: ch = LFENCE
          continue %bb.0
          split %bb.1
          t0: i32 = CopyFromReg %x
          t1: i32 = TEST32rr t0, t0
          t2: ch, glue = CopyToReg $eflags, t1
          t3: ch = JCC_1 %bb.2, 4, t2, t2:1
        bb.2:
          t0: ch = TRAP"
    ));
}

#[test]
fn a_phi_takes_the_register_that_its_file_names() {
    let text = emitted(
        "registers %narrow:gr32_abcd, %wide:gr32, %joined:gr32
        bb.0:
          successors: %bb.1
          liveins: $edi
          t0: i32, ch = CopyFromReg $edi
          t1: i32 = G_MUL t0, t0
          t2: ch = CopyToReg %narrow, t1
          t3: ch = CopyToReg %wide, t1
        bb.1:
          %joined = PHI %wide, %bb.0
          t0: i32 = CopyFromReg %joined
          t1: ch, glue = CopyToReg $eax, t0
          t2: ch = RET 0, $eax, t1, t1:1",
    );
    assert!(text.contains("%joined:gr32 = PHI %wide, %bb.0"), "{text}");
}
