freshet_library(freshet_core
  SOURCES
    backend/cpu_backend.cpp
    cipher/record_cipher.cpp
    coding/coder.cpp
    coding/combine.cpp
    coding/combine_avx2.cpp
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
    hash/batch_check.cpp
    hash/hash_key.cpp
    hash/publisher_key.cpp
    util/bytes.cpp
    util/cpu_features.cpp
    util/random.cpp
    util/worker_pool.cpp
  PUBLIC Threads::Threads
  PRIVATE OpenSSL::Crypto sodium::sodium)

add_subdirectory(rsa)
