; Nodes that stand for no code: probes, labels, lifetimes, fences and fake uses.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf -pre-RA-sched=source
declare void @use(ptr)

define float @marked(float %a, i32 %b) {
  %slot = alloca i64
  call void @llvm.pseudoprobe(i64 -4242424242424242424, i64 1, i32 0, i64 -1)
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @use(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.pseudoprobe(i64 77, i64 2, i32 2, i64 -1)
  call void @llvm.codeview.annotation(metadata !{!"note"})
  fence syncscope("singlethread") seq_cst
  %kept = call float @llvm.arithmetic.fence.f32(float %a)
  call void (...) @llvm.fake.use(i32 %b)
  call void @llvm.reloc.none(metadata !"symbol")
  %frozen = freeze float %kept
  ret float %frozen
}

define i32 @"odd name"(i1 %"which one") {
entry:
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  %to = select i1 %"which one", ptr blockaddress(@"odd name", %left), ptr blockaddress(@"odd name", %0)
  indirectbr ptr %to, [label %left, label %0]
left:
  ret i32 1
0:
  call void @llvm.trap()
  unreachable
}
