; Inline assembly with every kind of operand, and assembly that jumps.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf
; llc: thumbv6m-none-eabi
@global = external global i32
declare void @function()

define i32 @operands(i32 %a, ptr %p, i64 %wide) {
  %pair = call { i32, i32 } asm sideeffect alignstack "# \22$0\22\0A", "=&r,=r,0,r,r,*m,i,i,~{memory}"(i32 %a, i32 undef, i32 %a, ptr elementtype(i32) %p, i32 -3, i1 true), !srcloc !{i64 1}
  %first = extractvalue { i32, i32 } %pair, 0
  %tied = call i64 asm "", "=r,0"(i64 %wide)
  store i64 %tied, ptr %p
  call void asm sideeffect "", "=*m,X"(ptr elementtype(i32) @global, ptr @function)
  ret i32 %first
}

define i32 @jumps(i32 %a) {
entry:
  %out = callbr i32 asm "", "=r,0,!i,!i"(i32 %a) to label %next [label %taken, label %join]
next:
  br label %join
taken:
  %more = add i32 %out, 1
  ret i32 %more
join:
  %result = phi i32 [ %out, %next ], [ %a, %entry ]
  ret i32 %result
}
