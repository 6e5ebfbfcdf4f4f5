// The choice between CPU and GPU, with a stand-in for the GPU, so that it runs on any machine.
#include <thread>

#include <gtest/gtest.h>

#include "core/digest/parsha256.hpp"
#include "tests/gpu/fake_driver.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

class Routing : public testing::Test {
 protected:
  // With its GPU open.
  std::unique_ptr<RoutedBackend> backend(BackendKind kind) {
    auto routed = kind == BackendKind::kGpu
                      ? std::make_unique<RoutedBackend>(std::make_unique<FakeGpuBackend>(fake))
                      : std::make_unique<RoutedBackend>(on_demand(fake));
    EXPECT_TRUE(routed->prepare_gpu_hashing(gpu::kMinGpuShareBytes));
    return routed;
  }

  static std::pair<int, int> cpu_and_gpu(const RoutedBackend& routed, gpu::Service service) {
    const RoutedBackend::Usage usage = routed.usage().at(static_cast<std::size_t>(service));
    return {usage.on_cpu, usage.on_gpu};
  }

  [[nodiscard]] MixJob large_mix() const {
    MixJob job{2048, blocks, Matrix(16, blocks.size())};
    for (std::size_t r = 0; r < 16; ++r) job.weights.row(r)[r] = Scalar::from_u64(r + 1);
    return job;
  }

  FakeGpu fake;
  Payloads blocks = Payloads(32, copy_to_payload(Rng(1).bytes(2048 * kSourceWordBytes)));
  std::vector<Digest> digests = CpuBackend().digest(kBlockDigestParams, blocks);
};

TEST(Calibration, FollowsWhatThisMachineMeasuresAndNoticesAChange) {
  gpu::Calibration calibration;
  const gpu::Workload workload{gpu::Service::kDigest, 8, 400e-6, 150e-6};
  const auto share_on_gpu = [&](double gpu_seconds, int calls) {
    int on_gpu = 0;
    for (int i = 0; i < calls; ++i) {
      const bool is_routed = calibration.seconds_saved_by_gpu(workload) > 0;
      calibration.on_measured(workload, is_routed, is_routed ? gpu_seconds : 300e-6);
      on_gpu += is_routed ? 1 : 0;
    }
    return static_cast<double>(on_gpu) / calls;
  };
  EXPECT_GT(share_on_gpu(100e-6, 1000), 0.98);
  EXPECT_LT(share_on_gpu(900e-6, 1000), 0.03);
  share_on_gpu(100e-6, 2000);
  EXPECT_GT(share_on_gpu(100e-6, 1000), 0.98);
  EXPECT_LT(calibration.seconds_saved_by_gpu(gpu::cipher_workload(gpu::Service::kSeal, {})), 0);
}

TEST(Calibration, GivesAnotherChanceToAGpuThatWasOnceVerySlow) {
  gpu::Calibration calibration;
  const gpu::Workload workload{gpu::Service::kDigest, 8, 400e-6, 150e-6};
  for (int i = 0; i < 100; ++i) calibration.on_measured(workload, true, 5e-3);
  int calls = 0;
  for (int in_a_row = 0; in_a_row < 100 && calls < 20'000; ++calls) {
    const bool is_routed = calibration.seconds_saved_by_gpu(workload) > 0;
    calibration.on_measured(workload, is_routed, is_routed ? 100e-6 : 300e-6);
    in_a_row = is_routed ? in_a_row + 1 : 0;
  }
  EXPECT_GT(calls, 1000);
  EXPECT_LT(calls, 20'000);
}

TEST_F(Routing, UnderAutoAFoldWhoseGpuFailsAtAnyPointIsDoneOnTheCpu) {
  const FoldJob job{2048, blocks, Coefficients(blocks.size(), Scalar::from_u64(3)), blocks.size(),
                    kBlockDigestParams};
  const Bytes sum = contents(CpuBackend().fold(job).get().sum);
  enum class Fails { kNever, kAtTheStart, kMeanwhile };
  for (const Fails fails : {Fails::kNever, Fails::kAtTheStart, Fails::kMeanwhile}) {
    fake.failed = false;
    const auto routed = backend(BackendKind::kAuto);
    fake.failed = fails == Fails::kAtTheStart;
    Pending<Folded> folding = routed->fold(job);
    EXPECT_EQ(folding.is_ready(), fails == Fails::kAtTheStart);
    fake.failed = fails != Fails::kNever;
    const Folded result = std::move(folding).get();
    EXPECT_EQ(contents(result.sum), sum);
    EXPECT_EQ(result.digests, digests);
    EXPECT_EQ(cpu_and_gpu(*routed, gpu::Service::kDigest),
              fails == Fails::kNever ? std::pair(0, 32) : std::pair(32, 0));
  }
}

TEST_F(Routing, AFoldNeverWaitsForTheGpuToOpen) {
  const Payloads many(8192, blocks.front());
  const FoldJob job{2048, many, Coefficients(many.size(), Scalar::from_u64(3)), many.size(),
                    kBlockDigestParams};
  ASSERT_GT(gpu::fold_workload(job).seconds_saved_by_gpu(), gpu::kOpeningSeconds);
  RoutedBackend routed(on_demand(fake));
  EXPECT_TRUE(routed.fold(job).is_ready());
  EXPECT_EQ(fake.attempts, 0);
}

TEST_F(Routing, AutoKeepsSmallBatchesOnTheCpuAndGpuDoesNot) {
  for (const auto& [kind, expected] :
       {std::pair{BackendKind::kAuto, std::pair{1, 32}}, {BackendKind::kGpu, {0, 33}}}) {
    const auto routed = backend(kind);
    EXPECT_EQ(routed->digest(kBlockDigestParams, std::span(blocks).first(1)).at(0), digests[0]);
    EXPECT_EQ(routed->digest(kBlockDigestParams, blocks), digests);
    EXPECT_EQ(cpu_and_gpu(*routed, gpu::Service::kDigest), expected);
  }
}

TEST_F(Routing, RecordsGoToTheGpuOnlyUnderGpu) {
  for (const auto& [kind, expected] :
       {std::pair{BackendKind::kAuto, std::pair{256, 0}}, {BackendKind::kGpu, {0, 256}}}) {
    const auto routed = backend(kind);
    std::vector<RecordJob> records(256, {Rng(2).next<RecordSeal>(), blocks.front()});
    const Payloads sealed = routed->seal(records);
    for (RecordJob& record : records) record.input = sealed.front();
    EXPECT_EQ(contents(routed->open(records).back()), contents(blocks.front()));
    EXPECT_EQ(cpu_and_gpu(*routed, gpu::Service::kSeal), expected);
    EXPECT_EQ(cpu_and_gpu(*routed, gpu::Service::kOpen), expected);
  }
}

TEST_F(Routing, UnderAutoAFailingGpuWarnsOnceAndLosesNothing) {
  const auto routed = backend(BackendKind::kAuto);
  const MixJob job = large_mix();
  const Payloads before = routed->mix({&job, 1}).front();
  ASSERT_EQ(cpu_and_gpu(*routed, gpu::Service::kMix), std::pair(0, 16));

  fake.failed = true;
  {
    std::array<std::jthread, 4> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] { EXPECT_EQ(routed->digest(kBlockDigestParams, blocks), digests); });
    }
  }
  const Payloads after = routed->mix({&job, 1}).front();
  for (std::size_t i = 0; i < before.size(); ++i) EXPECT_EQ(contents(before[i]), contents(after[i]));
  EXPECT_EQ(fake.warnings, 1);
  EXPECT_EQ(routed->name(), "cpu");
}

TEST_F(Routing, UnderAutoAResultThatCannotBeFetchedIsComputedAgain) {
  const auto routed = backend(BackendKind::kAuto);
  const MixJob job = large_mix();
  fake.failed = true;
  EXPECT_EQ(contents(routed->mix({&job, 1}).front().back()),
            contents(CpuBackend().mix({&job, 1}).front().back()));
  EXPECT_EQ(cpu_and_gpu(*routed, gpu::Service::kMix), std::pair(16, 0));
}

TEST_F(Routing, UnderGpuAFailingGpuIsAnError) {
  fake.failed = true;
  EXPECT_THROW(backend(BackendKind::kGpu)->digest(kBlockDigestParams, blocks), gpu::GpuFault);
  EXPECT_EQ(fake.warnings, 0);
}

}  // namespace
}  // namespace freshet::test
