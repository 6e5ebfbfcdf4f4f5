freshet_library(freshet_bench
  SOURCES
    bench.cpp
    bignum_bench.cpp
    cipher_bench.cpp
    coding_bench.cpp
    compress_bench.cpp
    crypt_bench.cpp
    digest_bench.cpp
    fhe_bench.cpp
    hash_bench.cpp
    hashing.cpp
    ntl_peer.cpp
    paper_bench.cpp
    profile_bench.cpp
    run.cpp
    verify_bench.cpp
  PUBLIC freshet_gpu
  PRIVATE freshet_compress freshet_ciphers freshet_fhe gmp::gmp OpenSSL::Crypto sodium::sodium)

if(TARGET ntl::ntl)
  target_link_libraries(freshet_bench PRIVATE ntl::ntl)
  set_source_files_properties(ntl_peer.cpp PROPERTIES COMPILE_DEFINITIONS FRESHET_HAVE_NTL)
endif()

if(TARGET zstd::zstd)
  target_link_libraries(freshet_bench PRIVATE zstd::zstd)
  set_source_files_properties(compress_bench.cpp PROPERTIES COMPILE_DEFINITIONS FRESHET_HAVE_ZSTD)
endif()

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_bench PRIVATE montgomery_kernel.cu word_powers.cu)
  set_source_files_properties(bignum_bench.cpp crypt_bench.cpp paper_bench.cpp PROPERTIES
    COMPILE_DEFINITIONS FRESHET_HAVE_CUDA)
endif()
