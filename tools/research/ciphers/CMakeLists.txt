freshet_library(freshet_ciphers
  SOURCES cipher.cpp cipher_file.cpp commands.cpp engine.cpp primes.cpp rsa_key.cpp sealed_file.cpp
  PUBLIC freshet_research OpenSSL::Crypto
  PRIVATE Threads::Threads)

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_ciphers PRIVATE block_kernel.cu gpu_engine.cpp)
  target_compile_definitions(freshet_ciphers PRIVATE FRESHET_HAVE_CUDA)
endif()
