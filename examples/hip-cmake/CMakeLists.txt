# A HIP library whose kernels take structs by value. Nothing here knows of kernarg: the launcher is all it takes.
#
#   cmake -B build -DCMAKE_HIP_COMPILER=clang++-22 -DCMAKE_HIP_COMPILER_LAUNCHER='kernarg;cc'
#   cmake --build build
#   kernarg explain build/libkernels.so
cmake_minimum_required(VERSION 3.25)

option(USE_ROCM "Use ROCm's headers and runtime; without them the library can be inspected but not run" OFF)
option(RDC "Compile with -fgpu-rdc, and link the device code of all files together" OFF)
set(CMAKE_HIP_ARCHITECTURES gfx942 gfx950 CACHE STRING "The processors to compile for")
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
if(NOT USE_ROCM)
  include(no-rocm/setup.cmake)
endif()

project(kernels LANGUAGES HIP)

add_library(kernels SHARED elementwise.hip reduce.hip)
target_compile_features(kernels PRIVATE hip_std_17)
if(RDC)
  target_compile_options(kernels PRIVATE -fgpu-rdc)
  target_link_options(kernels PRIVATE -fgpu-rdc --hip-link)
endif()
