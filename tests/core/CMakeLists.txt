freshet_test(core_tests
  SOURCES
    adaptive_mutex_test.cpp
    batch_check_test.cpp
    coding_test.cpp
    cpu_features_test.cpp
    digest_test.cpp
    field_test.cpp
    group_test.cpp
    modp_test.cpp
    pending_test.cpp
    record_cipher_test.cpp
  LIBRARIES gmp::gmp OpenSSL::Crypto sodium::sodium)
freshet_lane_sources(core_tests fe_lanes_test.cpp)
