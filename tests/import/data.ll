; Variables, and what they hold.

@text = private unnamed_addr constant [4 x i8] c"a\22\FF\00"
@padded = global { i8, i32, <{ i8, i16 }> } { i8 -1, i32 258, <{ i8, i16 }> <{ i8 3, i16 772 }> }, align 16
@floats = internal constant { half, float, fp128 } { half 1.0, float -2.5, fp128 0xL00000000000000013FFF000000000000 }
@inside = weak hidden global ptr getelementptr (i8, ptr @padded, i64 4)
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @floats to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@counter = thread_local global i64 0, section ".tbss.own"
@elsewhere = external global i32
@"other name" = alias i8, ptr @padded

define i32 @read() {
  %own = load i32, ptr getelementptr ({ i8, i32 }, ptr @padded, i64 0, i32 1)
  %foreign = load i32, ptr @elsewhere
  %sum = add i32 %own, %foreign
  ret i32 %sum
}
