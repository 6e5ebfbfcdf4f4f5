#include "daemon/hub/store.hpp"

#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "daemon/base/log.hpp"
#include "daemon/hub/hub_error.hpp"
#include "daemon/hub/repository.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::hub {
namespace {

// Its name has the format's version.
constexpr const char* kStoreFolder = "store-1";
// A stored file has this modification time, 2000-01-01, so any write to it shows. Its access time is its last
// use.
constexpr std::time_t kVerifiedTime = 946'684'800;

File lock_store(const Path& folder) {
  std::error_code error;
  for (const char* name : {"files", "incoming", "doubted", "restricted"}) {
    if (!error) std::filesystem::create_directories(folder / name, error);
  }
  if (error) throw_file_error("create", folder, error.value());
  set_permissions(File(folder, O_RDONLY | O_DIRECTORY), S_IRWXU);  // It may hold gated files.
  File lock(folder / "lock", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error(fmt::format("another process is using {}; wait for it, or name another folder",
                            folder_of(folder).native()));
  return lock;
}

void set_times(const File& file, const timespec& modified) {
  const std::array<timespec, 2> times{{{0, UTIME_NOW}, modified}};
  if (futimens(file.descriptor(), times.data()) != 0) throw_file_error("set the time of", file.path(), errno);
}

}  // namespace

Store::Incoming::~Incoming() {
  unlink(file_.path().c_str());
  const std::scoped_lock lock(store_->mutex_);
  store_->incoming_bytes_ -= size_;
}

void Store::Incoming::commit(const Digest& key) {
  set_times(file_, {kVerifiedTime, 0});
  file_.sync();
  rename_durably(file_.path(), store_->path_of(key), IfExists::kReplace);
  const std::scoped_lock lock(store_->mutex_);
  store_->incoming_bytes_ -= size_;
  store_->remember(key, std::exchange(size_, 0));
}

Store::Store(const Path& folder, std::uint64_t limit_bytes)
    : folder_(folder / kStoreFolder), limit_bytes_(limit_bytes), lock_(lock_store(folder_)) {
  load();
}

void Store::load() {
  const File incoming(folder_ / "incoming", O_RDONLY | O_DIRECTORY);
  for (const std::string& name : storage::list_names(incoming)) storage::remove_tree(incoming, name);
  std::vector<std::tuple<std::time_t, long, Digest, std::uint64_t>> found;
  storage::walk(File(folder_ / "files", O_RDONLY | O_DIRECTORY),
                [&](const std::string& name, const struct stat& status) {
                  if (name.size() == 2 * sizeof(Digest) && is_object_id(name))
                    found.emplace_back(status.st_atim.tv_sec, status.st_atim.tv_nsec,
                                       load_le<Digest>(from_hex(name).data()), status.st_size);
                  return false;
                });
  std::ranges::sort(found);
  for (const auto& [seconds, nanoseconds, key, size] : found) remember(key, size);
  while (stored_bytes_ > limit_bytes_) erase(Digest(by_use_.front().first));
}

void Store::forget(const Digest& key) {
  const auto place = places_.extract(key);
  if (place.empty()) return;
  stored_bytes_ -= place.mapped()->second;
  by_use_.erase(place.mapped());
}

void Store::remember(const Digest& key, std::uint64_t size) {
  forget(key);
  places_[key] = by_use_.emplace(by_use_.end(), key, size);
  stored_bytes_ += size;
}

bool Store::has(const Digest& key) const {
  const std::scoped_lock lock(mutex_);
  return places_.contains(key);
}

std::uint64_t Store::bytes() const {
  const std::scoped_lock lock(mutex_);
  return stored_bytes_ + incoming_bytes_;
}

bool Store::is_untouched(const File& stored) {
  const timespec modified = stored.status().st_mtim;
  return modified.tv_sec == kVerifiedTime && modified.tv_nsec == 0;
}

std::optional<File> Store::open(const Digest& key) {
  std::unique_lock lock(mutex_);
  const auto place = places_.find(key);
  if (place == places_.end()) return std::nullopt;
  by_use_.splice(by_use_.end(), by_use_, place->second);
  lock.unlock();
  const int opened = ::open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (opened < 0 && errno != ENOENT) throw_file_error("open", path_of(key), errno);
  if (opened >= 0) {
    File file(opened, path_of(key));
    if (is_untouched(file)) {
      set_times(file, {0, UTIME_OMIT});
      return file;
    }
    log::warn("{} has been changed, and is dropped", file.path().native());
  }
  erase(key);
  return std::nullopt;
}

void Store::erase(const Digest& key) {
  unlink(path_of(key).c_str());
  const std::scoped_lock lock(mutex_);
  forget(key);
}

std::unique_ptr<Store::Incoming> Store::reserve(std::uint64_t size) {
  if (size > limit_bytes_) {
    throw HubError(http_status::kInsufficientStorage,
                   fmt::format("a file of {} does not fit the store; raise --hub-store-size",
                               human_bytes(static_cast<double>(size))));
  }
  File file(unused_name_in(folder_ / "incoming"), O_RDWR | O_CREAT | O_EXCL, DEFFILEMODE);
  std::unique_lock lock(mutex_);
  incoming_bytes_ += size;
  const bool fits = incoming_bytes_ <= limit_bytes_;
  lock.unlock();
  auto incoming = std::make_unique<Incoming>(shared_from_this(), std::move(file), size);
  if (!fits)
    throw HubError(http_status::kTooManyRequests,
                   "the store is full of files that are arriving; try again, or raise --hub-store-size");
  // A disk that is full counts as a limit too, if dropping files can help. Those that arrive are sparse at
  // first.
  std::error_code unknown;
  for (;;) {
    const std::uint64_t free_bytes = std::filesystem::space(folder_, unknown).available;
    lock.lock();
    if (by_use_.empty() || (stored_bytes_ + incoming_bytes_ <= limit_bytes_ &&
                            (free_bytes >= incoming_bytes_ || free_bytes + stored_bytes_ < size)))
      break;
    const Digest oldest = by_use_.front().first;
    lock.unlock();
    erase(oldest);
  }
  lock.unlock();
  return incoming;
}

void Store::put(const Digest& key, ByteView bytes) {
  const std::unique_ptr<Incoming> incoming = reserve(bytes.size());
  incoming->file().write_at(0, bytes);
  incoming->commit(key);
}

bool Store::move_out(const Digest& key, const File& folder, const std::string& name) {
  const std::optional<File> file = open(key);
  if (!file || renameat(AT_FDCWD, file->path().c_str(), folder.descriptor(), name.c_str()) != 0) return false;
  set_times(*file, {0, UTIME_NOW});
  const std::scoped_lock lock(mutex_);
  forget(key);
  return true;
}

void Store::set_mark(Mark mark, const Digest& key, bool is_set) const {
  if (is_set == has_mark(mark, key)) return;
  if (is_set) return write_private_file(path_of(mark, key), {}, IfExists::kKeep);
  unlink(path_of(mark, key).c_str());
}

}  // namespace freshet::hub
