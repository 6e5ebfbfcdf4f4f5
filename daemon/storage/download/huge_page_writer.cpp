#include "daemon/storage/download/huge_page_writer.hpp"

#include <memory>

#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

namespace freshet::storage {
namespace {

// Where memory is fragmented, each attempt may compact it in vain.
constexpr int kMaxFailuresInARow = 4;

bool make_huge(std::uint8_t* start) {
  madvise(start, 1, MADV_POPULATE_READ);  // The kernel does not collapse a range that has no page.
  if (madvise(start, HugePageWriter::kPageBytes, MADV_COLLAPSE) == 0) return true;
  madvise(start, HugePageWriter::kPageBytes, MADV_DONTNEED);
  return false;
}

bool copy_by_kernel(std::span<const ByteView> pieces, MutableBytes to) {
  std::vector<iovec> from;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the kernel only reads them.
  for (const ByteView piece : pieces) from.push_back({const_cast<std::uint8_t*>(piece.data()), piece.size()});
  const iovec room{to.data(), to.size()};
  return process_vm_writev(getpid(), from.data(), from.size(), &room, 1, 0) == std::ssize(to);
}

}  // namespace

HugePageWriter::HugePageWriter(const File& read_write, std::uint64_t size)
    : pages_(size / kPageBytes),
      reserved_bytes_((pages_.size() + 1) * kPageBytes),
      reserved_(mmap(nullptr, reserved_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (reserved_ == MAP_FAILED) return;
  const std::size_t bytes = pages_.size() * kPageBytes;
  void* start = reserved_;
  std::size_t room = reserved_bytes_;
  void* mapping = mmap(std::align(kPageBytes, bytes, start, room), bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED, read_write.descriptor(), 0);
  if (mapping != MAP_FAILED) mapping_ = static_cast<std::uint8_t*>(mapping);
}

// A mapping that failed may have left a hole in the reserved range, and something else may be there now.
HugePageWriter::~HugePageWriter() {
  if (mapping_ != nullptr) munmap(reserved_, reserved_bytes_);
}

bool HugePageWriter::try_write(std::uint64_t offset, std::span<const ByteView> pieces) {
  std::size_t size = 0;
  for (const ByteView piece : pieces) size += piece.size();
  const std::size_t first = offset / kPageBytes;
  const std::size_t end = ceil_div(offset + size, kPageBytes);
  if (mapping_ == nullptr || end > pages_.size() || failures_in_a_row_ >= kMaxFailuresInARow) return false;
  std::size_t mapped_end = first;
  while (mapped_end < end && map(mapped_end)) ++mapped_end;
  const bool is_written = mapped_end == end && copy_by_kernel(pieces, {mapping_ + offset, size});
  failures_in_a_row_ = is_written ? 0 : failures_in_a_row_ + 1;
  for (std::size_t page = first; page < mapped_end; ++page) unmap(page);
  return is_written;
}

// For reading, since a write's page fault would move the file's times.
bool HugePageWriter::map(std::size_t page) {
  Page& state = pages_[page];
  std::uint8_t* start = mapping_ + page * kPageBytes;
  const std::scoped_lock lock(state.mutex);
  if (!state.is_huge) {
    state.is_huge = make_huge(start);
    if (!state.is_huge) return false;
  }
  if (state.users++ == 0) madvise(start, kPageBytes, MADV_POPULATE_READ);
  return true;
}

// The file keeps the page, and it no longer counts as our memory.
void HugePageWriter::unmap(std::size_t page) {
  const std::scoped_lock lock(pages_[page].mutex);
  if (--pages_[page].users == 0) madvise(mapping_ + page * kPageBytes, kPageBytes, MADV_DONTNEED);
}

}  // namespace freshet::storage
