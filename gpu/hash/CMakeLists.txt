target_sources(freshet_gpu PRIVATE
  hasher.cpp
  modp_kernels.cu
  modp_table.cpp
  ristretto_kernels.cu
  ristretto_table.cpp
  ristretto_table_kernel.cu)
