freshet_test(fhe_tests
  SOURCES arithmetic_test.cpp command_test.cpp scheme_test.cpp
  LIBRARIES freshet_fhe)
