target_sources(freshet_gpu PRIVATE
  power_kernel.cu
  powers.cpp)
