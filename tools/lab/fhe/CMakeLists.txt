add_library(freshet_fhe INTERFACE)
