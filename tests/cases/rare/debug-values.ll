; Debug values of every form.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf
; llc: x86_64-linux-gnu -experimental-debug-variable-locations=false
; llc: x86_64-linux-gnu -O0 -fast-isel=false
; llc: aarch64-linux-gnu -experimental-debug-variable-locations
; llc: riscv64-linux-gnu -mattr=+d -experimental-debug-variable-locations
; llc: thumbv7-linux-gnueabihf -experimental-debug-variable-locations
@global = external global i32
declare i32 @probe(i32)

define i64 @constants(i32 %a, i128 %wide, double %real, i8 zeroext %unused) !dbg !3 {
entry:
    #dbg_value(i32 %a, !5, !DIExpression(), !9)
    #dbg_value(i128 %wide, !6, !DIExpression(), !9)
    #dbg_value(double %real, !7, !DIExpression(), !9)
    #dbg_value(i8 %unused, !11, !DIExpression(), !9)
  %called = call i32 @probe(i32 %a), !dbg !9
    #dbg_value(i1 true, !8, !DIExpression(), !9)
    #dbg_value(i8 -56, !8, !DIExpression(), !9)
    #dbg_value(i8 -56, !8, !DIExpression(DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value), !9)
    #dbg_value(i32 -1, !8, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_LLVM_convert, 64, DW_ATE_signed, DW_OP_stack_value), !9)
    #dbg_value(i64 -1, !6, !DIExpression(DW_OP_LLVM_convert, 128, DW_ATE_unsigned, DW_OP_stack_value), !9)
    #dbg_value(i128 5, !6, !DIExpression(), !9)
    #dbg_value(i128 -18446744073709551617, !6, !DIExpression(), !9)
    #dbg_value(half 0xH3C00, !8, !DIExpression(), !9)
    #dbg_value(x86_fp80 0xK3FFF8000000000000000, !6, !DIExpression(), !9)
    #dbg_value(ptr null, !8, !DIExpression(), !9)
    #dbg_value(ptr @global, !8, !DIExpression(), !9)
    #dbg_value(i32 poison, !6, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_LLVM_fragment, 32, 32), !9)
    #dbg_value(!DIArgList(i32 %called, i32 7), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
    #dbg_value(!DIArgList(i32 1, i32 2), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
    #dbg_label(!10, !9)
  %long = zext i32 %called to i64, !dbg !9
  %short = trunc i32 %called to i8, !dbg !9
    #dbg_value(i8 %short, !8, !DIExpression(), !9)
    #dbg_value(i64 %long, !6, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !9)
  %is = icmp eq i8 %short, 3, !dbg !9
    #dbg_value(i1 %is, !8, !DIExpression(), !9)
  br i1 %is, label %again, label %done, !dbg !9
again:
    #dbg_value(!DIArgList(i32 %a, i64 %long), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_minus, DW_OP_stack_value), !9)
  call i32 @probe(i32 0), !dbg !9
    #dbg_label(!10, !9)
  br label %done, !dbg !9
done:
  %result = phi i64 [ %long, %entry ], [ 0, %again ]
    #dbg_value(i64 %result, !6, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !9)
  ret i64 %result, !dbg !9
}

define i32 @in_memory(ptr byval([8 x i64]) %copy, ptr %pointer, i64, i64, i64, i64, i64, i64, i64, i32 %late) !dbg !20 {
    #dbg_declare(ptr %copy, !21, !DIExpression(), !24)
    #dbg_declare(ptr %pointer, !22, !DIExpression(), !24)
    #dbg_value(i32 %late, !23, !DIExpression(), !24)
  %shared = alloca i128
    #dbg_declare(ptr %shared, !27, !DIExpression(), !24)
    #dbg_declare(ptr %shared, !28, !DIExpression(), !24)
  store volatile i128 0, ptr %shared
  %inner = getelementptr i8, ptr %pointer, i32 %late, !dbg !24
    #dbg_declare(ptr %inner, !25, !DIExpression(), !24)
    #dbg_value(ptr %copy, !26, !DIExpression(DW_OP_deref), !24)
  %value = load i32, ptr %inner, !dbg !24
  ret i32 %value, !dbg !24
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "values.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "constants", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DIBasicType(name: "wide", size: 128, encoding: DW_ATE_signed)
!5 = !DILocalVariable(name: "a", arg: 1, scope: !3, type: !4)
!6 = !DILocalVariable(name: "wide", arg: 2, scope: !3, type: !4)
!7 = !DILocalVariable(name: "real", arg: 3, scope: !3, type: !4)
!8 = !DILocalVariable(name: "local", scope: !3, type: !4)
!9 = !DILocation(line: 1, scope: !3)
!10 = !DILabel(scope: !3, name: "here", file: !1, line: 1)
!11 = !DILocalVariable(name: "unused", arg: 4, scope: !3, type: !4)
!20 = distinct !DISubprogram(name: "in_memory", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!21 = !DILocalVariable(name: "copy", arg: 1, scope: !20, type: !4)
!22 = !DILocalVariable(name: "pointer", arg: 2, scope: !20, type: !4)
!23 = !DILocalVariable(name: "late", arg: 10, scope: !20, type: !4)
!24 = !DILocation(line: 2, scope: !20)
!25 = !DILocalVariable(name: "inner", arg: 3, scope: !20, type: !4)
!26 = !DILocalVariable(name: "alias", scope: !20, type: !4)
!27 = !DILocalVariable(name: "first", scope: !20, type: !4)
!28 = !DILocalVariable(name: "second", scope: !20, type: !4)
