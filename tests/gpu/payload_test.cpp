#include "tests/gpu/card_test.hpp"

namespace freshet::test {
namespace {

using CardPayloads = CardTest;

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

TEST_F(CardPayloads, SurviveTheTripAndOutliveTheirBackend) {
  Payloads originals;
  Payloads in_pinned_memory;
  for (const std::size_t size : {0, 1, 15, 16, 17, 16385, 63504, 65552, 3'000'001}) {
    originals.push_back(copy_to_payload(rng.bytes(size)));
    in_pinned_memory.push_back(pinned(originals.back()));
  }
  const Payloads copied = card->upload(originals);
  const Payloads gathered = card->upload(in_pinned_memory);
  card.reset();
  EXPECT_TRUE(same_payloads(in_pinned_memory, originals));
  EXPECT_TRUE(same_payloads(copied, originals));
  EXPECT_TRUE(same_payloads(gathered, originals));
}

TEST_F(CardPayloads, AnotherBackendReadsThem) {
  const Payloads originals = tricky_payloads(12, 50);
  EXPECT_EQ(gpu::open_card({})->digest({3, 0}, scattered(originals)), cpu.digest({3, 0}, originals));
}

TEST_F(CardPayloads, AFullCardIsAnErrorThatPasses) {
  card = gpu::open_card({.memory_bytes = 64 * kMiB});
  const PayloadRef large = copy_to_payload(rng.bytes(4 * kMiB));
  EXPECT_THROW(card->upload(Payloads(20, large)), gpu::GpuFault);
  EXPECT_TRUE(same_payloads(card->upload(Payloads(2, large)), Payloads(2, large)));
}

TEST_F(CardPayloads, OrdinaryMemoryServesOnceThePinnedBudgetIsSpent) {
  card = gpu::open_card({.memory_bytes = 64 * kMiB});
  const Payloads original{copy_to_payload(rng.bytes(3 * kMiB))};
  Payloads held;
  for (int i = 0; i < 24; ++i) held.push_back(pinned(original.front()));
  EXPECT_TRUE(same_payloads(card->upload({&held.back(), 1}), original));
}

TEST_F(CardPayloads, OneKeptPacketDoesNotHoldItsWholeBatch) {
  card = gpu::open_card({.memory_bytes = 64 * kMiB});
  const RecordJob plain{rng.next<RecordSeal>(), copy_to_payload(rng.bytes(65536))};
  const std::vector<RecordJob> batch(32, {plain.seal, pinned(cpu.seal({&plain, 1}).front())});
  Payloads kept;
  for (int round = 0; round < 100; ++round) kept.push_back(card->set_apart(card->open(batch)).back());
  EXPECT_TRUE(same_payloads(kept, Payloads(100, plain.input)));
}

// Something else takes the whole budget in the middle of a transfer.
TEST_F(CardPayloads, UnderAutoAFullCardCostsOneWarningAndNoResult) {
  card = gpu::open_card({.memory_bytes = 64 * kMiB});
  gpu::CardBackend& shared = *card;
  int warnings = 0;
  RoutedBackend routed(std::make_unique<gpu::OnDemandGpu>(std::make_unique<OpenedDriver>(std::move(card)),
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

TEST_F(CardPayloads, RecordsInteroperateWithTheCpu) {
  const Payloads plain{copy_to_payload(rng.bytes(65536))};
  RecordJob record{rng.next<RecordSeal>(), card->upload(plain).front()};
  const Payloads sealed = card->seal({&record, 1});
  EXPECT_TRUE(same_payloads(sealed, cpu.seal({&record, 1})));
  record.input = sealed.front();
  EXPECT_TRUE(same_payloads(card->open({&record, 1}), plain));
  record.input = with_bit_flipped(record.input, 5);
  EXPECT_EQ(card->open({&record, 1}).front(), nullptr);
}

}  // namespace
}  // namespace freshet::test
