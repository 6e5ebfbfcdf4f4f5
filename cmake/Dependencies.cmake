# Third-party libraries. tools/install-deps names the packages that provide them.

if(FRESHET_STATIC)
  set(OPENSSL_USE_STATIC_LIBS ON)
  set(Protobuf_USE_STATIC_LIBS ON)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

# For libraries that ship no CMake package: freshet_find_library(NAME HEADER [REQUIRED]) defines NAME::NAME.
function(freshet_find_library name header)
  if(FRESHET_STATIC)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so) # Debian ships no static libmnl.
  endif()
  find_path(${name}_INCLUDE_DIR ${header} ${ARGN})
  find_library(${name}_LIBRARY ${name} ${ARGN})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(${name}::${name} UNKNOWN IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
# Debian ships no static fmt, and as headers it is slow to compile.
set(FRESHET_FMT $<IF:$<BOOL:${FRESHET_STATIC}>,fmt::fmt-header-only,fmt::fmt>)
find_package(spdlog CONFIG REQUIRED)
freshet_find_library(sodium sodium.h REQUIRED)
freshet_find_library(gmp gmp.h REQUIRED)
if(FRESHET_STATIC)
  find_library(jemalloc_LIBRARY jemalloc_pic REQUIRED) # The plain archive is not position-independent.
endif()
freshet_find_library(jemalloc jemalloc/jemalloc.h REQUIRED)
freshet_find_library(mnl libmnl/libmnl.h REQUIRED)
freshet_find_library(sqlite3 sqlite3.h REQUIRED)

find_path(curl_INCLUDE_DIR curl/curl.h REQUIRED) # The library itself is loaded at run time.

# As headers only: Debian's CMake package would link a shared library, even into a static build.
find_path(tomlplusplus_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(toml::headers INTERFACE IMPORTED)
target_include_directories(toml::headers INTERFACE ${tomlplusplus_INCLUDE_DIR})

# Only a peer in the benchmarks of coding, which print no ratio without it.
freshet_find_library(ntl NTL/mat_ZZ_p.h)
if(TARGET ntl::ntl)
  target_link_libraries(ntl::ntl INTERFACE gmp::gmp Threads::Threads)
endif()

# Only a peer in the benchmark of compression, which leaves out its rows without it.
freshet_find_library(zstd zstd.h)
