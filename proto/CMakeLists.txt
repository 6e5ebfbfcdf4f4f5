set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

foreach(name control discovery fleet manifest wire)
  add_custom_command(
    OUTPUT ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h
    COMMAND protobuf::protoc --cpp_out=${generated} -I ${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto)
  list(APPEND sources ${generated}/proto/${name}.pb.cc)
endforeach()

add_library(freshet_proto STATIC ${sources})
target_include_directories(freshet_proto SYSTEM PUBLIC ${generated})
target_link_libraries(freshet_proto PUBLIC protobuf::libprotobuf-lite)
