; run: build -o -

%unknown = type opaque

define void @result(ptr %f) {
  %x = call %unknown %f()
  ret void
}

define void @space(ptr addrspace(3) %f) {
  call addrspace(3) void %f()
  ret void
}
