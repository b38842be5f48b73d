CLANG ?= clang++
FRONT_END = $(CLANG) --cuda-device-only --cuda-gpu-arch=sm_75 -nocudainc -nocudalib -O3 -Xclang -disable-llvm-passes -S -emit-llvm

kernels.ptx:

# warpline leaves an unchanged output alone, which Make would take for one that is out of date.
%.ptx: %.cu
	warpline build $< -o $@ --front-end '$(FRONT_END)' --depfile $*.d --cache-dir cache
	@touch $@

-include $(wildcard *.d)
