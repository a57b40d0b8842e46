; A GPU's kernels and shaders: live-in registers with types, and scratch memory.
; llc: amdgcn-amd-amdhsa -mcpu=gfx900
; llc: amdgcn-amd-amdhsa -mcpu=gfx942
; llc: amdgcn-amd-amdpal -mcpu=gfx1030
; llc: amdgcn-mesa-mesa3d -mcpu=gfx1200
; llc: amdgcn -mcpu=tahiti
define amdgpu_kernel void @stores_its_lane(ptr addrspace(1) %to, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = add i32 %lane, %n
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @has_scratch(i32 %at) {
  %cells = alloca [64 x i32], addrspace(5)
  %cell = getelementptr i32, ptr addrspace(5) %cells, i32 %at
  store volatile i32 1, ptr addrspace(5) %cell
  ret void
}

declare void @callee(<32 x i32>, i32)

define amdgpu_kernel void @passes_on_the_stack() {
  call void @callee(<32 x i32> zeroinitializer, i32 1)
  ret void
}
