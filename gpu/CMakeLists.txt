# What needs no CUDA is always built, so that every machine tests it.
freshet_library(freshet_gpu
  SOURCES
    backend_choice.cpp
    device/memory_pool.cpp
  PUBLIC freshet_core)

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_gpu PRIVATE
    coding/coding.cpp
    coding/combine_kernel.cu
    coding/fold_kernel.cu
    device/copy_kernel.cu
    device/device.cpp
    device/lane.cpp
    device/payloads.cpp
    device/pipeline.cpp
    digest/parsha256.cpp
    digest/parsha256_kernel.cu
    gpu_backend.cpp
    hash/hasher.cpp
    hash/ristretto_kernels.cu
    hash/ristretto_table.cpp
    hash/ristretto_table_kernel.cu)
  target_link_libraries(freshet_gpu PRIVATE CUDA::cudart_static)
else()
  target_sources(freshet_gpu PRIVATE no_cuda.cpp)
endif()
