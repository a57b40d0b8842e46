; What passes from a call's node to its instruction.
; llc: x86_64-linux-gnu -emit-call-site-info
; llc: x86_64-linux-gnu -call-graph-section
; llc: x86_64-pc-windows-msvc
; llc: aarch64-linux-gnu -emit-call-site-info -call-graph-section
; llc: riscv64-linux-gnu -mattr=+a -emit-call-site-info -call-graph-section
; llc: thumbv7-linux-gnueabihf -emit-call-site-info
declare ptr @allocate(i32, i32)
declare void @plain()

define ptr @calls(ptr %callee, i32 %a) {
  %memory = call ptr @allocate(i32 %a, i32 8), !heapallocsite !2
  call void @plain() nomerge
  call void %callee(ptr %memory) ["kcfi"(i32 305419896)]
  call void %callee(ptr null), !callee_type !{!3}
  call void undef() nomerge
  call void @plain(), !pcsections !{!"calls"}
  %again = tail call ptr @allocate(i32 0, i32 %a) nomerge
  ret ptr %again
}

define i32 @atomics(ptr %cell, i1 %which) {
  %old = atomicrmw xchg ptr %cell, i32 1 seq_cst, !pcsections !{!"atomics"}, !mmra !{!"as", !"local"}
  store atomic i32 undef, ptr %cell release, align 4, !mmra !{!"as", !"global"}
  %seen = load volatile i32, ptr %cell, !pcsections !{!"loads"}, !range !{i32 0, i32 9}, !nontemporal !{i32 1}
  %chosen = select i1 %which, i32 %old, i32 %seen, !unpredictable !{}
  ret i32 %chosen
}

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"kcfi", i32 1}
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !{i64 0, !"_ZTSFvPvE.generalized"}
