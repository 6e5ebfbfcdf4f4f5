# The toolchain of the fuzz preset. Distributions often leave an older Clang under the plain name.
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++-19 clang++ REQUIRED)
# The GCC build reports deprecations; Clang would also flag those inside libstdc++ 12.
set(CMAKE_CXX_FLAGS_INIT -Wno-deprecated-declarations)
