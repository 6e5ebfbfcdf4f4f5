#pragma once

#include <functional>
#include <set>

#include "daemon/storage/blocks/stream.hpp"

namespace freshet::storage {

// A whole share, which is only read: a seed's source, or a copy that is in place. Its owner may change it at
// any time, and is then told which file has been withdrawn.
class ServedTree final : public Stream {
 public:
  // Nothing in the tree had changed after `good_at` when it was found right. `on_first_change` may be null.
  ServedTree(std::shared_ptr<const Tree> tree, ChangeTime good_at, const Verified& verified = {},
             std::function<void()> on_first_change = {})
      : tree_(std::move(tree)),
        good_at_(good_at),
        verified_(verified),
        on_first_change_(std::move(on_first_change)) {
    verified_.root_inode = tree_->root().status().st_ino;
  }

  [[nodiscard]] Path scratch_folder() const override { return folder_of(tree_->root().path()); }
  [[nodiscard]] std::optional<Verified> verified() const override { return verified_; }
  void release_deleted_files() override;
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    return tree_->read(offset, out).empty();
  }
  void on_changed(std::uint64_t offset, std::size_t size) override;
  [[nodiscard]] std::vector<std::uint32_t> changed_files() const override;
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;

 private:
  [[nodiscard]] const char* fate_of(std::size_t entry) const;  // Null if it looks untouched.
  void report(std::size_t entry, const char* fate);

  std::shared_ptr<const Tree> tree_;
  ChangeTime good_at_;
  Verified verified_;
  std::function<void()> on_first_change_;
  mutable std::mutex mutex_;
  std::set<std::uint32_t> reported_;
};

}  // namespace freshet::storage
