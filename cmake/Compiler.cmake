# Language level, warnings, sanitizers, and the helper that every library is declared with.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The hot loops ask for unrolling themselves; -O3 only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(FRESHET_CCACHE ccache)
if(FRESHET_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${FRESHET_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${FRESHET_CCACHE})
endif()

add_library(freshet_options INTERFACE)
target_include_directories(freshet_options INTERFACE ${PROJECT_SOURCE_DIR})
set(cxx_flags -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
              -fstack-protector-strong)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND cxx_flags -Wno-restrict) # GCC 12 misreports std::string concatenation.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
  list(APPEND cxx_flags -Wno-subobject-linkage) # It takes the included sources for headers.
endif()
if(FRESHET_WERROR)
  list(APPEND cxx_flags -Werror)
endif()
target_compile_options(freshet_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")
add_link_options(LINKER:-z,relro,-z,now) # The table of imported functions is then read-only.

if(FRESHET_SANITIZE)
  add_compile_options(-fsanitize=${FRESHET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FRESHET_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>) # About Asio's fences, which have mutexes beside them.
endif()

# freshet_library(NAME SOURCES ... [PUBLIC libs...] [PRIVATE libs...])
function(freshet_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${arg_SOURCES})
  # Our warning flags stay out of what is exported.
  target_link_libraries(${name} PUBLIC $<BUILD_INTERFACE:freshet_options> ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# freshet_embed(VARIABLE FOLDER NAMES...) sets it to a C++ list of {name, text}, with each text a string literal.
function(freshet_embed variable folder)
  set(files "")
  foreach(name IN LISTS ARGN)
    file(READ ${folder}/${name} text)
    string(APPEND files "{\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()
  set(${variable} "${files}" PARENT_SCOPE)
endfunction()
