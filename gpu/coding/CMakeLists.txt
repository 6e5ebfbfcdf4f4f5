target_sources(freshet_gpu PRIVATE
  coding.cpp
  combine_kernel.cu
  fold_kernel.cu
  inversion.cpp
  inversion_kernels.cu
  products.cpp
  tensor_kernels.cu)
