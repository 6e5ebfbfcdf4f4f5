freshet_test(compress_tests
  SOURCES codec_test.cpp engine_test.cpp
  LIBRARIES freshet_compress)
