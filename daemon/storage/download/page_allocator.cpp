#include "daemon/storage/download/page_allocator.hpp"

#include <memory>

#include <linux/mman.h>
#include <sys/mman.h>

namespace freshet::storage {
namespace {

// Where memory is fragmented, each attempt may compact it in vain.
constexpr int kMaxFailuresInARow = 4;

}  // namespace

PageAllocator::PageAllocator(const File& readable, std::uint64_t size)
    : pages_(size / kPageBytes),
      reserved_bytes_((pages_.size() + 1) * kPageBytes),
      reserved_(mmap(nullptr, reserved_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (reserved_ == MAP_FAILED) return;
  const std::size_t bytes = pages_.size() * kPageBytes;
  void* start = reserved_;
  std::size_t room = reserved_bytes_;
  void* mapping = mmap(std::align(kPageBytes, bytes, start, room), bytes, PROT_READ, MAP_SHARED | MAP_FIXED,
                       readable.descriptor(), 0);
  if (mapping != MAP_FAILED) mapping_ = static_cast<std::uint8_t*>(mapping);
}

// A mapping that failed may have left a hole in the reserved range, and something else may be there now.
PageAllocator::~PageAllocator() {
  if (mapping_ != nullptr) munmap(reserved_, reserved_bytes_);
}

void PageAllocator::allocate(std::uint64_t offset, std::size_t size) {
  const std::size_t end = std::min<std::size_t>(ceil_div(offset + size, kPageBytes), pages_.size());
  for (std::size_t page = offset / kPageBytes; page < end; ++page)
    std::call_once(pages_[page], [&] { allocate_page(page); });
}

void PageAllocator::allocate_page(std::size_t page) {
  if (mapping_ == nullptr || failures_in_a_row_ >= kMaxFailuresInARow) return;
  std::uint8_t* start = mapping_ + page * kPageBytes;
  madvise(start, 1, MADV_POPULATE_READ);  // The kernel does not collapse a range that has no page.
  if (madvise(start, kPageBytes, MADV_COLLAPSE) == 0) {
    failures_in_a_row_ = 0;
  } else {
    ++failures_in_a_row_;
  }
  madvise(start, kPageBytes, MADV_DONTNEED);  // The file keeps it, and it does not count as our memory.
}

}  // namespace freshet::storage
