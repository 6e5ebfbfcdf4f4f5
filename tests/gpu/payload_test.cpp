#include "tests/gpu/gpu_test.hpp"

namespace freshet::test {
namespace {

using DevicePayloads = GpuTest;

constexpr std::size_t kMiB = std::size_t{1} << 20;

// Hands over a backend that the test has opened.
class OpenedDriver final : public gpu::Driver {
 public:
  explicit OpenedDriver(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  bool is_shareable() override { return true; }
  std::unique_ptr<Backend> open() override { return std::move(backend_); }

 private:
  std::unique_ptr<Backend> backend_;
};

TEST_F(DevicePayloads, SurviveTheTripAndOutliveTheirBackend) {
  Payloads originals;
  Payloads in_pinned_memory;
  for (const std::size_t size : {0, 1, 15, 16, 17, 16385, 63504, 65552, 3'000'001}) {
    originals.push_back(copy_to_payload(rng.bytes(size)));
    in_pinned_memory.push_back(pinned(originals.back()));
  }
  const Payloads copied = gpu->upload(originals);
  const Payloads gathered = gpu->upload(in_pinned_memory);
  gpu.reset();
  EXPECT_TRUE(same_payloads(in_pinned_memory, originals));
  EXPECT_TRUE(same_payloads(copied, originals));
  EXPECT_TRUE(same_payloads(gathered, originals));
}

TEST_F(DevicePayloads, AnotherBackendReadsThem) {
  const Payloads originals = tricky_payloads(12, 50);
  EXPECT_EQ(gpu::open_gpu({})->digest({3, 0}, scattered(originals)), cpu.digest({3, 0}, originals));
}

TEST_F(DevicePayloads, AFullGpuIsAnErrorThatPasses) {
  gpu = gpu::open_gpu({.memory_bytes = 64 * kMiB});
  const PayloadRef large = copy_to_payload(rng.bytes(4 * kMiB));
  EXPECT_THROW(gpu->upload(Payloads(20, large)), gpu::GpuFault);
  EXPECT_TRUE(same_payloads(gpu->upload(Payloads(2, large)), Payloads(2, large)));
}

TEST_F(DevicePayloads, OrdinaryMemoryServesOnceThePinnedBudgetIsSpent) {
  gpu = gpu::open_gpu({.memory_bytes = 64 * kMiB});
  const Payloads original{copy_to_payload(rng.bytes(3 * kMiB))};
  Payloads held;
  for (int i = 0; i < 24; ++i) held.push_back(pinned(original.front()));
  EXPECT_TRUE(same_payloads(gpu->upload({&held.back(), 1}), original));
}

TEST_F(DevicePayloads, OneKeptPacketDoesNotHoldItsWholeBatch) {
  gpu = gpu::open_gpu({.memory_bytes = 64 * kMiB});
  const RecordJob plain{rng.next<RecordSeal>(), copy_to_payload(rng.bytes(65536))};
  const std::vector<RecordJob> batch(32, {plain.seal, pinned(cpu.seal({&plain, 1}).front())});
  Payloads kept;
  for (int round = 0; round < 100; ++round) kept.push_back(gpu->set_apart(gpu->open(batch)).back());
  EXPECT_TRUE(same_payloads(kept, Payloads(100, plain.input)));
}

// Something else takes the whole budget in the middle of a transfer.
TEST_F(DevicePayloads, UnderAutoAFullGpuCostsOneWarningAndNoResult) {
  gpu = gpu::open_gpu({.memory_bytes = 64 * kMiB});
  gpu::GpuBackend& shared = *gpu;
  int warnings = 0;
  RoutedBackend routed(std::make_unique<gpu::OnDemandGpu>(std::make_unique<OpenedDriver>(std::move(gpu)),
                                                          [&](const std::string&) { ++warnings; }));
  ASSERT_TRUE(routed.prepare_gpu_hashing(gpu::kMinGpuShareBytes));
  MixJob job{2048, tricky_payloads(32, 2048), {}};
  for (int row = 0; row < 16; ++row) job.weights.append_row(tricky_scalars(32, rng));
  const Payloads before = routed.mix({&job, 1}).front();
  ASSERT_EQ(routed.usage().at(static_cast<std::size_t>(gpu::Service::kMix)).on_gpu, 16U);

  std::vector<Payloads> hoard;
  EXPECT_THROW(while (hoard.size() < 2000) hoard.push_back(shared.upload({job.inputs.data(), 1})),
               gpu::GpuFault);
  for (int round = 0; round < 2; ++round) EXPECT_TRUE(same_payloads(routed.mix({&job, 1}).front(), before));
  EXPECT_EQ(warnings, 1);
  EXPECT_EQ(routed.name(), "cpu");
}

TEST_F(DevicePayloads, RecordsInteroperateWithTheCpu) {
  const Payloads plain{copy_to_payload(rng.bytes(65536))};
  RecordJob record{rng.next<RecordSeal>(), gpu->upload(plain).front()};
  const Payloads sealed = gpu->seal({&record, 1});
  EXPECT_TRUE(same_payloads(sealed, cpu.seal({&record, 1})));
  record.input = sealed.front();
  EXPECT_TRUE(same_payloads(gpu->open({&record, 1}), plain));
  record.input = with_bit_flipped(record.input, 5);
  EXPECT_EQ(gpu->open({&record, 1}).front(), nullptr);
}

}  // namespace
}  // namespace freshet::test
