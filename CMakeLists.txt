cmake_minimum_required(VERSION 3.25)
project(freshet VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Network-coded file distribution that rejects pollution")

option(FRESHET_CUDA "Build the GPU backend when nvcc is found" ON)
option(FRESHET_STATIC "Link third-party libraries statically, for a host that has only the driver" OFF)
option(FRESHET_WERROR "Treat compiler warnings as errors" OFF)
option(FRESHET_TESTS "Build the tests" OFF)
option(FRESHET_BENCHMARKS "Build the bench command of freshet-lab" ON)
option(FRESHET_FUZZ "Build freshet-fuzz with the tests; needs Clang" OFF)
set(FRESHET_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(core)
add_subdirectory(gpu)
add_subdirectory(proto)
if(FRESHET_FUZZ)
  # Only what follows guides the fuzzer: tracing the arithmetic would slow it and tell it nothing.
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
add_subdirectory(daemon)
add_subdirectory(tools)
add_custom_target(layers ALL COMMAND ${CMAKE_COMMAND} -P cmake/Layers.cmake WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# A sanitizer's build is for tests alone.
if(NOT FRESHET_SANITIZE)
  include(cmake/Install.cmake)
  include(cmake/Export.cmake)
  include(cmake/Package.cmake)
endif()

if(FRESHET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
