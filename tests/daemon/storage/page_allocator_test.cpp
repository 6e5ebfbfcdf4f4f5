#include "daemon/storage/download/page_allocator.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/util/random.hpp"

namespace freshet::test {
namespace {

class PageAllocation : public testing::Test {
 protected:
  void SetUp() override {
    if (madvise(nullptr, 0, MADV_POPULATE_READ) != 0) GTEST_SKIP() << "it needs Linux 5.14";
    file.resize(size);
  }

  // Large enough to hold several huge pages, where a tmpfs uses them.
  const std::size_t size = std::size_t{16} << 20;
  const File file{memfd_create("pages", MFD_CLOEXEC), "a file in memory"};
};

TEST_F(PageAllocation, GivesRoomToTheRangeAndChangesNoByte) {
  const std::size_t start = size / 2 + 100;
  const Bytes written = Rng(1).bytes(5000);
  file.write_at(start, written);
  const struct stat before = file.status();

  storage::PageAllocator(file, size).allocate(start, size / 4);

  const struct stat after = file.status();
  EXPECT_GE(after.st_blocks * 512, size / 4);
  EXPECT_LT(after.st_blocks * 512, size / 2);
  EXPECT_EQ(after.st_ctim.tv_nsec, before.st_ctim.tv_nsec);
  Bytes expected(size);
  std::ranges::copy(written, &expected[start]);
  Bytes read(size);
  ASSERT_EQ(file.read_at(0, read), size);
  EXPECT_EQ(read, expected);
}

TEST_F(PageAllocation, AFileThatWasCutShortRaisesNoSignal) {
  const storage::PageAllocator pages(file, size);
  file.resize(0);
  pages.allocate(0, size);
  EXPECT_EQ(file.status().st_size, 0);
  EXPECT_EQ(file.status().st_blocks, 0);
}

}  // namespace
}  // namespace freshet::test
