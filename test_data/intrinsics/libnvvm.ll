; run: build -O0

define i32 @by_mode(i32 %x, i1 %p) {
  %shuffled = call { i32, i1 } @llvm.nvvm.shfl.sync.i32(i32 -1, i32 2, i32 %x, i32 4, i32 31)
  %is_valid = extractvalue { i32, i1 } %shuffled, 1
  %any = call { i32, i1 } @llvm.nvvm.vote.sync(i32 -1, i32 1, i1 %is_valid)
  %holds = extractvalue { i32, i1 } %any, 1
  %ballot = call { i32, i1 } @llvm.nvvm.vote.sync(i32 -1, i32 3, i1 %holds)
  %lanes = extractvalue { i32, i1 } %ballot, 0
  call void @llvm.nvvm.membar(i32 1)
  ret i32 %lanes
}
