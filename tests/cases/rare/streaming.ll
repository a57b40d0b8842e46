; AArch64's streaming mode, its matrix, and scalable vectors of a known length.
; llc: aarch64-linux-gnu -mattr=+sme2,+sve2
; llc: aarch64-linux-gnu -mattr=+sme2,+sve2 -aarch64-new-sme-abi=false
declare i64 @streaming(i64, double) "aarch64_pstate_sm_enabled"
declare double @plain(ptr)

define i64 @enters(i64 %a, <vscale x 4 x i32> %vector) {
  %slot = alloca <vscale x 4 x i32>
  store <vscale x 4 x i32> %vector, ptr %slot
  %real = call double @plain(ptr %slot)
  %result = call i64 @streaming(i64 %a, double %real)
  ret i64 %result
}

define double @leaves(ptr %p) "aarch64_pstate_sm_compatible" {
  %slot = alloca <vscale x 16 x i1>
  %real = call double @plain(ptr %slot)
  ret double %real
}

define double @inside(double %a) "aarch64_pstate_sm_body" {
  %sum = fadd double %a, 1.0
  ret double %sum
}

define <vscale x 4 x float> @matrix(<vscale x 4 x i1> %on, <vscale x 4 x float> %a, ptr %p, i32 %row) "aarch64_pstate_sm_enabled" "aarch64_inout_za" {
  call void @llvm.aarch64.sme.mopa.nxv4f32(i32 0, <vscale x 4 x i1> %on, <vscale x 4 x i1> %on, <vscale x 4 x float> %a, <vscale x 4 x float> %a)
  call double @plain(ptr %p)
  %rows = call { <vscale x 4 x float>, <vscale x 4 x float> } @llvm.aarch64.sme.read.hor.vg2.nxv4f32(i32 1, i32 %row)
  %second = extractvalue { <vscale x 4 x float>, <vscale x 4 x float> } %rows, 1
  call void @llvm.aarch64.sme.fmla.vg1x2.nxv4f32(i32 %row, <vscale x 4 x float> %second, <vscale x 4 x float> %a, <vscale x 4 x float> undef, <vscale x 4 x float> %a)
  ret <vscale x 4 x float> %second
}

define void @fixed_length(ptr %p, i1 %again) vscale_range(4, 4) {
entry:
  %start = load <16 x float>, ptr %p
  br label %loop
loop:
  %value = phi <16 x float> [ %start, %entry ], [ %sum, %loop ]
  %sum = fadd <16 x float> %value, %start
  br i1 %again, label %loop, label %done
done:
  store <16 x float> %sum, ptr %p
  ret void
}
