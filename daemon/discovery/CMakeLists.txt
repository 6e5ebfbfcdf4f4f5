# Discovery's bytes and timing, without its sockets.
freshet_library(freshet_beacon
  SOURCES datagram.cpp schedule.cpp
  PUBLIC freshet_wire
  PRIVATE freshet_proto)

freshet_library(freshet_discovery
  SOURCES discovery.cpp interfaces.cpp multicast_socket.cpp netlink.cpp
  PUBLIC freshet_beacon freshet_net)
