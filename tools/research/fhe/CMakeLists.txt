# The logic around the kernels needs no CUDA and is always built, so that every machine tests it.
freshet_library(freshet_fhe
  SOURCES
    commands.cpp
    files.cpp
    gmp_evaluator.cpp
    keygen.cpp
    machine.cpp
    multiplier.cpp
    ntt_evaluator.cpp
  PUBLIC freshet_research gmp::gmp)

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_fhe PRIVATE kernels/launch.cu)
  target_compile_definitions(freshet_fhe PRIVATE FRESHET_HAVE_CUDA)
  target_link_libraries(freshet_fhe PRIVATE CUDA::cudart_static)
endif()
