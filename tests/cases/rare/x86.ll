; Corners of x86-64.
; llc: x86_64-linux-gnu -relocation-model=pic -mattr=+cx16
; llc: x86_64-linux-gnu -relocation-model=pic -code-model=large -mattr=+cx16,+egpr,+ndd,+ccmp
; llc: x86_64-linux-gnu -mattr=+cx16 -pre-RA-sched=list-burr
@byte = internal global i8 0
declare void @function()
declare i1 @test(i1)

define i32 @named_registers(i32 %a) {
  %pair = call { i32, i8 } asm "", "=&{eax},={@ccz},{ax},~{ecx},~{dirflag},~{flags}"(i16 1)
  %first = extractvalue { i32, i8 } %pair, 0
  call void asm sideeffect inteldialect "call ${0:P}", "*m"(ptr elementtype(void ()) @function)
  %top = call x86_fp80 asm "", "={st},0,{st(1)},~{st(1)}"(x86_fp80 0xK3FFF8000000000000000, x86_fp80 undef)
  %high = call i8 asm "", "=Q,q"(i32 %a)
  ret i32 %first
}

define i32 @flags_outlive_calls(ptr %cell, i64 %a, i64 %b) {
  %swap = cmpxchg ptr %cell, i64 %a, i64 %b seq_cst seq_cst
  %won = extractvalue { i64, i1 } %swap, 1
  %answer = call i1 @test(i1 %won)
  br i1 %won, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i1 @double_word(ptr %cell, i128 %a) {
  %swap = cmpxchg ptr %cell, i128 %a, i128 1 seq_cst seq_cst
  %won = extractvalue { i128, i1 } %swap, 1
  ret i1 %won
}

define i32 @address_as_byte() {
  %low = ptrtoint ptr @byte to i8
  %wide = zext i8 %low to i32
  ret i32 %wide
}

define i256 @long_carries(i256 %a, i256 %b) {
  %product = mul i256 %a, %b
  %difference = sub i256 %product, %a
  ret i256 %difference
}

define void @forwards(ptr %to, ...) {
  musttail call void (ptr, ...) %to(ptr %to, ...)
  ret void
}

define preserve_mostcc i64 @keeps_registers(i64 %a) "no_caller_saved_registers" {
  %result = call preserve_allcc i64 @keeps_registers(i64 %a) "no_caller_saved_registers"
  ret i64 %result
}

define void @tiles(ptr %p) "target-features"="+amx-int8,+avx512f" {
  %a = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 8, ptr %p, i64 64)
  %sum = call x86_amx @llvm.x86.tdpbssd.internal(i16 8, i16 8, i16 8, x86_amx %a, x86_amx %a, x86_amx %a)
  call void @llvm.x86.tilestored64.internal(i16 8, i16 8, ptr %p, i64 64, x86_amx %sum)
  ret void
}

define <16 x float> @prefers_narrow(<16 x float> %a) "target-cpu"="skylake-avx512" "min-legal-vector-width"="256" {
  %sum = fadd <16 x float> %a, %a
  ret <16 x float> %sum
}

define <16 x float> @needs_wide(<16 x float> %a) "target-cpu"="skylake-avx512" "min-legal-vector-width"="512" {
  %sum = fadd <16 x float> %a, %a
  ret <16 x float> %sum
}

define float @soft(float %a) "use-soft-float"="true" {
  %sum = fadd float %a, 1.5
  ret float %sum
}

; Selection narrows this load, and makes a new range for it.
define i1 @narrowed_range(ptr %p) {
  %tag = load i64, ptr %p, !range !{i64 0, i64 2}, !noundef !{}
  %is = trunc nuw i64 %tag to i1
  br i1 %is, label %yes, label %no
yes:
  ret i1 true
no:
  ret i1 false
}
