// Stream sockets that have a path, of any length.
#pragma once

#include "daemon/base/file.hpp"

namespace freshet {

// Neither bound nor connected. `flags` are those of socket(2). Throws Error.
File make_unix_socket(const Path& path, int flags = 0);

// To the socket's path. These return 0 or the error number.
int bind_unix_socket(const File& socket);
int connect_unix_socket(const File& socket);

}  // namespace freshet
