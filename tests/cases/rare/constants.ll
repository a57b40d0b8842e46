; Constants that share a pool entry, jump tables and bit tests.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf
; llc: x86_64-linux-gnu -mattr=+avx2 -relocation-model=pic
; llc: aarch64-linux-gnu -code-model=large
; llc: armv6-linux-gnueabihf -relocation-model=pic
; llc: thumbv6m-none-eabi -relocation-model=ropi-rwpi
; llc: riscv64-linux-gnu -mattr=+v -code-model=large
@global = external global i32
@text = private unnamed_addr constant [4 x i8] c"abc\00"
declare void @use(ptr, ptr)

define void @same_bytes(ptr %to) {
  store volatile <4 x float> <float 1.0, float 2.0, float 3.0, float 4.0>, ptr %to
  store volatile <4 x i32> <i32 1065353216, i32 undef, i32 1077936128, i32 1082130432>, ptr %to
  store volatile <4 x i32> <i32 1065353216, i32 1073741824, i32 1077936128, i32 1082130432>, ptr %to
  store volatile <2 x i64> <i64 4611686019492741120, i64 4647714816524288000>, ptr %to
  store volatile fp128 0xL400000003F8000004080000040400000, ptr %to
  %old = load volatile double, ptr %to
  %new = fadd double %old, 0x3FB999999999999A
  store volatile double %new, ptr %to
  store volatile i64 4591870180066957722, ptr %to
  store volatile i128 -170141183460469231731687303715884105727, ptr %to
  call void @use(ptr @global, ptr @text)
  call void @use(ptr @text, ptr @global)
  ret void
}

define i32 @switches(i32 %a) {
entry:
  switch i32 %a, label %rest [
    i32 0, label %one  i32 1, label %two  i32 2, label %three  i32 3, label %four  i32 4, label %done
    i32 100, label %one  i32 103, label %one  i32 109, label %one  i32 111, label %two  i32 120, label %two
    i32 5000, label %done
  ]
one:
  store volatile i32 1, ptr @global
  br label %done
two:
  store volatile i32 2, ptr @global
  br label %done
three:
  ret i32 3
four:
  store volatile i32 4, ptr @global
  br label %two
rest:
  unreachable
done:
  %result = phi i32 [ 1, %one ], [ %a, %two ], [ 9, %entry ], [ 9, %entry ]
  ret i32 %result
}
