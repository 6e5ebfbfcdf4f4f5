freshet_library(freshet_discovery
  SOURCES datagram.cpp discovery.cpp interfaces.cpp multicast_socket.cpp netlink.cpp schedule.cpp
  PUBLIC freshet_net
  PRIVATE freshet_proto)
