// Disks and partitions, as the source or the target of a share.
#pragma once

#include "daemon/base/file.hpp"

namespace freshet::storage {

bool is_block_device(const File& file);
bool is_block_device(const Path& path);  // Also through a symlink.

// Throws Error if that name is a device node, which a rename over it would remove.
void require_no_device_node(const File& folder, const std::string& name);

std::uint64_t device_size(const File& device);

// Changes when the device is resized, gets another medium, or is written through this kernel. Other machines
// can write to some devices, so it is a reason to read one again, and never a proof that none is needed.
std::string device_change_counters(dev_t device);

// Syncs the device and empties its page cache, so that reads tell what it holds. The cache misses what was
// written through a partition or by another machine, and keeps pages whose write has failed.
void drop_device_cache(const File& device);

// Throws Error if it is empty, or a file system on it is mounted read-write. Returns warnings.
std::vector<std::string> check_source_device(const File& device);

// A device that is open for writing. Until it is closed, no part of it can be mounted or claimed again.
class ClaimedDevice {
 public:
  // Writes nothing. Throws Error unless it is a block device that is writable and not in use.
  explicit ClaimedDevice(const Path& path);

  [[nodiscard]] const File& reader() const { return reader_; }
  [[nodiscard]] const File& writer() const { return writer_; }
  // A write that covers part of such a unit makes the kernel read the rest first.
  [[nodiscard]] std::size_t page_bytes() const { return page_bytes_; }

  // These two take whole pages. The first sends no data, and is false if the device has no command for that.
  [[nodiscard]] bool try_unmap(std::uint64_t offset, std::uint64_t size) const;
  void zero_out(std::uint64_t offset, std::uint64_t size) const;

  // Has the kernel read the partition table again, and closes the writer.
  void release();

 private:
  File reader_;
  File writer_;
  std::size_t page_bytes_;
};

}  // namespace freshet::storage
