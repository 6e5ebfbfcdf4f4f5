freshet_test(cli_tests
  SOURCES bad_input_test.cpp folder_test.cpp processes.cpp protocol_test.cpp raw_peer.cpp transfer_test.cpp
  LIBRARIES freshet_lab OpenSSL::SSL)
add_dependencies(cli_tests freshet freshet-lab)
