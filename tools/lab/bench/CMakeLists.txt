freshet_library(freshet_bench
  SOURCES
    bench.cpp
    bignum_bench.cpp
    cipher_bench.cpp
    coding_bench.cpp
    digest_bench.cpp
    hash_bench.cpp
    paper_bench.cpp
    run.cpp
    verify_bench.cpp
  PUBLIC freshet_gpu
  PRIVATE fmt::fmt-header-only gmp::gmp OpenSSL::Crypto sodium::sodium)
