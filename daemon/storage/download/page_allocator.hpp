#pragma once

#include "daemon/base/file.hpp"

namespace freshet::storage {

// Gives a file in a tmpfs its pages ahead of a write. That is most of a write's work, and unlike the write it
// needs no lock on the file, so many threads can do it at once. The mapping is never touched, so neither a
// full disk nor a file that is cut short can raise a signal. Thread-safe.
class PageAllocator {
 public:
  PageAllocator(const File& readable, std::uint64_t size);
  PageAllocator(const PageAllocator&) = delete;
  PageAllocator& operator=(const PageAllocator&) = delete;
  ~PageAllocator();

  // Only an improvement: where it fails, the write does the work or reports why it cannot.
  void allocate(std::uint64_t offset, std::size_t size) const;

 private:
  std::uint64_t size_;
  void* mapping_;
};

}  // namespace freshet::storage
