#pragma once

#include <atomic>
#include <shared_mutex>

#include "daemon/storage/blocks/served_tree.hpp"
#include "daemon/storage/download/device_image.hpp"
#include "daemon/storage/download/download.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/download/writer_watch.hpp"
#include "daemon/storage/state/state_folder.hpp"

namespace freshet::storage {

// A one-file share that is being written in place, onto the start of a block device. No progress is recorded:
// nothing but its bytes can tell that a device is as it was left, so each run reads what is there.
class DeviceDownload final : public Download {
 public:
  // Writes nothing to the device. Throws Error unless the share fits. The manifest is whole, and outlives
  // this.
  DeviceDownload(std::shared_ptr<ClaimedDevice> device, const manifest::Manifest& manifest, StateFolder state,
                 std::stop_token stop);

  // Within the state folder.
  [[nodiscard]] const std::shared_ptr<PartFolder>& deposits_folder() const { return folder_; }

  [[nodiscard]] manifest::BlockSet written() const override;
  [[nodiscard]] Path scratch_folder() const override { return state_.path(); }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override;
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;
  void checkpoint() override;

  // The check is what writes the blocks of zeros, beside the transfer.
  [[nodiscard]] bool needs_check() const override { return !has_zeros_; }
  void check() override;
  void on_changed(std::uint64_t offset, std::size_t size) override;
  [[nodiscard]] bool is_damaged() const override { return is_damaged_; }
  manifest::BlockSet repair() override;

  void commit() override;
  [[nodiscard]] std::optional<Verified> verified() const override;
  [[nodiscard]] std::vector<std::uint32_t> changed_files() const override;
  [[nodiscard]] bool has_open_files() const override;
  void release_deleted_files() override;

 private:
  [[nodiscard]] bool note_write(std::uint64_t offset, std::uint64_t end);
  void blank_page_if_unused(std::uint64_t edge);
  void stop_writes();
  void sync();
  [[nodiscard]] bool read_back();
  [[noreturn]] void throw_damaged();

  std::shared_ptr<ClaimedDevice> device_;
  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  StateFolder state_;
  std::stop_token stop_;
  WriterWatch watch_;
  std::shared_ptr<PartFolder> folder_;

  // The locks are taken in the order in which they stand here.
  std::mutex checking_;  // Held by a check, a repair or the commit.
  Zeros zeros_ = Zeros::kUnknown;

  std::mutex syncing_;  // Guards these two.
  std::optional<Error> sync_failure_;
  bool is_folder_listed_ = false;

  std::shared_mutex writing_;  // Each write shares it.

  mutable std::mutex bookkeeping_;  // Guards these two.
  manifest::BlockSet written_;      // With those that are being written.
  std::uint64_t bytes_since_writeback_ = 0;

  std::atomic<bool> has_zeros_ = false;
  std::atomic<bool> is_closed_ = false;  // A second copy of a block may still come, and is dropped.
  std::atomic<bool> is_damaged_ = false;
  std::unique_ptr<ServedTree> served_;  // Set before the next.
  std::atomic<bool> is_committed_ = false;
};

}  // namespace freshet::storage
