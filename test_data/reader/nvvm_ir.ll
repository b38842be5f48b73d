; run: build -O0

%pair = type { i32, i32 }

; NVVM IR emits what is `available_externally`.
@table = available_externally addrspace(1) global i32 7

; A bare `byval` copies the pointee.
declare void @takes(%pair* byval, %late addrspace(5)* byval, [3 x i16]* byval, void (i32)** byval)
@address = global void (%pair*, %late addrspace(5)*, [3 x i16]*, void (i32)**)* @takes

; The result is aligned to 16 bytes and the second argument to 32.
define void @indirect(%pair (%pair*, %pair)* %callee, %pair* %p) {
  %r = call %pair %callee(%pair* byval align 8 %p, %pair zeroinitializer), !callalign !1
  ret void
}

%late = type { i64, i8 }

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
!1 = !{i32 16, i32 131104}
