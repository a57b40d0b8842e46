; Calls and inline assembly may change the rounding mode.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf
; llc: riscv64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+v
; llc: x86_64-linux-gnu -mattr=+avx512f
; llc: amdgcn-amd-amdhsa -mcpu=gfx900
declare void @change_mode(i32)

define double @rounded(double %a, double %b, ptr %to) strictfp {
  call void @change_mode(i32 1) strictfp
  %sum = call double @llvm.experimental.constrained.fadd.f64(double %a, double %b, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void asm sideeffect "", ""() strictfp, !srcloc !{i64 12}
  %product = call double @llvm.experimental.constrained.fmul.f64(double %sum, double %b, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %mode = call i32 @llvm.get.rounding() strictfp
  store i32 %mode, ptr %to
  ret double %product
}

define <4 x float> @lanes(<4 x float> %a) strictfp {
  %sum = call <4 x float> @llvm.experimental.constrained.fadd.v4f32(<4 x float> %a, <4 x float> %a, metadata !"round.dynamic", metadata !"fpexcept.maytrap") strictfp
  tail call void @change_mode(i32 0) strictfp
  ret <4 x float> %sum
}
