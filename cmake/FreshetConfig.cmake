# What find_package(Freshet) reads. Freshet::core is a static library, so its users link what it needs.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(OpenSSL 3 COMPONENTS Crypto)

if(NOT TARGET sodium::sodium)
  find_library(Freshet_SODIUM_LIBRARY sodium)
  if(NOT Freshet_SODIUM_LIBRARY)
    set(Freshet_FOUND FALSE)
    set(Freshet_NOT_FOUND_MESSAGE "libsodium is missing; install libsodium-dev, or set Freshet_SODIUM_LIBRARY")
    return()
  endif()
  add_library(sodium::sodium UNKNOWN IMPORTED)
  set_target_properties(sodium::sodium PROPERTIES IMPORTED_LOCATION "${Freshet_SODIUM_LIBRARY}")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/FreshetTargets.cmake")
