; Instructions of particular AMDGPU processors that are adjusted after selection.
; llc: amdgcn-amd-amdpal -mcpu=gfx90a
define amdgpu_ps <4 x float> @image(<8 x i32> inreg %image, i32 %x) #0 {
  %next = add i32 %x, 1
  %texel = call <4 x float> @llvm.amdgcn.image.load.1d.v4f32.i32(i32 15, i32 %next, <8 x i32> %image, i32 0, i32 0)
  ret <4 x float> %texel
}

define amdgpu_ps <4 x float> @product(float inreg %a, float inreg %b, <4 x float> %sum) #0 {
  %first = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %a, float %b, <4 x float> splat (float 1.0), i32 0, i32 0, i32 0)
  %second = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %a, float 1.5, <4 x float> %first, i32 0, i32 0, i32 0)
  ret <4 x float> %second
}

define amdgpu_ps <4 x float> @scaled(<8 x i32> %a, <8 x i32> %b, <4 x float> %sum, i32 inreg %left, i32 inreg %right) #1 {
  %first = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, <4 x float> %sum, i32 0, i32 0, i32 0, i32 %left, i32 0, i32 %right)
  %second = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, <4 x float> %first, i32 0, i32 0, i32 0, i32 1000, i32 0, i32 2)
  ret <4 x float> %second
}

define amdgpu_ps float @permutes(float %a, i32 %low, i32 inreg %high) #2 {
  %first = call float @llvm.amdgcn.permlane16.f32(float %a, float %a, i32 %low, i32 %high, i1 false, i1 false)
  %second = call float @llvm.amdgcn.permlanex16.f32(float %a, float %first, i32 1234567, i32 7654321, i1 false, i1 false)
  ret float %second
}

attributes #0 = { "target-cpu"="gfx90a" }
attributes #1 = { "target-cpu"="gfx950" }
attributes #2 = { "target-cpu"="gfx1030" }
