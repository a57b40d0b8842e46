; The operations that `llc` cannot compile for x86-64, in terms of others.

define internal i200 @fshl(i200 %a, i200 %b, i200 %c) {
  %wide = zext i200 %a to i400
  %high = shl i400 %wide, 200
  %low = zext i200 %b to i400
  %both = or i400 %high, %low
  %rest = urem i200 %c, 200
  %count = zext i200 %rest to i400
  %shifted = shl i400 %both, %count
  %top = lshr i400 %shifted, 200
  %r = trunc i400 %top to i200
  ret i200 %r
}

define internal i200 @fshr(i200 %a, i200 %b, i200 %c) {
  %wide = zext i200 %a to i400
  %high = shl i400 %wide, 200
  %low = zext i200 %b to i400
  %both = or i400 %high, %low
  %rest = urem i200 %c, 200
  %count = zext i200 %rest to i400
  %top = lshr i400 %both, %count
  %r = trunc i400 %top to i200
  ret i200 %r
}

define internal {half, half} @modf.half(half %x) {
  %whole = call half @llvm.trunc(half %x)
  %size = fsub half %x, %whole
  %rest = call half @llvm.copysign(half %size, half %x)
  %first = insertvalue {half, half} poison, half %rest, 0
  %both = insertvalue {half, half} %first, half %whole, 1
  ret {half, half} %both
}

define internal fp128 @minimum.fp128(fp128 %a, fp128 %b) {
  %number = call fp128 @llvm.minimumnum(fp128 %a, fp128 %b)
  %nan = fadd fp128 %a, %b
  %unordered = fcmp uno fp128 %a, %b
  %r = select i1 %unordered, fp128 %nan, fp128 %number
  ret fp128 %r
}

define internal fp128 @maximum.fp128(fp128 %a, fp128 %b) {
  %number = call fp128 @llvm.maximumnum(fp128 %a, fp128 %b)
  %nan = fadd fp128 %a, %b
  %unordered = fcmp uno fp128 %a, %b
  %r = select i1 %unordered, fp128 %nan, fp128 %number
  ret fp128 %r
}

define internal x86_fp80 @minimum.x86_fp80(x86_fp80 %a, x86_fp80 %b) {
  %number = call x86_fp80 @llvm.minimumnum(x86_fp80 %a, x86_fp80 %b)
  %nan = fadd x86_fp80 %a, %b
  %unordered = fcmp uno x86_fp80 %a, %b
  %r = select i1 %unordered, x86_fp80 %nan, x86_fp80 %number
  ret x86_fp80 %r
}

define internal x86_fp80 @maximum.x86_fp80(x86_fp80 %a, x86_fp80 %b) {
  %number = call x86_fp80 @llvm.maximumnum(x86_fp80 %a, x86_fp80 %b)
  %nan = fadd x86_fp80 %a, %b
  %unordered = fcmp uno x86_fp80 %a, %b
  %r = select i1 %unordered, x86_fp80 %nan, x86_fp80 %number
  ret x86_fp80 %r
}
