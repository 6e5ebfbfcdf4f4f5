#include "daemon/storage/download/page_allocator.hpp"

#include <thread>

#include <gtest/gtest.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/util/random.hpp"

namespace freshet::test {
namespace {

class PageAllocation : public testing::Test {
 protected:
  void SetUp() override {
    if (madvise(nullptr, 0, MADV_COLLAPSE) != 0) GTEST_SKIP() << "it needs Linux 6.1, with huge pages";
    file.resize(size);
  }

  static constexpr std::size_t kPage = storage::PageAllocator::kPageBytes;

  // Asked without the allocator, so that one that does nothing fails and is not skipped.
  static bool kernel_gives_huge_pages() {
    const File probe{memfd_create("probe", MFD_CLOEXEC), "a file in memory"};
    probe.write_at(0, Bytes(kPage, 1));
    auto* room =
        static_cast<std::uint8_t*>(mmap(nullptr, 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (room == MAP_FAILED) return false;
    std::uint8_t* page = room + (kPage - reinterpret_cast<std::uintptr_t>(room) % kPage) % kPage;
    const bool gives = mmap(page, kPage, PROT_READ, MAP_SHARED | MAP_FIXED, probe.descriptor(), 0) == page &&
                       madvise(page, kPage, MADV_COLLAPSE) == 0;
    munmap(room, 2 * kPage);
    return gives;
  }

  const std::size_t size = 8 * kPage + 1000;
  const File file{memfd_create("pages", MFD_CLOEXEC), "a file in memory"};
};

TEST_F(PageAllocation, GivesRoomToTheRangeAndChangesNoByte) {
  const std::size_t start = 4 * kPage + 100;
  const Bytes written = Rng(1).bytes(5000);
  file.write_at(start, written);
  const struct stat before = file.status();

  storage::PageAllocator(file, size).allocate(start, 2 * kPage);

  const struct stat after = file.status();
  EXPECT_LE(after.st_blocks * 512, 3 * kPage);
  EXPECT_EQ(after.st_ctim.tv_nsec, before.st_ctim.tv_nsec);
  Bytes expected(size);
  std::ranges::copy(written, &expected[start]);
  Bytes read(size);
  ASSERT_EQ(file.read_at(0, read), size);
  EXPECT_EQ(read, expected);
  if (!kernel_gives_huge_pages()) GTEST_SKIP() << "the kernel gives a tmpfs no huge pages";
  EXPECT_GE(after.st_blocks * 512, size / 4);
  EXPECT_EQ(after.st_blocks * 512 % kPage, 0U);
}

TEST_F(PageAllocation, WritersThatSharePagesLoseNoByte) {
  const Bytes expected = Rng(2).bytes(size);
  storage::PageAllocator pages(file, size);
  constexpr std::size_t kWriters = 4;
  constexpr std::size_t kPiece = 63'488;
  {
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (std::size_t writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&, writer] {
        for (std::size_t at = writer * kPiece; at < size; at += kWriters * kPiece) {
          const ByteView piece = ByteView(expected).subspan(at, std::min(kPiece, size - at));
          pages.allocate(at, piece.size());
          file.write_at(at, piece);
        }
      });
    }
  }
  Bytes read(size + 1);
  ASSERT_EQ(file.read_at(0, read), size);
  read.pop_back();
  EXPECT_EQ(read, expected);
}

TEST_F(PageAllocation, AFileThatWasCutShortRaisesNoSignal) {
  storage::PageAllocator pages(file, size);
  file.resize(0);
  pages.allocate(0, size);
  EXPECT_EQ(file.status().st_size, 0);
  EXPECT_EQ(file.status().st_blocks, 0);
}

}  // namespace
}  // namespace freshet::test
