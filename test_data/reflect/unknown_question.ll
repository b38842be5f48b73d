; run: build

declare i32 @__nvvm_reflect(ptr)

define i32 @ask(ptr %name) {
  %answer = call i32 @__nvvm_reflect(ptr %name)
  ret i32 %answer
}
