# Nothing here knows of warpline: make NVCC='warpline nvcc'
NVCC ?= nvcc
NVCCFLAGS = -O2 -arch=sm_80

app: main.o kernels.o
	$(NVCC) $(NVCCFLAGS) $^ -o $@

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -MMD -c $< -o $@

%.o: %.cpp
	$(NVCC) $(NVCCFLAGS) -MMD -c $< -o $@

-include $(wildcard *.d)
