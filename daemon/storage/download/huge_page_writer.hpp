#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "daemon/base/file.hpp"

namespace freshet::storage {

// Writes a file in a tmpfs without the file's lock, so that any number of threads can at once. It gives the
// file huge pages, maps them, and has the kernel copy into the mapping. This process never touches the
// mapping, so neither a full disk nor a file that is cut short can raise a signal. The file's times do not
// move. Thread-safe.
class HugePageWriter {
 public:
  static constexpr std::size_t kPageBytes = std::size_t{2} << 20;

  HugePageWriter(const File& read_write, std::uint64_t size);
  HugePageWriter(const HugePageWriter&) = delete;
  HugePageWriter& operator=(const HugePageWriter&) = delete;
  ~HugePageWriter();

  // Where it fails, as it does before Linux 6.1 and in the file's last part of a page, a plain write does the
  // work or reports why it cannot.
  [[nodiscard]] bool try_write(std::uint64_t offset, std::span<const ByteView> pieces);

 private:
  struct Page {
    std::mutex mutex;
    std::size_t users = 0;  // It is mapped while it has any.
    bool is_huge = false;
  };

  bool map(std::size_t page);
  void unmap(std::size_t page);

  std::vector<Page> pages_;  // The whole ones.
  std::size_t reserved_bytes_;
  void* reserved_;
  std::uint8_t* mapping_ = nullptr;  // Within that, on a huge page's boundary.
  std::atomic<int> failures_in_a_row_ = 0;
};

}  // namespace freshet::storage
