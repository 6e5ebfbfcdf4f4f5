#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "daemon/base/file.hpp"

namespace freshet::storage {

// Gives a file in a tmpfs huge pages ahead of its writes. Finding small pages is most of a write's work, and
// is done under the file's lock. The mapping is never touched, so neither a full disk nor a file that is cut
// short can raise a signal. Thread-safe.
class PageAllocator {
 public:
  static constexpr std::size_t kPageBytes = std::size_t{2} << 20;

  PageAllocator(const File& readable, std::uint64_t size);
  PageAllocator(const PageAllocator&) = delete;
  PageAllocator& operator=(const PageAllocator&) = delete;
  ~PageAllocator();

  // Only an improvement: where it fails, as it does before Linux 6.1, the write does the work or reports why
  // it cannot.
  void allocate(std::uint64_t offset, std::size_t size);

 private:
  void allocate_page(std::size_t page);

  std::vector<std::once_flag> pages_;  // The whole ones.
  std::size_t reserved_bytes_;
  void* reserved_;
  std::uint8_t* mapping_ = nullptr;  // Within that, on a huge page's boundary.
  std::atomic<int> failures_in_a_row_ = 0;
};

}  // namespace freshet::storage
