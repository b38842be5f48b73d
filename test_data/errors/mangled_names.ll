; run: build

declare void @_ZN4core9panicking5panic17h0123456789abcdefE()
declare void @_RNvCs1234_7kernels6helper()
declare void @_ZN2ns5scaleIfEEvPT_i()
declare void @f()

define void @caller() {
  call void @_ZN4core9panicking5panic17h0123456789abcdefE()
  call void @_RNvCs1234_7kernels6helper()
  call void @_ZN2ns5scaleIfEEvPT_i()
  call void @f()
  ret void
}
