# Built here too, so that the warnings and the linter see it.
add_library(example OBJECT example/round_trip.cpp)
target_link_libraries(example PRIVATE freshet_core)

add_test(NAME Install.WorksFromATemporaryPrefix
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prefix.sh ${PROJECT_BINARY_DIR})
set_tests_properties(Install.WorksFromATemporaryPrefix PROPERTIES
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER}")
