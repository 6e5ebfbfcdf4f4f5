freshet_test(gpu_tests
  SOURCES
    arithmetic_test.cpp
    backend_choice_test.cpp
    bignum_test.cpp
    cipher_test.cpp
    coding_test.cpp
    digest_test.cpp
    hash_test.cpp
    memory_pool_test.cpp
    modp_test.cpp
    on_demand_test.cpp
    payload_test.cpp
    routing_test.cpp
    rsa_test.cpp
  LIBRARIES freshet_gpu gmp::gmp OpenSSL::Crypto)

if(FRESHET_HAVE_CUDA)
  target_sources(gpu_tests PRIVATE bignum_kernel.cu context_test.cpp key_wipe_test.cpp shared_memory_kernel.cu)
  target_link_libraries(gpu_tests PRIVATE CUDA::cudart_static)
  set_source_files_properties(bignum_test.cpp PROPERTIES COMPILE_DEFINITIONS FRESHET_HAVE_CUDA)
endif()
