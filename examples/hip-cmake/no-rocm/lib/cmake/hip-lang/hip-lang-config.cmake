# CMake loads this package whenever it enables HIP.
include_directories(SYSTEM "${CMAKE_CURRENT_LIST_DIR}/../../../include")
