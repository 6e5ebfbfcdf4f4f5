#include "daemon/storage/download/huge_page_writer.hpp"

#include <thread>

#include <gtest/gtest.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/util/random.hpp"

namespace freshet::test {
namespace {

class HugePageWrites : public testing::Test {
 protected:
  void SetUp() override {
    if (madvise(nullptr, 0, MADV_COLLAPSE) != 0) GTEST_SKIP() << "it needs Linux 6.1, with huge pages";
    if (!kernel_gives_huge_pages()) GTEST_SKIP() << "the kernel gives a tmpfs no huge pages";
    file.resize(size);
  }

  static constexpr std::size_t kPage = storage::HugePageWriter::kPageBytes;

  // Asked without the writer, so that one that does nothing fails and is not skipped.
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

  Bytes content() const {
    Bytes read(size + 1);
    read.resize(file.read_at(0, read));
    return read;
  }

  const std::size_t size = 8 * kPage + 1000;
  const File file{memfd_create("pages", MFD_CLOEXEC), "a file in memory"};
};

TEST_F(HugePageWrites, ChangeOnlyTheirOwnBytesAndNoTime) {
  const std::size_t start = 4 * kPage + 100;
  const Bytes earlier = Rng(1).bytes(5000);
  const Bytes written = Rng(2).bytes(2 * kPage);
  file.write_at(start, earlier);
  const struct stat before = file.status();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // A tick of the file system's clock.

  storage::HugePageWriter writer(file, size);
  const ByteView all(written);
  const std::size_t offset = start + earlier.size();
  ASSERT_TRUE(writer.try_write(offset, std::array{all.first(7), all.subspan(7, kPage - 7)}));
  ASSERT_TRUE(writer.try_write(offset + kPage, std::array{all.subspan(kPage)}));

  const struct stat after = file.status();
  EXPECT_EQ(after.st_blocks * 512, 3 * kPage);
  EXPECT_EQ(after.st_ctim.tv_nsec, before.st_ctim.tv_nsec);
  EXPECT_EQ(after.st_mtim.tv_nsec, before.st_mtim.tv_nsec);
  Bytes expected(size);
  std::ranges::copy(written, std::ranges::copy(earlier, &expected[start]).out);
  EXPECT_EQ(content(), expected);
}

TEST_F(HugePageWrites, LoseNoByteBesideEachOtherAndPlainWrites) {
  const Bytes expected = Rng(2).bytes(size);
  storage::HugePageWriter pages(file, size);
  constexpr std::size_t kWriters = 4;
  constexpr std::size_t kPiece = 63'488;
  std::atomic<std::size_t> mapped = 0;
  {
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (std::size_t writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&, writer] {
        for (std::size_t at = writer * kPiece; at < size; at += kWriters * kPiece) {
          const ByteView piece = ByteView(expected).subspan(at, std::min(kPiece, size - at));
          if (writer > 0 && pages.try_write(at, std::array{piece})) {
            ++mapped;
          } else {
            file.write_at(at, piece);
          }
        }
      });
    }
  }
  EXPECT_EQ(content(), expected);
  EXPECT_GT(mapped, 0U);
}

TEST_F(HugePageWrites, LeaveTheLastPartOfAPageToAPlainWrite) {
  const Bytes bytes(2000, 1);
  EXPECT_FALSE(
      storage::HugePageWriter(file, size).try_write(size - bytes.size(), std::array{ByteView(bytes)}));
  EXPECT_EQ(file.status().st_blocks, 0);
}

TEST_F(HugePageWrites, FailWithoutASignalInAFileThatWasCutShort) {
  storage::HugePageWriter pages(file, size);
  const Bytes bytes(1000, 1);
  ASSERT_TRUE(pages.try_write(0, std::array{ByteView(bytes)}));
  file.resize(0);
  EXPECT_FALSE(pages.try_write(bytes.size(), std::array{ByteView(bytes)}));
  EXPECT_FALSE(pages.try_write(kPage, std::array{ByteView(bytes)}));
  EXPECT_EQ(file.status().st_size, 0);
  EXPECT_EQ(file.status().st_blocks, 0);
}

}  // namespace
}  // namespace freshet::test
