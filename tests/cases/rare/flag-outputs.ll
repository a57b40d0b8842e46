; Inline assembly whose outputs are conditions, with and without a clobber of the flags.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
define i32 @two_conditions(i64 %a) {
  %both = call { i32, i32 } asm "", "={@ccge},={@ccne},r"(i64 %a)
  %first = extractvalue { i32, i32 } %both, 0
  %second = extractvalue { i32, i32 } %both, 1
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i32 @clobbers(i64 %a) {
  %condition = call i32 asm "", "={@ccne},r,~{flags},~{cc}"(i64 %a)
  ret i32 %condition
}

define i32 @jumps() {
  %condition = callbr i32 asm "", "={@ccne},!i"() to label %next [label %taken]
next:
  ret i32 %condition
taken:
  ret i32 %condition
}
