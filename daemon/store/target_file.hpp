#pragma once

#include <atomic>
#include <mutex>

#include "daemon/share/file_table.hpp"
#include "daemon/store/stream.hpp"

namespace freshet::store {

// A file that is being fetched. It is written once, under a hidden name beside its target, and renamed by
// commit. Nothing that exists is ever replaced.
class TargetFile final : public Stream {
 public:
  // Fails at once, before any peer is asked, if the target exists or cannot be created.
  explicit TargetFile(Path target);
  TargetFile(const TargetFile&) = delete;
  TargetFile& operator=(const TargetFile&) = delete;
  ~TargetFile() override;  // Removes an unfinished draft.

  // Called once the manifest tells what is coming.
  void prepare(const share::FileTable& table);

  [[nodiscard]] const Path& path() const override { return target_; }
  [[nodiscard]] bool holds_everything() const override { return false; }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    return draft_.read_at(offset, out) == out.size();
  }
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;
  void commit() override;

 private:
  Path target_;
  File draft_;
  mode_t mode_ = 0;
  std::mutex writing_;
  bool closed_to_writes_ = false;  // A second copy of a block may still be on its way at the commit.
  std::atomic<std::uint64_t> bytes_written_ = 0;
  std::atomic<bool> finished_ = false;
};

}  // namespace freshet::store
