// The fixture of every test that needs a GPU. With FRESHET_REQUIRE_GPU set, lacking one is a failure.
#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

#include "gpu/gpu_backend.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu = gpu::open_gpu({});
    } catch (const Error& absent) {
      ASSERT_EQ(secure_getenv("FRESHET_REQUIRE_GPU"), nullptr) << absent.what();
      GTEST_SKIP() << absent.what();
    }
  }

  [[nodiscard]] PayloadRef pinned(const PayloadRef& payload) const {
    PayloadDraft draft = gpu->allocate(payload->size());
    std::ranges::copy(payload->bytes(), draft.bytes.begin());
    return std::move(draft.payload);
  }

  // The same bytes, each payload in ordinary memory, in pinned memory or on the GPU.
  Payloads scattered(Payloads payloads) {
    for (PayloadRef& payload : payloads) {
      const std::uint64_t place = rng.below(3);
      if (place == 1) payload = pinned(payload);
      if (place == 2) payload = gpu->upload({&payload, 1}).front();
    }
    return payloads;
  }

  // Source and coded widths, with edge values.
  Payloads tricky_payloads(std::size_t count, std::size_t words) {
    Payloads payloads;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t kind = rng.below(8);
      if (kind == 0) {
        payloads.push_back(copy_to_payload(Bytes(words * kSourceWordBytes, rng.below(2) == 0 ? 0 : 0xff)));
      } else if (kind == 1) {
        payloads.push_back(coded_payload(Coefficients(words, -Scalar::from_u64(1))));
      } else if (kind < 5) {
        payloads.push_back(copy_to_payload(rng.bytes(words * kSourceWordBytes)));
      } else {
        payloads.push_back(coded_payload(tricky_scalars(words, rng)));
      }
    }
    return payloads;
  }

  // True, with the payloads' own hashes as its bases.
  HashEquation true_equation(const HashKey& key, std::size_t count) {
    const Payloads payloads = tricky_payloads(count, key.words());
    Coefficients weights(count);
    for (Scalar& weight : weights) weight = {{rng.next(), rng.next(), 0, 0}};
    weights.front() = {{~std::uint64_t{0}, ~std::uint64_t{0}, 0, 0}};
    return {scattered(payloads), weights, cpu.hash(key, payloads), weights};
  }

  Rng rng{1};
  CpuBackend cpu;
  std::unique_ptr<gpu::GpuBackend> gpu;
};

inline testing::AssertionResult same_payloads(const Payloads& actual, const Payloads& expected) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the counts differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool same = actual[i] && expected[i] ? std::ranges::equal(actual[i]->bytes(), expected[i]->bytes())
                                               : actual[i] == expected[i];
    if (!same) return testing::AssertionFailure() << "payload " << i << " differs";
  }
  return testing::AssertionSuccess();
}

}  // namespace freshet::test
