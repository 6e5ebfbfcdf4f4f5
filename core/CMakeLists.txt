freshet_library(freshet_core
  SOURCES
    backend/cpu_backend.cpp
    cipher/record_cipher.cpp
    coding/coder.cpp
    coding/combine.cpp
    coding/matrix.cpp
    coding/payload.cpp
    coding/subspace.cpp
    digest/parsha256.cpp
    digest/sha256.cpp
    digest/sha256_rows.cpp
    digest/sha256_rows_ni.cpp
    group/group.cpp
    group/modp.cpp
    group/residues.cpp
    group/ristretto.cpp
    group/ristretto_group.cpp
    group/ristretto_terms.cpp
    hash/batch_check.cpp
    hash/hash_key.cpp
    hash/publisher_key.cpp
    util/bytes.cpp
    util/cpu_features.cpp
    util/random.cpp
    util/worker_pool.cpp
  PUBLIC Threads::Threads
  PRIVATE OpenSSL::Crypto sodium::sodium)

# Written once over simd/lanes.hpp, and compiled for each instruction set.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  foreach(isa AVX2 AVX512)
    add_library(freshet_core_${isa} OBJECT coding/combine_lanes.cpp group/ristretto_lanes.cpp)
    target_compile_definitions(freshet_core_${isa} PRIVATE FRESHET_LANES_${isa})
    target_compile_options(freshet_core_${isa} PRIVATE -Wno-psabi) # A note on calls that are all inlined.
    target_link_libraries(freshet_core_${isa} PRIVATE freshet_options)
    target_sources(freshet_core PRIVATE $<TARGET_OBJECTS:freshet_core_${isa}>)
  endforeach()
endif()

add_subdirectory(rsa)
