; Aggregates, vectors, intrinsics and memory.

%pair = type { i8, [2 x double] }

define double @fields(ptr %from, i32 %index) {
  %local = alloca %pair, align 16
  %whole = load %pair, ptr %from
  %changed = insertvalue %pair %whole, double 0.25, 1, 0
  store %pair %changed, ptr %local
  %place = getelementptr %pair, ptr %local, i64 0, i32 1, i32 %index
  %item = load volatile double, ptr %place
  ret double %item
}

define { i65, i1 } @wide(i65 %x) {
  %turned = call i65 @llvm.fshl.i65(i65 %x, i65 %x, i65 3)
  %both = call { i65, i1 } @llvm.uadd.with.overflow(i65 %turned, i65 18446744073709551616)
  ret { i65, i1 } %both
}

define <3 x i16> @lanes(<2 x i16> %x, half %h) {
  %whole = fptosi half %h to i16
  %other = insertelement <2 x i16> <i16 7, i16 poison>, i16 %whole, i32 1
  %mixed = shufflevector <2 x i16> %x, <2 x i16> %other, <3 x i32> <i32 3, i32 0, i32 2>
  ret <3 x i16> %mixed
}

define i1 @atomics(ptr %at, ptr %to) {
  %old = atomicrmw nand ptr %at, i16 5 acquire
  %swap = cmpxchg ptr %at, i16 %old, i16 1 acq_rel monotonic
  fence release
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %to, ptr %at, i64 12, i1 false)
  %won = extractvalue { i16, i1 } %swap, 1
  ret i1 %won
}
