; An inlined callee keeps its own lines, or else takes that of its call. A path cannot leave its
; string.
; run: build -O0

define internal i32 @with_lines(i32 %x) alwaysinline {
  %double = shl i32 %x, 1, !dbg !DILocation(line: 3, column: 12, scope: !4)
  ret i32 %double
}

define internal i32 @without_lines(i32 %x) alwaysinline {
  %flipped = xor i32 %x, 5
  ret i32 %flipped
}

define ptx_kernel void @main(ptr addrspace(1) %out, i32 %x) !dbg !1 {
entry:
  %a = call i32 @with_lines(i32 %x), !dbg !5
  %b = call i32 @without_lines(i32 %a), !dbg !6
  %is_small = icmp ult i32 %b, 9, !dbg !6
  br i1 %is_small, label %write, label %done, !dbg !7
write:
  store i32 %b, ptr addrspace(1) %out, !dbg !8
  br label %done
done:
  ret void
}

!0 = !DIFile(filename: "main.cu", directory: "/src/")
!1 = distinct !DISubprogram(name: "main", file: !0, line: 9, spFlags: DISPFlagDefinition | DISPFlagOptimized, retainedNodes: !{})
!2 = distinct !DILexicalBlock(scope: !1, file: !0, line: 12, column: 3)
!3 = !DIFile(filename: "C:\\caf\C3\A9\\\22\0A.h", directory: "/src")
!4 = distinct !DISubprogram(name: "with_lines", file: !3, line: 2)
!5 = !DILocation(line: 10, column: 11, scope: !1)
!6 = !DILocation(line: 11, column: 11, scope: !1)
!7 = !DILocation(line: 12, scope: !1)
!8 = !DILocation(line: 13, column: 5, scope: !2)
