#include "daemon/storage/blocks/served_tree.hpp"

#include <list>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/base/log.hpp"
#include "daemon/base/threads.hpp"
#include "daemon/storage/block_device.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

// A folder of a million files may be removed in one go.
constexpr std::size_t kMaxReported = 64;

// Those of the whole process, the most recently used last. A tree is closed outside the lock, since that may
// wait for its disk.
class OpenTrees {
 public:
  using TreeRef = std::shared_ptr<const Tree>;

  static OpenTrees& all() {
    static OpenTrees trees;
    return trees;
  }

  TreeRef find(const ServedTree* owner, bool is_use) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, owner, &Entry::first);
    if (found == entries_.end()) return nullptr;
    if (is_use) entries_.splice(entries_.end(), entries_, found);
    return found->second;
  }

  // Null removes it.
  void put(const ServedTree* owner, TreeRef tree) {
    std::list<Entry> closing;
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(entries_, owner, &Entry::first); found != entries_.end())
      closing.splice(closing.end(), entries_, found);
    if (tree) entries_.emplace_back(owner, std::move(tree));
    if (entries_.size() > capacity_) closing.splice(closing.end(), entries_, entries_.begin());
  }

 private:
  using Entry = std::pair<const ServedTree*, TreeRef>;

  // A tree has up to 17 descriptors, so all take at most a quarter of the limit.
  std::size_t capacity_ = std::clamp<std::size_t>(descriptor_limit() / 68, 1, 64);
  AdaptiveMutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace

ServedTree::ServedTree(std::shared_ptr<const Tree> tree, ChangeTime good_at, const Verified& verified,
                       std::function<void()> on_first_change)
    : path_(tree->root().path()),
      table_(tree->shared_table()),
      follow_(tree->symlinks().follow()),
      device_(tree->root().status().st_dev),
      is_local_(traits_of(tree->root()).is_local || is_block_device(tree->root())),
      good_at_(good_at),
      verified_(verified),
      on_first_change_(std::move(on_first_change)) {
  verified_.root_inode = tree->root().status().st_ino;
  OpenTrees::all().put(this, std::move(tree));
}

ServedTree::~ServedTree() { OpenTrees::all().put(this, nullptr); }

std::shared_ptr<const Tree> ServedTree::open() const {
  if (auto tree = OpenTrees::all().find(this, true)) return tree;
  struct stat named{};
  if (stat(path_.c_str(), &named) != 0 || named.st_dev != device_ || named.st_ino != verified_.root_inode)
    return nullptr;
  auto tree = std::make_shared<const Tree>(open_source(path_), table_, follow_);
  OpenTrees::all().put(this, tree);
  return tree;
}

bool ServedTree::read(std::uint64_t offset, MutableBytes out) const {
  const std::shared_ptr<const Tree> tree = open();
  return tree && tree->read(offset, out).empty();
}

const char* ServedTree::fate_of(std::size_t entry) const {
  const std::shared_ptr<const Tree> tree = open();
  const std::optional<struct stat> status = tree ? tree->status(entry) : std::nullopt;
  if (!status || status->st_nlink == 0) return "has been removed or replaced";
  if (S_ISREG(status->st_mode) && static_cast<std::uint64_t>(status->st_size) < (*table_)[entry].size)
    return "has been cut short";
  return change_time(*status) > good_at_ ? "has changed" : nullptr;
}

bool ServedTree::has_open_files() const { return OpenTrees::all().find(this, false) != nullptr; }

void ServedTree::release_deleted_files() {
  const std::shared_ptr<const Tree> tree = OpenTrees::all().find(this, false);
  if (!tree) return;
  tree->close_deleted_files();
  if (tree->root().status().st_nlink > 0) return;
  throw Error(
      fmt::format("{} has been deleted or replaced, so nothing is left to serve; seed or fetch it again",
                  path_.native()));
}

void ServedTree::on_changed(std::uint64_t offset, std::size_t size) {
  const std::vector<manifest::Extent> extents = manifest::extents_of(*table_, offset, size);
  bool is_explained = false;
  for (const manifest::Extent& extent : extents) {
    if (const char* fate = fate_of(extent.entry)) {
      report(extent.entry, fate);
      is_explained = true;
    }
  }
  if (is_explained) return;
  for (const manifest::Extent& extent : extents) {
    report(extent.entry, extents.size() == 1 ? "has changed" : "may have changed");
  }
}

void ServedTree::report(std::size_t entry, const char* fate) {
  std::unique_lock lock(mutex_);
  if (reported_.size() == kMaxReported || !reported_.insert(static_cast<std::uint32_t>(entry)).second) return;
  const std::size_t count = reported_.size();
  lock.unlock();
  const std::string& name = (*table_)[entry].path;
  log::warn("{} {} since it was hashed, and what differs is withdrawn; {}",
            (name.empty() ? path_ : path_ / name).native(), fate,
            count == kMaxReported ? "no more files will be named" : "seed it again");
  if (count == 1 && on_first_change_) on_first_change_();
}

std::vector<std::uint32_t> ServedTree::changed_files() const {
  const std::scoped_lock lock(mutex_);
  return {reported_.begin(), reported_.end()};
}

void ServedTree::write(std::uint64_t /*offset*/, std::span<const ByteView> /*pieces*/) {
  require(false, "a tree that is whole is never written");
}

}  // namespace freshet::storage
