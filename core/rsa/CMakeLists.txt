target_sources(freshet_core PRIVATE cpu_rsa.cpp operations.cpp padding.cpp)
