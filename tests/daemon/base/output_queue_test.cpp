#include "daemon/base/output_queue.hpp"

#include <future>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "daemon/base/file.hpp"
#include "daemon/base/text.hpp"

namespace freshet::test {
namespace {

std::string count_dropped(std::size_t lines) { return fmt::format("<{}>", lines); }

TEST(OutputQueue, KeepsABoundedBacklogAndEveryResultForAReaderThatComesLate) {
  constexpr std::size_t kLineBytes = 1000;
  constexpr std::size_t kLines = 3 * OutputQueue::kMaxEventBytes / kLineBytes;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const File reader(ends[0], "reader");
  const auto pipe_bytes = static_cast<std::size_t>(fcntl(ends[0], F_GETPIPE_SZ));
  std::future<Bytes> received;
  {
    const File writer(ends[1], "writer");
    OutputQueue queue(writer.descriptor(), count_dropped);
    for (std::size_t line = 0; line < kLines; ++line)
      queue.post(std::string(kLineBytes, 'e'), Importance::kEvent);
    queue.post("p", Importance::kProgress);
    queue.post("r", Importance::kResult);
    received = std::async(std::launch::async, [&] { return reader.read_rest(); });
    EXPECT_EQ(queue.flush(), 0);
  }
  const Bytes bytes = received.get();
  const std::size_t kept = text_of(bytes).find_first_not_of('e');
  EXPECT_GE(kept, OutputQueue::kMaxEventBytes);
  EXPECT_LE(kept, OutputQueue::kMaxEventBytes + pipe_bytes + 2 * kLineBytes);
  EXPECT_EQ(text_of(bytes).substr(kept), count_dropped(kLines - kept / kLineBytes) + "r");
}

TEST(OutputQueue, OnlyAResultThatIsLostIsAnError) {
  const File full("/dev/full", O_WRONLY);
  OutputQueue queue(full.descriptor(), count_dropped);
  queue.post("e", Importance::kEvent);
  EXPECT_EQ(queue.flush(), 0);
  EXPECT_EQ(queue.write("r"), ENOSPC);
  EXPECT_EQ(queue.result_error(), ENOSPC);
}

}  // namespace
}  // namespace freshet::test
