; On RISC-V the class of a fixed vector depends on the length that a function may assume.
; llc: riscv64-linux-gnu -mattr=+v
; llc: riscv64-linux-gnu -mattr=+zve32f
; llc: riscv64-linux-gnu -mattr=+v -riscv-v-vector-bits-min=256
define void @known_length(ptr %p, i1 %again) vscale_range(8, 8) {
entry:
  %start = load <32 x float>, ptr %p
  br label %loop
loop:
  %value = phi <32 x float> [ %start, %entry ], [ %sum, %loop ]
  %sum = fadd <32 x float> %value, %start
  %less = fcmp olt <32 x float> %sum, %start
  br i1 %again, label %loop, label %done
done:
  call void @llvm.masked.store.v32f32.p0(<32 x float> %sum, ptr %p, <32 x i1> %less)
  ret void
}

define <16 x i16> @any_length(<16 x i16> %a, <16 x i16> %b) {
  %sum = call <16 x i16> @llvm.sadd.sat.v16i16(<16 x i16> %a, <16 x i16> %b)
  %mixed = shufflevector <16 x i16> %sum, <16 x i16> poison, <16 x i32> <i32 3, i32 9, i32 1, i32 0, i32 7, i32 7, i32 2, i32 15, i32 8, i32 4, i32 5, i32 6, i32 11, i32 10, i32 12, i32 1>
  ret <16 x i16> %mixed
}

define <vscale x 2 x float> @rounding(<vscale x 2 x float> %a, i64 %length) {
  call void @llvm.set.rounding(i32 2)
  %sum = call <vscale x 2 x float> @llvm.riscv.vfadd.nxv2f32.nxv2f32.i64(<vscale x 2 x float> poison, <vscale x 2 x float> %a, <vscale x 2 x float> %a, i64 1, i64 %length)
  %floor = call <vscale x 2 x float> @llvm.floor.nxv2f32(<vscale x 2 x float> %sum)
  ret <vscale x 2 x float> %floor
}
