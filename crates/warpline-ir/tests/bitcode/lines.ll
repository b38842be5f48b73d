; Scopes in the module's metadata and in a function's own, and a location that is repeated.
define i32 @first(i32 %x) !dbg !4 {
  %a = add i32 %x, 1, !dbg !10
  %b = add i32 %a, 2, !dbg !10
  call void @llvm.lifetime.start.p0(ptr poison), !dbg !11
  %c = add i32 %b, 3, !dbg !11
  %d = add i32 %c, 4
  %e = add i32 %d, 5, !dbg !12
  ret i32 %e, !dbg !13
}

define void @second() !dbg !5 {
  ret void, !dbg !14
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: LineTablesOnly)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.cu", directory: "/src")
!3 = !DIFile(filename: "/include/h.cuh", directory: "/src")
!4 = distinct !DISubprogram(name: "first", file: !2, line: 1, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "second", file: !3, line: 20, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DILexicalBlock(scope: !4, file: !2, line: 3)
!7 = !DILexicalBlockFile(scope: !6, file: !9, discriminator: 0)
!8 = !DISubroutineType(types: !{})
!9 = !DIFile(filename: "body.inc", directory: "/src")
!10 = !DILocation(line: 2, column: 5, scope: !4)
!11 = !DILocation(line: 4, column: 7, scope: !6)
!12 = !DILocation(line: 21, column: 3, scope: !5, inlinedAt: !11)
!13 = !DILocation(line: 1, column: 1, scope: !7)
!14 = !DILocation(line: 22, column: 1, scope: !5)
