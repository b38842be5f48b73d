; Functions that have debug locations, but little or no code for a `.loc` to stand before.
; run: build -o -

define ptx_kernel void @empty() !dbg !1 {
  ret void, !dbg !2
}

define ptx_kernel void @spins() !dbg !1 {
  br label %again, !dbg !2
again:
  br label %again, !dbg !2
}

!0 = !DIFile(filename: "k.cu", directory: "/src")
!1 = distinct !DISubprogram(name: "k", file: !0)
!2 = !DILocation(line: 3, column: 1, scope: !1)
