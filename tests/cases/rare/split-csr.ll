; A fast accessor keeps its callee-saved registers in virtual ones.
; llc: x86_64-apple-macosx
; llc: arm64-apple-ios
; llc: armv7k-apple-watchos
@ready = internal thread_local global i1 false
declare void @construct(i32)

define cxx_fast_tlscc ptr @accessor(i32 %argument) nounwind {
  %is = load i1, ptr @ready
  br i1 %is, label %fast, label %slow
fast:
  ret ptr @ready
slow:
  call void @construct(i32 %argument)
  ret ptr null
}
