target_sources(freshet_gpu PRIVATE
  rsa.cpp)

add_subdirectory(../bignum bignum)
