freshet_test(web_tests
  SOURCES example_status.cpp http_client.cpp metrics_test.cpp routes_test.cpp server_test.cpp
  LIBRARIES freshet_web)
target_compile_definitions(web_tests PRIVATE FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# This one runs real daemons, as the tests of that program do.
target_sources(cli_tests PRIVATE http_client.cpp page_test.cpp)
