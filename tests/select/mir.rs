use dagmir::riscv64;

use crate::{built_in, select_mir};

fn select(body: &str) -> String {
    let body = body.replace("\n        ", "\n  ");
    let source = format!("---\nname: f\ntracksRegLiveness: true\nbody: |{body}\n...\n");
    select_mir(&mut built_in(riscv64::target()), riscv64::target(), &source)
}

#[test]
fn a_loop_loses_what_is_folded_renamed_or_unused() {
    insta::assert_snapshot!(select(
        "
        bb.0:
          liveins: $x10
          %0:gprb(p0) = COPY $x10
          %1:gprb(s64) = G_CONSTANT i64 8
          %2:gprb(s32) = G_TRUNC %1(s64)
        bb.1:
          %3:gprb(s32) = G_PHI %2(s32), %bb.0, %8(s32), %bb.1
          %unused:gprb(s32) = G_PHI %2(s32), %bb.0, %unused(s32), %bb.1
          %4:gprb(p0) = G_PTR_ADD %0, %1(s64)
          %5:gprb(s64) = G_LOAD %4(p0) :: (load (s64))
          %dead:gprb(s64) = G_LOAD %4(p0) :: (load (s64))
          %kept:gprb(s64) = G_LOAD %4(p0) :: (volatile load (s64))
          DBG_VALUE %4(p0), $noreg, !1, !DIExpression(), debug-location !2
          %6:gprb(s64) = G_ANYEXT %3(s32)
          %7:gprb(s64) = nsw G_ADD %5, %6
          %8:gprb(s32) = G_TRUNC %7(s64)
          DBG_VALUE %8(s32), $noreg, !1, !DIExpression(), debug-location !2
          %9:gprb(s64) = G_ICMP intpred(sgt), %7(s64), %1
          G_BRCOND %9(s64), %bb.1
        bb.2:
          %10:gprtc(p0) = G_INTTOPTR %7(s64)
          PseudoTAILIndirect %10(p0), implicit $x2"
    ));
}

#[test]
fn what_cannot_be_selected_is_explained_and_changes_nothing() {
    let start =
        "\n        bb.0:\n          liveins: $x10\n          %0:gprb(p0) = COPY $x10\n          ";
    let all = [
        "%1:gprb(s64) = G_SEXTLOAD %0(p0) :: (load seq_cst (s32))",
        "%1:gprb(s64) = G_LOAD %0(p0) :: (load (s24))",
        "%1:gprb(s64) = G_BITREVERSE %0",
        "%1:gprb(s32) = G_LOAD %0(p0) :: (load (s64))",
        "%1:gprb(s32) = G_ZEXT %0(p0)",
        "%1:gprb(s64) = G_ADD %0",
        "%1:gprb(s32) = G_ADD %0, %0",
        "%1:gprb(s64) = G_ADD %0, $x10",
        "%1:gprb(s8) = G_CONSTANT i32 300",
        "%1:gprb(s64) = G_FREEZE %1",
        "%0:gprb(p0) = G_FREEZE %0\n          %1:gprb(p0) = COPY %0",
        "%1:vrb(s64) = COPY %0",
    ];
    let all = all.map(|line| {
        select(&format!("{start}{line}\n          $x10 = COPY %1\n          PseudoRET"))
    });
    insta::assert_snapshot!(all.join("\n"));
}
