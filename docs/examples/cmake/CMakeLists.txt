# Nothing here knows of warpline: cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=warpline
cmake_minimum_required(VERSION 3.24)
project(app CXX CUDA)

add_executable(app main.cpp kernels.cu)
target_include_directories(app PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 80)
