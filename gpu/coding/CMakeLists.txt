target_sources(freshet_gpu PRIVATE
  coding.cpp
  combine_kernel.cu
  fold_kernel.cu)
