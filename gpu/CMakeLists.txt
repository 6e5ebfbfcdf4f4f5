# What needs no CUDA is always built, so that every machine tests it.
freshet_library(freshet_gpu
  SOURCES
    backend_choice.cpp calibration.cpp
    device/memory_pool.cpp
    on_demand_gpu.cpp
    routed_backend.cpp
    routing.cpp
  PUBLIC freshet_core)

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_gpu PRIVATE
    device/context.cpp
    device/copy_kernel.cu
    device/device.cpp
    device/stream_context.cpp
    device/payloads.cpp
    device/pinned_pool.cpp
    device/pipeline.cpp
    cuda_backend.cpp)
  foreach(service cipher coding digest hash rsa)
    add_subdirectory(${service})
  endforeach()
  target_link_libraries(freshet_gpu PRIVATE CUDA::cudart_static)
else()
  target_sources(freshet_gpu PRIVATE no_cuda.cpp)
endif()
