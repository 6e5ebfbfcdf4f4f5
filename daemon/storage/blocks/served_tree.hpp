#pragma once

#include <functional>
#include <set>

#include "daemon/storage/blocks/stream.hpp"
#include "daemon/storage/file_system.hpp"

namespace freshet::storage {

// A whole share, which is only read: a seed's source, or a copy that is in place. Its owner may change it at
// any time, and is then told which file has been withdrawn.
//
// A daemon may have more shares than descriptors. So only the trees that were read most recently stay open,
// and the others are opened again by their paths.
class ServedTree final : public Stream {
 public:
  // Nothing in the tree had changed after `good_at` when it was found right. `on_first_change` may be null.
  ServedTree(std::shared_ptr<const Tree> tree, ChangeTime good_at, const Verified& verified = {},
             std::function<void()> on_first_change = {});
  ServedTree(const ServedTree&) = delete;
  ServedTree& operator=(const ServedTree&) = delete;
  ~ServedTree() override;

  [[nodiscard]] Path scratch_folder() const override { return folder_of(path_); }
  [[nodiscard]] std::optional<Verified> verified() const override { return verified_; }
  [[nodiscard]] bool is_local() const override { return is_local_; }
  [[nodiscard]] bool has_open_files() const override;
  void release_deleted_files() override;
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override;
  void on_changed(std::uint64_t offset, std::size_t size) override;
  [[nodiscard]] std::vector<std::uint32_t> changed_files() const override;
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;

 private:
  [[nodiscard]] std::shared_ptr<const Tree> open() const;      // Null if another file has its place, or none.
  [[nodiscard]] const char* fate_of(std::size_t entry) const;  // Null if it looks untouched.
  void report(std::size_t entry, const char* fate);

  Path path_;
  std::shared_ptr<const manifest::FileTable> table_;
  Follow follow_;
  dev_t device_;
  bool is_local_;
  ChangeTime good_at_;
  Verified verified_;
  std::function<void()> on_first_change_;
  mutable std::mutex mutex_;
  std::set<std::uint32_t> reported_;
};

}  // namespace freshet::storage
