freshet_test(gpu_tests
  SOURCES
    arithmetic_test.cpp
    backend_choice_test.cpp
    coding_test.cpp
    digest_test.cpp
    hash_test.cpp
    memory_pool_test.cpp
    payload_test.cpp
  LIBRARIES freshet_gpu gmp::gmp)
