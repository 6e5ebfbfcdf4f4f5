#pragma once

#include <sys/socket.h>

namespace freshet::net {

// False if the kernel refuses. Most options only tune a socket, and then that is ignored.
inline bool try_set_option(int socket, int level, int option, int value) {
  return setsockopt(socket, level, option, &value, sizeof value) == 0;
}

}  // namespace freshet::net
