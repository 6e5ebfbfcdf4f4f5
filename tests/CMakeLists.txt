find_package(GTest REQUIRED)
include(GoogleTest)

freshet_library(freshet_test_support
  SOURCES support/generation.cpp support/trees.cpp support/vectors.cpp
  PUBLIC freshet_core GTest::gtest
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(freshet_test_support PRIVATE FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# freshet_test(NAME SOURCES ... LIBRARIES ...)
function(freshet_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE freshet_test_support GTest::gtest_main ${arg_LIBRARIES})
  # The code under test is optimised in its library; the assertions need not be.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

add_subdirectory(core)
add_subdirectory(gpu)
add_subdirectory(daemon)
add_subdirectory(daemon/peers/discovery)
add_subdirectory(cli)
add_subdirectory(daemon/web)
if(TARGET freshet_bench)
  add_subdirectory(lab/bench)
endif()
add_subdirectory(research/compress)
add_subdirectory(research/ciphers)
add_subdirectory(research/fhe)
add_subdirectory(fuzz)
if(NOT FRESHET_SANITIZE)
  add_subdirectory(install)
endif()
