# Other presets declare these sources without building them, which lets clang-tidy find them.
add_library(freshet_fuzz_targets OBJECT EXCLUDE_FROM_ALL
  decompress_fuzz.cpp discovery_fuzz.cpp engine_fuzz.cpp hub_fuzz.cpp main.cpp manifest_fuzz.cpp
  multicast_fuzz.cpp text_fuzz.cpp wire_fuzz.cpp)
target_link_libraries(freshet_fuzz_targets PUBLIC freshet_beacon freshet_codecs freshet_hub_parsers freshet_multicast freshet_proto freshet_swarm freshet_protocol)

set_target_properties(freshet_fuzz_targets PROPERTIES UNITY_BUILD OFF) # Each file opens its subject's namespace.

target_sources(freshet_fuzz_targets PRIVATE lab_fuzz.cpp)
if(FRESHET_FUZZ)
  # Only the lab's parsers: its libraries would bring in the whole daemon.
  foreach(source attack/plans serve/access sim/settings sim/sweep sim/value_text)
    target_sources(freshet_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tools/lab/${source}.cpp)
  endforeach()
  target_sources(freshet_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/daemon/web/http.cpp)
  add_executable(freshet-fuzz)
  target_link_libraries(freshet-fuzz PRIVATE freshet_fuzz_targets)
  target_link_options(freshet-fuzz PRIVATE -fsanitize=fuzzer)
endif()
