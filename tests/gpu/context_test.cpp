// When the process has a CUDA context, as the driver itself reports it.
#include <cuda.h>
#include <dlfcn.h>

#include "core/digest/parsha256.hpp"
#include "gpu/device/device.hpp"
#include "tests/gpu/gpu_test.hpp"

namespace freshet::test {
namespace {

class GpuContext : public GpuTest {
 protected:
  static bool has_context() {
    static const auto get_state = reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDevicePrimaryCtxGetState"));
    unsigned flags = 0;
    int active = 0;
    EXPECT_EQ(get_state(0, &flags, &active), CUDA_SUCCESS);
    return active != 0;
  }
};

TEST_F(GpuContext, EndsWithTheLastThingOnTheGpu) {
  const Payloads original{copy_to_payload(rng.bytes(1000))};
  auto second = gpu::open_gpu({});
  Payloads resident = second->upload(original);
  second.reset();
  gpu.reset();
  EXPECT_TRUE(has_context());
  EXPECT_TRUE(same_payloads(resident, original));
  resident.clear();
  EXPECT_FALSE(has_context());
}

TEST_F(GpuContext, PinnedPayloadsOutliveItAndServeTheNext) {
  const auto key = HashKey::derive_public(ristretto255(), 50);
  HashEquation equation = true_equation(*key, 12);
  for (PayloadRef& payload : equation.payloads) payload = pinned(payload);
  const std::vector<Digest> digests = cpu.digest(kBlockDigestParams, equation.payloads);
  ASSERT_TRUE(gpu->holds(*key, equation));

  gpu.reset();
  EXPECT_FALSE(has_context());
  EXPECT_EQ(cpu.digest(kBlockDigestParams, equation.payloads), digests);

  gpu = gpu::open_gpu({});
  EXPECT_EQ(gpu->digest(kBlockDigestParams, equation.payloads), digests);
  EXPECT_TRUE(gpu->holds(*key, equation));
}

TEST_F(GpuContext, ReadingTheComputeModeCreatesNone) {
  gpu.reset();
  gpu::is_shareable(0, BackendOptions().memory_bytes);
  EXPECT_FALSE(has_context());
}

TEST_F(GpuContext, AutoCreatesOneOnlyForLargeWork) {
  gpu.reset();
  const auto routed = make_backend({});
  const auto key = HashKey::derive_public(ristretto255(), 2048);
  const Payloads blocks(17, copy_to_payload(rng.bytes(2048 * kSourceWordBytes)));
  routed->allocate(1000);
  EXPECT_FALSE(routed->prepare_gpu_hashing(1'000'000));
  const Bytes hashes = routed->hash(*key, blocks);
  EXPECT_FALSE(has_context());

  EXPECT_TRUE(routed->prepare_gpu_hashing(gpu::kMinGpuShareBytes));
  EXPECT_TRUE(has_context());
  EXPECT_EQ(routed->hash(*key, blocks), hashes);
  EXPECT_EQ(routed->usage().at(static_cast<std::size_t>(gpu::Service::kHash)).on_gpu, blocks.size());
}

}  // namespace
}  // namespace freshet::test
