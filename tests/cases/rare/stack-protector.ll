; A protector's check goes between a block's body and its return or tail call.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf
; llc: x86_64-apple-macosx
; llc: arm64-apple-ios
; llc: x86_64-pc-windows-msvc
; llc: thumbv6m-none-eabi
declare i32 @fill(ptr)
declare i32 @many(i64, i64, i64, i64, i64, i64, i64, i64, i64)
declare { i64, i64 } @pair()

define i32 @two_exits(i32 %a) sspreq {
  %buffer = alloca [64 x i8]
  %n = call i32 @fill(ptr %buffer)
  %is = icmp eq i32 %n, %a
  br i1 %is, label %early, label %late
early:
  ret i32 poison
late:
  %sum = add i32 %n, %a
  ret i32 %sum
}

define i32 @tail(ptr %p) sspreq {
  %buffer = alloca [64 x i8]
  call i32 @fill(ptr %buffer)
  %r = tail call i32 @fill(ptr %p)
  ret i32 %r
}

define i32 @tail_with_frame(i64 %a, i64, i64, i64, i64, i64, i64, i64, i64 %i) sspreq {
  %r = tail call i32 @many(i64 %i, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 %a)
  ret i32 %r
}

define { i64, i64 } @forwards() sspreq {
  %r = call { i64, i64 } @pair()
  ret { i64, i64 } %r
}

define void @empty() sspreq {
  ret void
}
