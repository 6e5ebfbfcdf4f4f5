// Searches the memory that the GPU's cipher used for what it must not leave there.
#include "core/cipher/ghash.hpp"
#include "gpu/cipher/gcm.hpp"
#include "gpu/device/stream_context.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/gpu/shared_memory_kernel.hpp"

namespace freshet::test {
namespace {

template <class T>
bool occurs_in(ByteView memory, const T& value) {
  return memmem(memory.data(), memory.size(), &value, sizeof value) != nullptr;
}

class KeyWipe : public GpuTest {
 protected:
  static constexpr aes256::RoundTable kAesTable = aes256::round_table();

  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    device = gpu::open_device({.memory_bytes = std::size_t{64} << 20});
    plain.assign(4 * device->gpu().multiprocessors, {seal, copy_to_payload(rng.bytes(100))});
    sealed.assign(plain.size(), {seal, cpu.seal({plain.data(), 1}).front()});
  }

  // The staging pool has one slab, which this takes whole.
  [[nodiscard]] Bytes staging_memory() const {
    constexpr std::size_t kBytes = gpu::kPinnedSlabBytes - gpu::kBufferSlack;
    const gpu::Buffer slab = device->take_staging_memory(kBytes);
    return {slab.get(), slab.get() + kBytes};
  }

  [[nodiscard]] Bytes shared_memory() const {
    const auto blocks = static_cast<unsigned>(2 * device->gpu().multiprocessors);
    Bytes dump(blocks * kSharedMemoryBytes);
    gpu::StreamContext lane(*device);
    auto* on_device = lane.scratch<std::uint8_t>(dump.size());
    launch_shared_memory_dump(lane.stream(), blocks, on_device);
    lane.copy(dump.data(), on_device, dump.size());
    lane.wait();
    return dump;
  }

  void expect_no_secret_in(ByteView memory) const {
    const auto table = [](std::uint32_t word, int byte) { return kAesTable.entry[word >> 8 * byte & 0xff]; };
    aes256::RoundKeys keys{};
    aes256::expand_key(table, std::bit_cast<aes256::Key>(seal.key), keys);
    // The first two are the key itself.
    for (int round = 0; round <= aes256::kRounds; ++round) {
      EXPECT_FALSE(occurs_in(memory, keys.round[round])) << "round key " << round;
    }
    const ghash::Element hash_key = ghash::to_element(aes256::encrypt(table, keys, {}));
    ghash::Element power = hash_key;
    for (int exponent = 1; exponent <= 256; exponent *= 2, power = power * power) {
      EXPECT_FALSE(occurs_in(memory, power)) << "power " << exponent << " of the hash key";
      // The table of products by a power holds it in halves.
      EXPECT_FALSE(occurs_in(memory, std::array{power.word[0], power.word[1]})) << exponent;
    }
  }

  // The cipher's public table stays, which shows that the dump reaches the memory that it used.
  void expect_wiped_shared_memory() const {
    const Bytes memory = shared_memory();
    std::array<std::uint32_t, 32> last_row{};
    last_row.fill(kAesTable.entry[255]);
    if (!occurs_in(memory, last_row)) GTEST_SKIP() << "this GPU does not show one kernel another's memory";
    expect_no_secret_in(memory);
  }

  RecordSeal seal = rng.next<RecordSeal>();
  std::shared_ptr<gpu::Device> device;
  std::vector<RecordJob> plain;
  std::vector<RecordJob> sealed;
};

TEST_F(KeyWipe, SealingLeavesNothingInPinnedMemory) {
  gpu::seal_records(*device, plain);
  expect_no_secret_in(staging_memory());
}

TEST_F(KeyWipe, OpeningLeavesNothingInPinnedMemory) {
  gpu::open_records(*device, sealed);
  expect_no_secret_in(staging_memory());
}

TEST_F(KeyWipe, AnErrorLeavesNothingInPinnedMemory) {
  const gpu::Buffer whole_budget = device->take_gpu_memory(device->gpu().budget_bytes - gpu::kBufferSlack);
  EXPECT_THROW(gpu::open_records(*device, sealed), gpu::GpuFault);
  expect_no_secret_in(staging_memory());
  EXPECT_THROW(gpu::seal_records(*device, plain), gpu::GpuFault);
  expect_no_secret_in(staging_memory());
}

TEST_F(KeyWipe, SealingLeavesNothingInSharedMemory) {
  gpu::seal_records(*device, plain);
  expect_wiped_shared_memory();
}

TEST_F(KeyWipe, OpeningAForgeryLeavesNothingInSharedMemory) {
  for (RecordJob& job : sealed) job.input = with_bit_flipped(job.input, 3);
  EXPECT_EQ(gpu::open_records(*device, sealed), Payloads(sealed.size()));
  expect_wiped_shared_memory();
}

}  // namespace
}  // namespace freshet::test
