freshet_embed(page_files ${CMAKE_CURRENT_SOURCE_DIR}/page
  index.html icon.svg page.css charts.js format.js page.js share.js status.js view.js)
configure_file(page_files.cpp.in page_files.cpp @ONLY)

freshet_library(freshet_web
  SOURCES hosts.cpp http.cpp metrics.cpp routes.cpp server.cpp ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp
  PUBLIC freshet_status Boost::headers
  PRIVATE Threads::Threads)
# It answers a few requests a second, and Asio is slow to optimise.
set_source_files_properties(server.cpp PROPERTIES COMPILE_OPTIONS -O1)
