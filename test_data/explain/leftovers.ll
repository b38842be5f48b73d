; What stays in local memory or generic, at its line of source, with the place in the IR where
; there is no line.
; run: explain --no-ptxas

define i32 @lookup(ptr %keys, i32 %index) !dbg !3 {
  %table = alloca [4 x i32]
  %key = load i32, ptr %keys, !dbg !4
  store i32 %key, ptr %table
  %at = getelementptr i32, ptr %table, i32 %index
  %found = load i32, ptr %at
  ret i32 %found
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "lookup.cu", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "lookup", file: !1, line: 6, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 7, column: 3, scope: !3)
