add_library(freshet_crypt INTERFACE)
