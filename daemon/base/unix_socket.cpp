#include "daemon/base/unix_socket.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/base/text.hpp"

namespace freshet {
namespace {

// An address holds only 107 bytes, so a longer path is spelled through an open folder.
int call_with_address(int (*call)(int, const sockaddr*, socklen_t), const File& socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string spelled = socket.path();
  std::optional<File> folder;
  if (spelled.size() >= sizeof address.sun_path) {
    const int descriptor = open(folder_of(socket.path()).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return errno;
    folder.emplace(descriptor, socket.path());
    spelled = fmt::format("/proc/self/fd/{}/{}", descriptor, socket.path().filename().native());
  }
  std::ranges::copy(spelled, address.sun_path);
  return call(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0
                                                                                                     : errno;
}

}  // namespace

File make_unix_socket(const Path& path, int flags) {
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
  if (descriptor < 0) throw_file_error("open", path, errno);
  return {descriptor, path};
}

int bind_unix_socket(const File& socket) { return call_with_address(bind, socket); }
int connect_unix_socket(const File& socket) { return call_with_address(connect, socket); }

}  // namespace freshet
