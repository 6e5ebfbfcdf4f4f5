# The format and the CPU twins: all that the fuzzer needs.
freshet_library(freshet_codecs
  SOURCES container.cpp cpu_engine.cpp crc32c.cpp files.cpp huffman.cpp lzw.cpp sequences.cpp
  PUBLIC freshet_core)

freshet_library(freshet_compress
  SOURCES command.cpp
  PUBLIC freshet_codecs freshet_research)

if(FRESHET_HAVE_CUDA)
  target_sources(freshet_compress PRIVATE gpu_engine.cpp kernels.cu)
  target_compile_definitions(freshet_compress PRIVATE FRESHET_HAVE_CUDA)
endif()
