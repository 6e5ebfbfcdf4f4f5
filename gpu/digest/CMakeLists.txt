target_sources(freshet_gpu PRIVATE
  parsha256.cpp
  parsha256_kernel.cu
  sha256.cpp
  sha256_kernel.cu)
