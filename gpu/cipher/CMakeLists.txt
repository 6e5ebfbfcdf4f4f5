target_sources(freshet_gpu PRIVATE
  gcm.cpp
  gcm_kernel.cu)

# Local memory cannot be wiped, so the kernel that holds keys must use none.
set_property(SOURCE gcm_kernel.cu TARGET_DIRECTORY freshet_gpu
  APPEND PROPERTY COMPILE_OPTIONS -Xptxas=--warn-on-local-memory-usage)
