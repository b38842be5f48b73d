cmake_minimum_required(VERSION 3.20)
project(kernels NONE)

find_program(WARPLINE warpline REQUIRED)
find_program(CLANG clang++ REQUIRED)
set(FLAGS "--cuda-device-only --cuda-gpu-arch=sm_75 -nocudainc -nocudalib -O3 -Xclang -disable-llvm-passes -S -emit-llvm")

add_custom_command(
  OUTPUT kernels.ptx
  COMMAND ${WARPLINE} build ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.ptx
          --front-end "'${CLANG}' ${FLAGS}" --depfile kernels.d --cache-dir cache
  DEPENDS kernels.cu
  DEPFILE kernels.d
  VERBATIM)
add_custom_target(kernels ALL DEPENDS kernels.ptx)
