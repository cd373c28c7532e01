# Stands in for ROCm, so that clang and lld are enough.
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}")
set(CMAKE_HIP_FLAGS_INIT "-nogpuinc -nogpulib -no-hip-rt -Qunused-arguments")
# A test program could not be linked without the runtime.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
