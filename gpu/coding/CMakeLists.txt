target_sources(freshet_gpu PRIVATE
  coding.cpp
  coefficients.cpp
  combine_kernel.cu
  fold.cpp
  fold_kernel.cu
  inversion.cpp
  inversion_kernels.cu
  limb_tensor_kernel.cu
  products.cpp
  tensor_kernels.cu)
