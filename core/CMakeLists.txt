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

# freshet_lane_sources(TARGET SOURCES...): vector code that is compiled once for each instruction set.
function(freshet_lane_sources target)
  if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    return()
  endif()
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(isa AVX2 AVX512)
    add_library(${target}_${isa} OBJECT ${ARGN})
    target_compile_definitions(${target}_${isa} PRIVATE FRESHET_LANES_${isa})
    target_compile_options(${target}_${isa} PRIVATE -Wno-psabi) # A note on calls that are all inlined.
    target_link_libraries(${target}_${isa} PRIVATE ${libraries})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${isa}>)
  endforeach()
endfunction()

freshet_lane_sources(freshet_core
  cipher/gcm_vaes.cpp coding/combine_lanes.cpp digest/sha256_rows_lanes.cpp group/ristretto_lanes.cpp)

add_subdirectory(rsa)
