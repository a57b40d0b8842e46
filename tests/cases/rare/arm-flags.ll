; ARM's optional flag defs, and its block copies.
; llc: armv7-linux-gnueabihf
; llc: thumbv7-linux-gnueabihf
; llc: thumbv6m-none-eabi
; llc: thumbv8m.base-none-eabi
; llc: thumbv8.1m.main-none-eabihf -mattr=+mve.fp
define i128 @carries(i128 %a, i128 %b) {
  %sum = add i128 %a, %b
  %more = add i128 %sum, 3
  %shifted = shl i128 %b, 2
  %difference = sub i128 %shifted, %more
  %negated = sub i128 200, %difference
  %mixed = xor i128 %negated, %a
  %result = sub i128 0, %mixed
  ret i128 %result
}

define i32 @compares(i64 %a, i64 %b, i32 %c) {
  %less = icmp slt i64 %a, %b
  %far = add i64 %a, 250
  %low = icmp ult i64 %far, 77
  %both = and i1 %less, %low
  %bits = and i32 %c, 1023
  %none = icmp eq i32 %bits, 0
  %flag = zext i1 %none to i32
  %result = select i1 %both, i32 %c, i32 %flag
  ret i32 %result
}

define void @copies(ptr align 4 %to, ptr align 4 %from) {
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %from, i32 62, i1 false)
  ret void
}

define i64 @exclusive(ptr %cell, i64 %a) {
  %pair = cmpxchg ptr %cell, i64 %a, i64 1 seq_cst seq_cst
  %old = extractvalue { i64, i1 } %pair, 0
  ret i64 %old
}
