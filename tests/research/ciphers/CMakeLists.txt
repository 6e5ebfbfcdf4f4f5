freshet_test(crypt_tests
  SOURCES cipher_test.cpp command_test.cpp rsa_test.cpp
  LIBRARIES freshet_ciphers gmp::gmp)
add_dependencies(crypt_tests freshet-lab)
