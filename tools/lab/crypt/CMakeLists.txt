freshet_library(freshet_crypt
  SOURCES cipher_file.cpp commands.cpp engine.cpp primes.cpp rsa_key.cpp sealed_file.cpp
  PUBLIC freshet_study OpenSSL::Crypto
  PRIVATE Threads::Threads)

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_crypt PRIVATE block_kernel.cu card_engine.cpp)
  target_compile_definitions(freshet_crypt PRIVATE FRESHET_HAVE_CUDA)
endif()
