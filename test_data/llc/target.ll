; The flags overrule the module's triple, and with it the size of a pointer.
; run: llc -o - -mcpu=sm_52
; run: llc -o - -mtriple=nvptx64-nvidia-cuda -mattr=+sm_90a,+ptx86 -verify-machineinstrs
; run: llc -o - --march nvptx64 -mcpu= -nvptx-short-ptr

target triple = "nvptx-nvidia-cuda"

@shared_pointer = addrspace(1) global ptr addrspace(3) null
@generic_pointer = addrspace(1) global ptr null
