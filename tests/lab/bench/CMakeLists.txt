freshet_test(bench_tests SOURCES label_test.cpp LIBRARIES freshet_bench OpenSSL::Crypto)
target_link_options(bench_tests PRIVATE LINKER:--wrap=EVP_CIPHER_CTX_ctrl)
