; What is kept though nothing uses it, and what is said of a function defined nowhere.
; run: build -O0
; run: build -O0 --internalize
; run: llc -O0 -o -

@visible_variable = addrspace(1) global i32 1
@reached_variable = addrspace(1) global i32 2

declare void @nowhere()
declare void @free(ptr)

define void @visible() {
  call void @nowhere()
  ret void
}

define linkonce_odr void @duplicated() {
  ret void
}

define internal void @hidden() {
  ret void
}

define void @reached() {
  call void @free(ptr addrspacecast (ptr addrspace(1) @reached_variable to ptr))
  ret void
}

define ptx_kernel void @main() {
  call void @reached()
  ret void
}
