; AMDGPU's limits on the scalar registers and literals that one instruction reads.
; llc: amdgcn-amd-amdpal -mcpu=tahiti
; llc: amdgcn-amd-amdpal -mcpu=fiji
; llc: amdgcn-amd-amdpal -mcpu=gfx900
; llc: amdgcn-amd-amdpal -mcpu=gfx90a
; llc: amdgcn-amd-amdpal -mcpu=gfx950
; llc: amdgcn-amd-amdpal -mcpu=gfx1030
; llc: amdgcn-amd-amdpal -mcpu=gfx1100
; llc: amdgcn-amd-amdpal -mcpu=gfx1200
; llc: amdgcn-amd-amdpal -mcpu=gfx1250
; llc: amdgcn-amd-amdpal -mcpu=gfx1100 -mattr=+real-true16,+wavefrontsize64
; llc: amdgcn-amd-amdpal -mcpu=gfx1200 -mattr=+real-true16
define amdgpu_gfx half @fused_f16(half inreg %a, half inreg %b, half inreg %c, half %v) {
  %three = call half @llvm.fma.f16(half %a, half %b, half %c)
  %twice = call half @llvm.fma.f16(half %a, half %b, half %b)
  %literal = call half @llvm.fma.f16(half %a, half 0xH4248, half %v)
  %inline = call half @llvm.fma.f16(half %literal, half 0xH3118, half %c)
  %result = call half @llvm.fma.f16(half %three, half %twice, half %inline)
  ret half %result
}

define amdgpu_gfx float @fused_f32(float inreg %a, float inreg %b, float inreg %c, float %v) {
  %three = call float @llvm.fma.f32(float %a, float %b, float %c)
  %twice = call float @llvm.fma.f32(float %a, float %b, float %b)
  %literal = call float @llvm.fma.f32(float %a, float 1.25, float %v)
  %inline = call float @llvm.fma.f32(float %literal, float 0x3FC45F3060000000, float %c)
  %result = call float @llvm.fma.f32(float %three, float %twice, float %inline)
  ret float %result
}

define amdgpu_gfx double @fused_f64(double inreg %a, double inreg %b, double inreg %c, double %v) {
  %three = call double @llvm.fma.f64(double %a, double %b, double %c)
  %twice = call double @llvm.fma.f64(double %a, double %b, double %b)
  %literal = call double @llvm.fma.f64(double %a, double 1.25, double %v)
  %inline = call double @llvm.fma.f64(double %literal, double 0x3FC45F306DC9C882, double %c)
  %result = call double @llvm.fma.f64(double %three, double %twice, double %inline)
  ret double %result
}

define amdgpu_gfx <2 x half> @fused_v2f16(<2 x half> inreg %a, <2 x half> inreg %b, <2 x half> inreg %c, <2 x half> %v) {
  %three = call <2 x half> @llvm.fma.v2f16(<2 x half> %a, <2 x half> %b, <2 x half> %c)
  %twice = call <2 x half> @llvm.fma.v2f16(<2 x half> %a, <2 x half> %b, <2 x half> %b)
  %literal = call <2 x half> @llvm.fma.v2f16(<2 x half> %a, <2 x half> splat (half 0xH4248), <2 x half> %v)
  %inline = call <2 x half> @llvm.fma.v2f16(<2 x half> %literal, <2 x half> splat (half 0xH3C00), <2 x half> %c)
  %result = call <2 x half> @llvm.fma.v2f16(<2 x half> %three, <2 x half> %twice, <2 x half> %inline)
  ret <2 x half> %result
}

define amdgpu_gfx <2 x float> @fused_v2f32(<2 x float> inreg %a, <2 x float> inreg %b, <2 x float> inreg %c, <2 x float> %v) {
  %three = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %b, <2 x float> %c)
  %twice = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %b, <2 x float> %b)
  %literal = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> <float 1.25, float 2.0>, <2 x float> %v)
  %inline = call <2 x float> @llvm.fma.v2f32(<2 x float> %literal, <2 x float> splat (float 4.0), <2 x float> %c)
  %result = call <2 x float> @llvm.fma.v2f32(<2 x float> %three, <2 x float> %twice, <2 x float> %inline)
  ret <2 x float> %result
}

define amdgpu_gfx i64 @integers(i32 inreg %a, i32 inreg %b, i64 inreg %wide, i32 %v, i1 %which) {
  %chosen = select i1 %which, i32 %a, i32 %b
  %field = call i32 @llvm.amdgcn.ubfe.i32(i32 %a, i32 %b, i32 %chosen)
  %funnel = call i32 @llvm.fshr.i32(i32 %a, i32 123456, i32 %field)
  %bytes = call i32 @llvm.amdgcn.alignbyte(i32 %a, i32 %b, i32 1000)
  %sum = add i32 %funnel, %bytes
  %amount = zext i32 %sum to i64
  %shifted = shl i64 %wide, %amount
  %back = ashr i64 81985529216486895, %shifted
  %long = zext i32 %v to i64
  %factor = zext i32 %a to i64
  %product = mul i64 %long, %factor
  %total = add i64 %product, %wide
  %result = xor i64 %total, %back
  ret i64 %result
}

define amdgpu_gfx float @divides(float inreg %a, float inreg %b, i1 %which) {
  %quotient = fdiv float %a, %b
  %scaled = call float @llvm.amdgcn.div.fmas.f32(float %a, float %b, float %quotient, i1 %which)
  ret float %scaled
}
