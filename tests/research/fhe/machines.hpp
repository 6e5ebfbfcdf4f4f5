// The two places where the kernels run, so that one test serves both.
#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

#include "gpu/backend_choice.hpp"
#include "tools/research/fhe/keygen.hpp"
#include "tools/research/fhe/machine.hpp"

namespace freshet::fhe {

class HostMachine final : public Machine {
 public:
  // Poisoned, as nothing may count on fresh memory.
  void* allocate_bytes(std::size_t count) override {
    return allocate_pinned(ceil_div(count, sizeof(Word))).data();
  }
  std::span<Word> allocate_pinned(std::size_t words) override {
    return memory_.emplace_back(words, 0x0102010201020102);
  }
  void copy(Word* to, const Word* from, std::size_t words) override { std::copy_n(from, words, to); }
  void wait() override {}

  void launch(Grid grid, const Kernel& kernel) override {
    std::visit([&](const auto& task) { run_blocks(grid, task); }, kernel);
  }

 private:
  template <class Task>
  static void run_blocks(Grid grid, const Task& task) {
    typename Task::Shared shared{};
    for (unsigned row = 0; row < grid.rows; ++row) {
      for (unsigned index = 0; index < grid.blocks(); ++index) task.run({index, row}, shared);
    }
  }

  std::vector<std::vector<Word>> memory_;
};

inline std::unique_ptr<Machine> host_machine() { return std::make_unique<HostMachine>(); }
inline std::unique_ptr<Machine> gpu_machine() { return choose_machine({.kind = BackendKind::kGpu}); }

// With FRESHET_REQUIRE_GPU set, lacking a GPU is a failure.
class FheGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu_machine();
    } catch (const Error& absent) {
      ASSERT_EQ(secure_getenv("FRESHET_REQUIRE_GPU"), nullptr) << absent.what();
      GTEST_SKIP() << absent.what();
    }
  }
};

inline Keys small_keys(std::uint64_t seed) {
  Rng rng(seed);
  return generate_keys({kTestDimension}, rng, make_gmp_evaluator);
}

}  // namespace freshet::fhe
