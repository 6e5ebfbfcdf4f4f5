#pragma once

#include <cstddef>
#include <string>

namespace freshet::gpu {

struct GpuFacts {
  int ordinal;
  std::string name;
  int architecture;  // That the kernels were compiled for, such as 90. It may be older than the GPU's own.
  std::size_t multiprocessors;
  std::size_t shared_bytes;  // The most that a thread block can ask for.
  std::size_t budget_bytes;  // What was asked for, or half of what was free if that is less.

  // From Ampere on. Turing has no asynchronous copies, and not always tensor cores.
  [[nodiscard]] bool has_tensor_kernels() const { return architecture >= 80; }
};

}  // namespace freshet::gpu
