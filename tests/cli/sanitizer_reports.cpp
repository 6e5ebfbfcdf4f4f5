// Fails a test if a sanitizer reports in any process that it started, however that process ends.
#include <cstdlib>

#include <gtest/gtest.h>

#include "daemon/base/text.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

class SanitizerReports final : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override {
    folder_.emplace();
    for (const char* variable : {"ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
      const char* given = secure_getenv(variable);
      const std::string options =
          fmt::format("{}:log_path='{}'", given != nullptr ? given : "", *folder_ / "report");
      setenv(variable, options.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no thread has started yet.
    }
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    for (const auto& report : std::filesystem::directory_iterator(folder_->path())) {
      ADD_FAILURE() << text_of(read_file_if_present(report.path()).value());
      std::filesystem::remove(report.path());
    }
  }

  void OnTestProgramEnd(const testing::UnitTest& /*tests*/) override { folder_.reset(); }

  std::optional<lab::TemporaryFolder> folder_;
};

[[maybe_unused]] const bool kIsListening =
    (testing::UnitTest::GetInstance()->listeners().Append(new SanitizerReports), true);

}  // namespace
}  // namespace freshet::test
