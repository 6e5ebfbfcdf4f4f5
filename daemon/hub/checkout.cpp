#include "daemon/hub/checkout.hpp"

#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/hub/file_hash.hpp"
#include "daemon/storage/block_device.hpp"

namespace freshet::hub {
namespace {

constexpr std::size_t kFilesAtOnce = 8;  // As the hub's own client.
constexpr Duration kProgressInterval = std::chrono::milliseconds(100);

// Through no symlink below the root.
File make_folders(const File& root, std::string_view path) {
  if (!path.empty() && !root.try_open_within(std::string(path), O_PATH | O_DIRECTORY)) {
    const File parent = make_folders(root, manifest::parent_path(path));
    if (mkdirat(parent.descriptor(), Path(path).filename().c_str(), ACCESSPERMS) != 0 && errno != EEXIST)
      throw_file_error("create", root.path_of(std::string(path)), errno);
    parent.sync();
  }
  return root.open_within(std::string(path), O_RDONLY | O_DIRECTORY);
}

File make_root(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw_file_error("create", path, error.value());
  return {path, O_RDONLY | O_DIRECTORY};
}

// A name that appears in one step, once `make` has made it under another.
void place(const File& folder, const std::string& name, bool replaces,
           const std::function<void(const std::string&)>& make) {
  storage::require_no_device_node(folder, name);
  const std::string hidden = unused_name_in("");
  try {
    make(hidden);
    if ((replaces ? renameat(folder.descriptor(), hidden.c_str(), folder.descriptor(), name.c_str())
                  : rename_without_replacing(folder.descriptor(), hidden, folder.path_of(name))) != 0)
      throw_file_error("create", folder.path_of(name), errno);
  } catch (...) {
    unlinkat(folder.descriptor(), hidden.c_str(), 0);
    throw;
  }
  folder.sync();
}

void write_new(const File& folder, const std::string& name, const std::function<void(const File&)>& write) {
  const int opened =
      openat(folder.descriptor(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  if (opened < 0) throw_file_error("write in", folder.path(), errno);
  File file(opened, folder.path_of(name));
  write(file);
  file.sync();
  file.close();
}

// The hash is of the copy, so that also a store that has decayed is caught.
void copy_checked(const Blob& blob, const File& to, const std::string& hash, const std::stop_token& stop) {
  Bytes buffer(std::size_t{1} << 20);
  std::uint64_t offset = 0;
  while (const std::size_t count = stop.stop_requested() ? 0 : blob.file().read_at(offset, buffer)) {
    to.write_at(offset, ByteView(buffer).first(count));
    offset += count;
  }
  if (!has_hash(to, hash, stop))
    throw InvalidData(
        fmt::format("{} was not copied right; check the disks, and try again", blob.file().path().native()));
}

bool is_file_with(const Path& path, std::optional<std::uint64_t> size, const std::string& hash,
                  const std::stop_token& stop) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) &&
         (!size || std::filesystem::file_size(path, absent) == *size) &&
         has_hash(File(path, O_RDONLY), hash, stop);
}

[[noreturn]] void throw_differs(const Path& path) {
  throw Error(fmt::format(
      "{} already exists and is not that file; give --update to replace it, or name another path with -o",
      path.native()));
}

class CheckoutRun {
 public:
  CheckoutRun(Hub& hub, const Checkout& checkout, CheckoutProgress& progress, const std::stop_token& stop)
      : hub_(hub),
        checkout_(checkout),
        progress_(progress),
        pass_on_stop_(stop, [this] { stop_.request_stop(); }),
        listing_(hub.catalog().resolve(checkout.revision, checkout.token, stop)),
        chosen_(choose()),
        root_(make_root(checkout.is_cache ? checkout.target / checkout.revision.cache_folder()
                                          : checkout.target)) {}

  CheckoutResult run() {
    // Names with the same bytes share one blob, which the store has only once.
    std::map<std::string, std::vector<const ListedEntry*>> by_hash;
    for (const ListedEntry* file : chosen_) by_hash[file->hash()].push_back(file);
    std::vector<std::vector<const ListedEntry*>> groups;
    groups.reserve(by_hash.size());
    for (auto& [hash, files] : by_hash) groups.push_back(std::move(files));
    // All that is there is looked at first, so that a refusal comes before any download.
    in_parallel(groups, [this](auto& files) {
      std::erase_if(files, [this](const ListedEntry* file) { return is_there(*file); });
    });
    in_parallel(groups, [this](const auto& files) { fetch(files); });
    if (!checkout_.is_cache) return {root_.path(), listing_->commit};
    for (const ListedEntry* file : chosen_) link_in_snapshot(*file);
    if (checkout_.revision.name != listing_->commit) write_reference();
    return {root_.path_of("snapshots/" + listing_->commit), listing_->commit};
  }

 private:
  std::vector<const ListedEntry*> choose() {
    std::vector<const ListedEntry*> files;
    for (const ListedEntry& entry : listing_->entries) {
      if (entry.is_folder || !checkout_.filter.chooses(entry.path, false)) continue;
      // This throws, with the origin's own words if it refuses the file.
      if (!is_object_id(entry.hash())) std::ignore = locate(entry);
      files.push_back(&entry);
      progress_.total_bytes += entry.size;
    }
    if (files.empty())
      throw Error(
          fmt::format("{} has no file that is chosen; check the patterns", checkout_.revision.repository));
    return files;
  }

  [[nodiscard]] WantedFile locate(const ListedEntry& file) const {
    return hub_.catalog().locate(checkout_.revision, *listing_, file, checkout_.token, stop_.get_token());
  }

  // The first failure stops the rest, and is thrown.
  template <class Item, class Work>
  void in_parallel(std::vector<Item>& items, Work work) {
    std::atomic<std::size_t> next = 0;
    std::exception_ptr failure;
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < std::min(kFilesAtOnce, items.size()); ++i) {
      threads.emplace_back([&] {
        try {
          for (std::size_t item = next++; item < items.size() && !stop_.stop_requested(); item = next++)
            work(items[item]);
        } catch (...) {
          if (stop_.request_stop()) failure = std::current_exception();
        }
      });
    }
    threads.clear();
    if (failure) std::rethrow_exception(failure);
    if (stop_.stop_requested())
      throw Error(
          fmt::format("stopped before {} was whole; run the same command to go on", root_.path().native()));
  }

  [[nodiscard]] std::string stored_name(const ListedEntry& file) const {
    return checkout_.is_cache ? "blobs/" + file.hash() : file.path;
  }

  bool is_there(const ListedEntry& file) {
    const Path path = root_.path_of(stored_name(file));
    if (!is_file_with(path, file.size, file.hash(), stop_.get_token())) {
      if (is_present(path) && !replaces()) throw_differs(path);
      return false;
    }
    progress_.done_bytes += file.size;
    progress_.found_bytes += file.size;
    return true;
  }

  // A blob of a cache is named by its hash, so one that differs is damaged.
  [[nodiscard]] bool replaces() const { return checkout_.updates || checkout_.is_cache; }

  std::shared_ptr<Blob> open_when_there_is_room(const WantedFile& wanted) {
    for (;; std::this_thread::sleep_for(kProgressInterval)) {
      try {
        return hub_.open(wanted);
      } catch (const HubError& error) {
        if (error.status() != http_status::kTooManyRequests || stop_.stop_requested()) throw;
      }
    }
  }

  std::shared_ptr<Blob> await(const WantedFile& wanted) {
    std::shared_ptr<Blob> blob = open_when_there_is_room(wanted);
    for (std::uint64_t counted = 0;;) {
      const Blob::Progress now =
          blob->wait([](const Blob::Progress& progress) { return progress.is_settled; },
                     Clock::now() + kProgressInterval, stop_.get_token());
      if (now.failure) throw HubError(*now.failure);
      if (stop_.stop_requested()) throw Error("the download was stopped");
      progress_.done_bytes += now.arrived - std::exchange(counted, now.arrived);
      if (now.is_settled) return blob;
    }
  }

  void fetch(const std::vector<const ListedEntry*>& files) {
    if (files.empty()) return;
    const std::shared_ptr<Blob> blob = await(locate(*files.front()));
    progress_.done_bytes += (files.size() - 1) * blob->size();
    for (const ListedEntry* file : std::span(files).first(checkout_.is_cache ? 1 : files.size())) {
      const std::string path = stored_name(*file);
      const File folder = make_folders(root_, manifest::parent_path(path));
      place(folder, Path(path).filename(), replaces(), [&](const std::string& hidden) {
        if (checkout_.moves_files && hub_.store().move_out(blob->key(), folder, hidden)) return;
        try {
          write_new(folder, hidden,
                    [&](const File& to) { copy_checked(*blob, to, file->hash(), stop_.get_token()); });
        } catch (const InvalidData&) {
          if (!stop_.stop_requested()) hub_.store().erase(blob->key());
          throw;
        }
      });
    }
  }

  void link_in_snapshot(const ListedEntry& file) const {
    const std::string path = fmt::format("snapshots/{}/{}", listing_->commit, file.path);
    const File folder = make_folders(root_, manifest::parent_path(path));
    std::string destination = stored_name(file);
    for (auto depth = std::ranges::count(path, '/'); depth > 0; --depth) destination.insert(0, "../");
    std::error_code no_link;
    if (std::filesystem::read_symlink(root_.path_of(path), no_link) == destination) return;
    if (is_file_with(root_.path_of(path), file.size, file.hash(), stop_.get_token())) return;
    if (no_link && is_present(root_.path_of(path)) && !checkout_.updates) throw_differs(root_.path_of(path));
    place(folder, Path(path).filename(), true, [&](const std::string& hidden) {
      if (symlinkat(destination.c_str(), folder.descriptor(), hidden.c_str()) != 0)
        throw_file_error("write in", folder.path(), errno);
    });
  }

  // Last, since a client that is offline takes it to mean that the snapshot is there. It has no line end.
  void write_reference() const {
    const std::string path = "refs/" + checkout_.revision.name;
    const File folder = make_folders(root_, manifest::parent_path(path));
    place(folder, Path(path).filename(), true, [&](const std::string& hidden) {
      write_new(folder, hidden, [&](const File& file) { file.write_at(0, bytes_of(listing_->commit)); });
    });
  }

  Hub& hub_;
  const Checkout& checkout_;
  CheckoutProgress& progress_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;
  std::shared_ptr<const Listing> listing_;
  std::vector<const ListedEntry*> chosen_;
  File root_;
};

}  // namespace

CheckoutResult check_out(Hub& hub, const Checkout& checkout, CheckoutProgress& progress,
                         const std::stop_token& stop) {
  return CheckoutRun(hub, checkout, progress, stop).run();
}

void download_url(const std::string& url, const std::string& sha256, const Path& target, bool replaces,
                  const std::stop_token& stop) {
  // Also behind a symlink, as in /dev/disk.
  if (const Path real = real_path(target); is_present(real))
    storage::require_no_device_node(File(real, O_PATH | O_NOFOLLOW), "");
  if (!sha256.empty() && is_file_with(target, std::nullopt, sha256, stop)) return;
  if (is_present(target) && !replaces) {
    if (!sha256.empty()) throw_differs(target);
    throw Error(fmt::format(
        "{} already exists; give --sha256 to check it, --update to replace it, or another path with -o",
        target.native()));
  }
  const File folder = make_root(folder_of(target));
  place(folder, target.filename(), replaces, [&](const std::string& hidden) {
    write_new(folder, hidden, [&](const File& file) {
      file.resize(Origin().download(
          {url}, 0, !sha256.empty(),
          [&](std::uint64_t offset, ByteView bytes) { file.write_at(offset, bytes); }, stop));
      if (!sha256.empty() && !has_hash(file, sha256, stop))
        throw Error(
            fmt::format("{} does not have that SHA-256, and is not kept; check the address and the hash",
                        shown_url(url)));
    });
  });
}

}  // namespace freshet::hub
