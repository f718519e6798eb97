; Two variables of the source program live in one stack slot, as is usual in Rust. Exits 0.
target triple = "x86_64-unknown-linux-gnu"

define i32 @main() !dbg !3 {
  %slot = alloca i32
    #dbg_declare(ptr %slot, !6, !DIExpression(), !8)
    #dbg_declare(ptr %slot, !7, !DIExpression(), !8)
  store volatile i32 0, ptr %slot, !dbg !8
  %status = load volatile i32, ptr %slot, !dbg !8
  ret i32 %status, !dbg !8
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "shared-slot.c", directory: ".")
!3 = distinct !DISubprogram(name: "main", file: !2, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{!5})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "first", scope: !3, file: !2, line: 2, type: !5)
!7 = !DILocalVariable(name: "second", scope: !3, file: !2, line: 3, type: !5)
!8 = !DILocation(line: 2, scope: !3)
