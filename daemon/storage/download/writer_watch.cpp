#include "daemon/storage/download/writer_watch.hpp"

#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "daemon/base/text.hpp"

namespace freshet::storage {

// One for the process, since a user may have only 128. It lives as long as some watch does.
struct WriterWatch::Inotify {
  Inotify() = default;
  Inotify(const Inotify&) = delete;
  Inotify& operator=(const Inotify&) = delete;
  // Closing waits up to 20 ms for the kernel to free the last watch, and a finished fetch would wait with it.
  ~Inotify() {
    if (descriptor < 0) return;
    try {
      std::thread(close, descriptor).detach();
    } catch (const std::exception&) {
      close(descriptor);
    }
  }

  static std::shared_ptr<Inotify> shared() {
    static std::mutex making;
    static std::weak_ptr<Inotify> current;
    const std::scoped_lock lock(making);
    std::shared_ptr<Inotify> instance = current.lock();
    if (!instance) current = instance = std::make_shared<Inotify>();
    return instance;
  }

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

  int descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  std::mutex mutex;
  std::map<int, bool> saw_writer;
};

// The kernel grants a read lease only if there is none. One that comes meanwhile is announced by a signal,
// and unlike SIGIO this one is ignored by default.
std::optional<bool> has_writer(const File& read_only) {
  const int descriptor = read_only.descriptor();
  if (fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0)
    return errno == EAGAIN ? std::optional(true) : std::nullopt;
  fcntl(descriptor, F_SETLEASE, F_UNLCK);
  return false;
}

WriterWatch::WriterWatch(const File& file) : inotify_(Inotify::shared()) {
  const std::scoped_lock lock(inotify_->mutex);
  watch_ = inotify_add_watch(inotify_->descriptor, fmt::format("/proc/self/fd/{}", file.descriptor()).c_str(),
                             IN_CLOSE_WRITE);
  if (watch_ >= 0) inotify_->saw_writer[watch_] = false;
}

WriterWatch::~WriterWatch() {
  const std::scoped_lock lock(inotify_->mutex);
  if (inotify_->saw_writer.erase(watch_) > 0) inotify_rm_watch(inotify_->descriptor, watch_);
}

bool WriterWatch::saw_writer() const {
  const std::scoped_lock lock(inotify_->mutex);
  inotify_->read_events();
  const auto found = inotify_->saw_writer.find(watch_);
  return found != inotify_->saw_writer.end() && std::exchange(found->second, false);
}

}  // namespace freshet::storage
