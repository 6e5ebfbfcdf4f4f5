freshet_library(freshet_hub_parsers
  SOURCES byte_range.cpp listing.cpp offer.cpp repository.cpp
  PUBLIC freshet_manifest freshet_proto
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(freshet_hub_parsers PRIVATE -O1)

freshet_library(freshet_hub
  SOURCES
    blob.cpp
    catalog.cpp
    checkout.cpp
    client_connection.cpp
    curl.cpp
    file_hash.cpp
    fleet.cpp
    hub.cpp
    mirror.cpp
    origin.cpp
    pieces.cpp
    store.cpp
    transfer.cpp
  PUBLIC freshet_hub_parsers freshet_session freshet_web OpenSSL::Crypto
  PRIVATE ${CMAKE_DL_LIBS})
# Only its headers: curl.cpp loads the library when it is first needed.
target_include_directories(freshet_hub SYSTEM PRIVATE ${curl_INCLUDE_DIR})
# Bytes move through the kernel and the data plane, not through this code, and its libraries are slow to optimise.
target_compile_options(freshet_hub PRIVATE -O1)
