target_sources(freshet_gpu PRIVATE
  rsa.cpp)
