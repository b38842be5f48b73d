; run: build -o -

define void @input(<512 x i200> %x) {
  call void asm sideeffect "// $0", "r"(<512 x i200> %x)
  ret void
}

define i256 @output() {
  %x = call i256 asm "mov.b64 $0, 1;", "=l"()
  ret i256 %x
}
