target_sources(freshet_gpu PRIVATE
  gcm.cpp
  gcm_kernel.cu)
