#include "daemon/storage/blocks/served_tree.hpp"

#include "daemon/base/log.hpp"

namespace freshet::storage {
namespace {

// A folder of a million files may be removed in one go.
constexpr std::size_t kMaxReported = 64;

}  // namespace

const char* ServedTree::fate_of(std::size_t entry) const {
  const std::optional<struct stat> status = tree_->status(entry);
  if (!status || status->st_nlink == 0) return "has been removed or replaced";
  if (static_cast<std::uint64_t>(status->st_size) < tree_->table()[entry].size) return "has been cut short";
  return change_time(*status) > good_at_ ? "has changed" : nullptr;
}

void ServedTree::release_deleted_files() {
  tree_->close_deleted_files();
  if (tree_->root().status().st_nlink > 0) return;
  throw Error(
      fmt::format("{} has been deleted or replaced, so nothing is left to serve; seed or fetch it again",
                  tree_->root().path().native()));
}

void ServedTree::on_changed(std::uint64_t offset, std::size_t size) {
  const std::vector<manifest::Extent> extents = manifest::extents_of(tree_->table(), offset, size);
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
  log::warn("{} {} since it was hashed, and what differs is withdrawn; {}", tree_->path_of(entry).native(),
            fate, count == kMaxReported ? "no more files will be named" : "seed it again");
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
