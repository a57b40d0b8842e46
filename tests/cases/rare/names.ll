; Names that LLVM writes bare or not at all, under triples that are only an architecture.
; llc: x86_64
; llc: arm64
; llc: armv7
; llc: thumb
define i32 @0() {
  ret i32 1
}

define i32 @1() "target-cpu"="generic" {
  ret i32 2
}

declare void @takes(ptr)

define void @odd(i1 %again) {
"line 3, column 9":
  %"a, b" = alloca i32
  %"größe (alt)" = alloca i64
  call void @takes(ptr %"a, b")
  br i1 %again, label %"then (twice)", label %"ende: ü; #"
"then (twice)":
  call void @takes(ptr %"größe (alt)")
  call void @takes(ptr blockaddress(@odd, %"ende: ü; #"))
  br label %"ende: ü; #"
"ende: ü; #":
  ret void
}

; By the time that @later is selected, the block is gone.
define ptr @earlier() {
  ret ptr blockaddress(@later, %unreached)
}

define void @later() {
  ret void
unreached:
  ret void
}
