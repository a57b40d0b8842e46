; Statepoints with pointers in registers and in memory, and patch points of each kind.
; llc: x86_64-linux-gnu
; llc: x86_64-linux-gnu -max-registers-for-gc-values=4 -use-registers-for-deopt-values
; llc: aarch64-linux-gnu -max-registers-for-gc-values=2
; llc: riscv64-linux-gnu -max-registers-for-gc-values=4
declare i64 @callee(i64)
declare i32 @personality(...)

define ptr addrspace(1) @relocates(ptr addrspace(1) %a, ptr addrspace(1) %b, i64 %n, i1 %which) gc "statepoint-example" {
  %slot = alloca i64
  %inside = getelementptr i8, ptr addrspace(1) %a, i64 %n
  %token = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, ptr elementtype(i64 (i64)) @callee, i32 1, i32 0, i64 %n, i32 0, i32 0) ["deopt"(i64 %n, i32 -5, i64 123456789012, ptr %slot), "gc-live"(ptr addrspace(1) %a, ptr addrspace(1) %inside, ptr addrspace(1) %b, ptr addrspace(1) null, ptr addrspace(1) undef)]
  %result = call i64 @llvm.experimental.gc.result.i64(token %token)
  %near = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 1)
  %nothing = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 4, i32 4)
  store i64 %result, ptr addrspace(1) %near
  br i1 %which, label %far, label %none
far:
  %later = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 2, i32 2)
  ret ptr addrspace(1) %later
none:
  ret ptr addrspace(1) %nothing
}

define ptr addrspace(1) @unwinds(ptr addrspace(1) %a) gc "statepoint-example" personality ptr @personality {
  %token = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 2, i32 0, ptr elementtype(i64 (i64)) @callee, i32 1, i32 0, i64 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %a)] to label %normal unwind label %pad
normal:
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 0)
  ret ptr addrspace(1) %moved
pad:
  %landed = landingpad token cleanup
  %saved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %landed, i32 0, i32 0)
  ret ptr addrspace(1) %saved
}

define i64 @patches(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  %any = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 3, i32 32, ptr null, i32 2, i64 %sum, i64 %b, i64 %a)
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 4, i32 32, ptr inttoptr (i64 4096 to ptr), i32 1, i64 %any, i64 -1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 5, i32 32, ptr null, i32 0)
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 6, i32 8, i64 undef, i64 %any)
  ret i64 %any
}
