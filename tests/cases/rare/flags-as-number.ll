; Inline assembly that takes the flags for a number.
; llc: x86_64-linux-gnu
define i32 @changes(i32 %flags) {
  %changed = call i32 asm "", "={eflags},0"(i32 %flags)
  ret i32 %changed
}
