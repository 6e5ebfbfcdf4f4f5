// When `auto` opens the GPU, and when it releases it.
#include <future>
#include <latch>

#include <gtest/gtest.h>

#include "core/digest/parsha256.hpp"
#include "tests/gpu/fake_driver.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kLargeShare = 5'000'000'000;

class OnDemand : public testing::Test {
 protected:
  void SetUp() override { make(); }

  void make() {
    auto made = on_demand(fake);
    policy = made.get();
    routed = std::make_unique<RoutedBackend>(std::move(made));
  }

  // As the policy's own thread would.
  void pass(gpu::TimePoint::duration time) {
    fake.advance(time);
    policy->poll();
  }

  [[nodiscard]] std::uint64_t on_gpu(gpu::Service service) const {
    return routed->usage().at(static_cast<std::size_t>(service)).on_gpu;
  }

  [[nodiscard]] HashEquation equation(std::size_t packets) const {
    const Coefficients ones(packets, Scalar::from_u64(1));
    return {Payloads(packets, block), ones, block_hash, {Scalar::from_u64(packets)}};
  }

  // The batches of a fetch, 16 MB at a time, for which the policy sees the estimates alone.
  void fetch(std::uint64_t bytes, double bytes_per_second) {
    constexpr std::size_t kPackets = 256;
    const std::uint64_t step = kPackets * block->size();
    const std::chrono::duration<double> interval(static_cast<double>(step) / bytes_per_second);
    const double saved = gpu::check_workload(*key, equation(kPackets)).seconds_saved_by_gpu();
    for (std::uint64_t done = 0; done < bytes; done += step) {
      policy->lease_for(saved);
      pass(std::chrono::round<gpu::TimePoint::duration>(interval));
    }
  }

  // What the network thread calls. A test hangs if one of these waits for the driver.
  void expect_service_without_the_gpu() {
    const int allocations = fake.allocations;
    EXPECT_EQ(routed->allocate(100).bytes.size(), 100U);
    EXPECT_EQ(fake.allocations, allocations);
    EXPECT_EQ(routed->ideal_batch_bytes(), gpu::kGpuBatchBytes);
    EXPECT_EQ(routed->name(), "gpu");
  }

  std::shared_ptr<const HashKey> key = HashKey::derive_public(ristretto255(), 2048);
  PayloadRef block = copy_to_payload(Rng(1).bytes(2048 * kSourceWordBytes));
  Bytes block_hash = CpuBackend().hash(*key, {&block, 1});
  FakeGpu fake;
  gpu::OnDemandGpu* policy = nullptr;
  std::unique_ptr<RoutedBackend> routed;
};

TEST_F(OnDemand, ASmallShareNeverOpensTheGpu) {
  const Payloads blocks(17, block);
  EXPECT_FALSE(routed->prepare_gpu_hashing(1'000'000));
  routed->hash(*key, blocks);
  routed->digest(kBlockDigestParams, blocks);
  for (std::size_t i = 0; i < blocks.size(); ++i) EXPECT_TRUE(routed->holds(*key, equation(1)));
  expect_service_without_the_gpu();
  pass(0s);
  EXPECT_EQ(fake.attempts, 0);
}

TEST_F(OnDemand, ALargeShareIsHashedOnTheGpuFromItsFirstBlock) {
  EXPECT_FALSE(routed->prepare_gpu_hashing((256 << 20) - 1));
  EXPECT_EQ(fake.attempts, 0);
  EXPECT_TRUE(routed->prepare_gpu_hashing(256 << 20));
  EXPECT_EQ(routed->hash(*key, {&block, 1}), block_hash);
  EXPECT_EQ(on_gpu(gpu::Service::kHash), 1U);
  routed->allocate(100);
  EXPECT_EQ(fake.allocations, 1);
}

TEST_F(OnDemand, ALargeTransferOpensItAndKeepsIt) {
  for (const double bytes_per_second : {1.25e9, 117e6}) {
    fake.attempts = 0;
    fetch(200'000'000, bytes_per_second);
    EXPECT_EQ(fake.attempts, 0);
    fetch(10 * kLargeShare, bytes_per_second);
    EXPECT_EQ(fake.attempts, 1);
    EXPECT_EQ(fake.contexts, 1);
    pass(gpu::kIdleTimeout);
  }
}

TEST_F(OnDemand, BatchesRunOnTheCpuUntilTheyHaveAddedUpToAnOpening) {
  for (int batch = 0; batch < 1000 && fake.contexts == 0; ++batch) {
    ASSERT_TRUE(routed->holds(*key, equation(256)));
    ASSERT_EQ(fake.attempts, 0) << "the caller waited for the GPU";
    pass(10ms);
  }
  EXPECT_EQ(on_gpu(gpu::Service::kCheck), 0U);
  EXPECT_TRUE(routed->holds(*key, equation(256)));
  EXPECT_EQ(on_gpu(gpu::Service::kCheck), 256U);
}

TEST_F(OnDemand, ItIsReleasedWithin30IdleSecondsAndOpensAgain) {
  for (int round = 1; round <= 3; ++round) {
    ASSERT_TRUE(policy->lease_for(1e6));  // However much it has saved.
    pass(9s);
    EXPECT_EQ(fake.contexts, 1);
    pass(1s);
    EXPECT_EQ(fake.contexts, 0);
    EXPECT_EQ(fake.attempts, round);
    EXPECT_EQ(routed->name(), "gpu");
  }
}

TEST_F(OnDemand, ASlowOpeningIsNotIdleTime) {
  fake.while_opening = [&] { fake.advance(1min); };
  ASSERT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  pass(1s);
  EXPECT_EQ(fake.contexts, 1);
}

TEST_F(OnDemand, ResultsOutliveTheRelease) {
  ASSERT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  MixJob job{2048, Payloads(32, block), Matrix(16, 32)};
  job.weights.row(0)[0] = Scalar::from_u64(2);
  const PayloadRef mixed = routed->mix({&job, 1}).front().front();
  ASSERT_EQ(on_gpu(gpu::Service::kMix), 16U);
  pass(30s);
  ASSERT_EQ(fake.contexts, 0);
  EXPECT_EQ(contents(mixed), contents(CpuBackend().mix({&job, 1}).front().front()));
}

TEST_F(OnDemand, ATrickleNeitherKeepsItNorOpensIt) {
  ASSERT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  for (int second = 1; second <= 30; ++second) {
    EXPECT_TRUE(routed->holds(*key, equation(4)));
    routed->allocate(block->size());
    pass(1s);
  }
  EXPECT_GT(on_gpu(gpu::Service::kCheck), 0U);
  EXPECT_EQ(fake.contexts, 0);
  fetch(10 * kLargeShare, 1e6);
  EXPECT_EQ(fake.attempts, 1);
}

TEST_F(OnDemand, AnExclusiveGpuIsLeftAlone) {
  fake.shareable = false;
  make();
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(routed->name(), "cpu");
    EXPECT_FALSE(routed->prepare_gpu_hashing(kLargeShare));
    fetch(kLargeShare, 1e9);
    pass(gpu::kRetryBackoff);
  }
  EXPECT_EQ(fake.attempts, 0);
  EXPECT_EQ(fake.warnings, 1);
}

TEST_F(OnDemand, TheComputeModeIsReadBeforeEachOpening) {
  ASSERT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  pass(30s);
  fake.shareable = false;
  EXPECT_FALSE(routed->prepare_gpu_hashing(kLargeShare));
  EXPECT_EQ(fake.attempts, 1);
  fake.shareable = true;
  pass(gpu::kRetryBackoff);
  EXPECT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
}

TEST_F(OnDemand, AGpuThatWillNotOpenIsTriedAgainAfterTheBackoff) {
  fake.failed = true;
  EXPECT_FALSE(routed->prepare_gpu_hashing(kLargeShare));
  EXPECT_EQ(routed->name(), "cpu");
  fake.failed = false;
  pass(gpu::kRetryBackoff - 1s);
  EXPECT_FALSE(routed->prepare_gpu_hashing(kLargeShare));
  EXPECT_EQ(fake.attempts, 1);
  pass(1s);
  EXPECT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  EXPECT_EQ(routed->name(), "gpu");
  EXPECT_EQ(fake.warnings, 1);
}

TEST_F(OnDemand, AGpuThatFailsIsReleasedAtOnce) {
  ASSERT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  fake.failed = true;
  routed->digest(kBlockDigestParams, Payloads(32, block));
  pass(0s);
  EXPECT_EQ(fake.contexts, 0);
}

TEST_F(OnDemand, NobodyWaitsWhileItOpensOrCloses) {
  int interruptions = 0;
  fake.while_opening = fake.while_releasing = [&] {
    std::async(std::launch::async, [&] {
      expect_service_without_the_gpu();
      EXPECT_TRUE(routed->holds(*key, equation(32)));
      ++interruptions;
    }).get();
  };
  ASSERT_TRUE(routed->prepare_gpu_hashing(kLargeShare));
  pass(30s);
  EXPECT_EQ(interruptions, 2);
  EXPECT_EQ(on_gpu(gpu::Service::kCheck), 0U);
}

TEST_F(OnDemand, TheReleaseWaitsForABatchUnderWay) {
  std::jthread releasing;
  {
    const gpu::OnDemandGpu::Lease lease = policy->lease_for(gpu::kOpeningSeconds);
    ASSERT_TRUE(lease);
    releasing = std::jthread([&] { pass(30s); });
    std::jthread([&] {
      while (policy->lease_if_open()) std::this_thread::yield();
    }).join();
    EXPECT_EQ(fake.contexts, 1);
  }
  releasing.join();
  EXPECT_EQ(fake.contexts, 0);
}

// Nothing calls the policy after the last batch. Once the GPU is open, each reading of the clock is almost a
// timeout later, so the thread has to sleep for the millisecond that is left and wake by itself.
TEST(OnDemandThread, OpensAndReleasesWithNoFurtherCall) {
  FakeGpu fake;
  std::latch released(1);
  fake.while_releasing = [&] { released.count_down(); };
  gpu::OnDemandGpu policy(std::make_unique<FakeDriver>(fake), {}, [&] {
    if (fake.contexts > 0) fake.advance(gpu::kIdleTimeout - 1ms);
    return fake.now.load();
  });
  policy.start();
  for (int half = 0; half < 2; ++half) policy.lease_for(gpu::kOpeningSeconds / 2);
  released.wait();
  EXPECT_EQ(fake.attempts, 1);
  EXPECT_EQ(fake.contexts, 0);
}

}  // namespace
}  // namespace freshet::test
