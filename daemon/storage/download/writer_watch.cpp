#include "daemon/storage/download/writer_watch.hpp"

#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>
#include <utility>

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "daemon/base/text.hpp"

namespace freshet::storage {

namespace {

// One for the process, since a user may have only 128. It stays open, because closing it just after its last
// watch waits for the kernel, about 10 ms that a finished fetch would wait too.
struct Inotify {
  void read_events() {
    // Events of a file carry no name, so all have one size.
    std::array<std::uint8_t, 64 * sizeof(inotify_event)> events{};
    for (ssize_t size = 0; (size = read(descriptor, events.data(), events.size())) > 0;) {
      for (std::size_t at = 0; std::cmp_less(at, size); at += sizeof(inotify_event)) {
        const auto watch = load_le<int>(&events[at + offsetof(inotify_event, wd)]);
        if (const auto found = saw_writer.find(watch); found != saw_writer.end()) found->second = true;
        if (watch >= 0) continue;
        for (auto& [other, seen] : saw_writer) seen = true;  // The queue overflowed.
      }
    }
  }

  int descriptor = -1;
  std::mutex mutex;
  std::map<int, bool> saw_writer;
};

Inotify& shared_inotify() {
  static Inotify instance;
  return instance;
}

}  // namespace

// The kernel grants a read lease only if there is none. One that comes meanwhile is announced by a signal,
// and unlike SIGIO this one is ignored by default.
std::optional<bool> has_writer(const File& read_only) {
  const int descriptor = read_only.descriptor();
  if (fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0)
    return errno == EAGAIN ? std::optional(true) : std::nullopt;
  fcntl(descriptor, F_SETLEASE, F_UNLCK);
  return false;
}

WriterWatch::WriterWatch(const File& file) {
  Inotify& inotify = shared_inotify();
  const std::scoped_lock lock(inotify.mutex);
  if (inotify.descriptor < 0) inotify.descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  watch_ = inotify_add_watch(inotify.descriptor, fmt::format("/proc/self/fd/{}", file.descriptor()).c_str(),
                             IN_CLOSE_WRITE);
  if (watch_ >= 0) inotify.saw_writer[watch_] = false;
}

WriterWatch::~WriterWatch() {
  Inotify& inotify = shared_inotify();
  const std::scoped_lock lock(inotify.mutex);
  if (inotify.saw_writer.erase(watch_) > 0) inotify_rm_watch(inotify.descriptor, watch_);
}

bool WriterWatch::saw_writer() const {
  Inotify& inotify = shared_inotify();
  const std::scoped_lock lock(inotify.mutex);
  inotify.read_events();
  const auto found = inotify.saw_writer.find(watch_);
  return found != inotify.saw_writer.end() && std::exchange(found->second, false);
}

}  // namespace freshet::storage
