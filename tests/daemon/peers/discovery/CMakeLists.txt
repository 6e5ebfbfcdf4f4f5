freshet_test(discovery_tests
  SOURCES datagram_test.cpp schedule_test.cpp virtual_lan.cpp
  LIBRARIES freshet_peers)
