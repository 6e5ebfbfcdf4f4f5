#include "tests/gpu/gpu_test.hpp"

namespace freshet::test {
namespace {

TEST(BackendChoice, CpuIsAlwaysThere) { EXPECT_EQ(make_backend({.kind = BackendKind::kCpu})->name(), "cpu"); }

TEST(BackendChoice, WithoutAGpuAutoIsSilentAndGpuIsOneLineWithARemedy) {
  try {
    make_backend({.kind = BackendKind::kGpu});
  } catch (const gpu::NoGpu& error) {
    const std::string message = error.what();
    EXPECT_TRUE(message.ends_with("use --backend cpu")) << message;
    EXPECT_EQ(message.find('\n'), std::string::npos);
    EXPECT_EQ(make_backend({.warn = [](const std::string& text) { ADD_FAILURE() << text; }})->name(), "cpu");
    return;
  } catch (const gpu::GpuFault& unusable) {
    GTEST_SKIP() << unusable.what();
  }
  GTEST_SKIP() << "this machine has a GPU";
}

using GpuChoice = GpuTest;

TEST_F(GpuChoice, AutoTakesTheGpu) { EXPECT_EQ(make_backend({})->name(), "gpu"); }

TEST_F(GpuChoice, AnUnusableGpuIsAnErrorOrOneWarning) {
  for (BackendOptions options : {BackendOptions{.device = 1000}, BackendOptions{.memory_bytes = 1000}}) {
    int warnings = 0;
    options.warn = [&](const std::string&) { ++warnings; };
    EXPECT_EQ(make_backend(options)->name(), "cpu");
    EXPECT_EQ(warnings, 1);
    options.kind = BackendKind::kGpu;
    EXPECT_THROW(make_backend(options), gpu::GpuFault);
  }
}

}  // namespace
}  // namespace freshet::test
