#include "daemon/storage/download/page_allocator.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace freshet::storage {

PageAllocator::PageAllocator(const File& readable, std::uint64_t size)
    : size_(size), mapping_(mmap(nullptr, size, PROT_READ, MAP_SHARED, readable.descriptor(), 0)) {}

PageAllocator::~PageAllocator() {
  if (mapping_ != MAP_FAILED) munmap(mapping_, size_);
}

void PageAllocator::allocate(std::uint64_t offset, std::size_t size) const {
  if (mapping_ == MAP_FAILED) return;
  const std::uint64_t before = offset % static_cast<std::uint64_t>(getpagesize());
  void* first = static_cast<std::uint8_t*>(mapping_) + offset - before;
  madvise(first, before + size, MADV_POPULATE_READ);
  madvise(first, before + size, MADV_DONTNEED);  // The file keeps them, and they do not count as our memory.
}

}  // namespace freshet::storage
